"""Signed updates. `updater.py` says how one goes, and runs as root through `__main__.py`."""
