"""Says when each message was captured, on the bridge's own clock."""
