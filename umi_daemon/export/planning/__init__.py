"""Decides what an export will do. The options go no further than this."""
