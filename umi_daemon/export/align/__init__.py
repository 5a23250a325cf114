"""From timed samples to rows."""
