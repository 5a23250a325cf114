"""Destinations, and resumable, verified transfers to them."""
