"""The fleet server's API and page."""
