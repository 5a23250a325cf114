"""Cameras over V4L2 and HTTP, behind one hub."""
