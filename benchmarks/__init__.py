"""Measurements against the targets of docs/performance.md."""
