"""The HTTP API, pairing, previews and the built console."""
