"""The transport for EVA's ZeroMQ wire."""
