"""Turns planned spans into rows and videos, through the one cache, on any executor."""
