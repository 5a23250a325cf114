"""The computer that the daemon runs on."""
