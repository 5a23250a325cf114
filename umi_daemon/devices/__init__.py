"""One link per kind of device, each with its discovery, reconnection and clock."""
