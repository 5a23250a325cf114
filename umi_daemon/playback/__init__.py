"""An episode as the console plays it."""
