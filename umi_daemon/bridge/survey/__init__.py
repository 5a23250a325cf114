"""Listens to a robot, and makes the project that matches it."""
