"""Writes a dataset, in each of the formats."""
