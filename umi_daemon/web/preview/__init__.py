"""Live pictures for the console: prepared once, shared by every viewer."""
