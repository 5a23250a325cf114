"""The backpack's links, through NetworkManager. Start reading at `network.py` and `plan.py`."""
