"""The backpack's side of a fleet."""
