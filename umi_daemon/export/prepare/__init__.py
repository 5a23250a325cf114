"""Turns planned stretches into rows and videos, through the one cache, on any executor."""
