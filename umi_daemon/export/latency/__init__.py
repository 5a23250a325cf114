"""Estimates the latency of a camera that was never measured, from the recordings."""
