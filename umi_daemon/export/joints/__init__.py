"""Solves an aligned take for a target arm, and keeps the solution."""
