"""One module for each kind of destination. Each is imported only when it is used."""
