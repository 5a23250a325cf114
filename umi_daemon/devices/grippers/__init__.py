"""The two hand-held grippers, each on a serial line."""
