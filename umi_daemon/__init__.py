"""The open software of a UMI capture backpack. Only `client` and `deploy` are public."""
