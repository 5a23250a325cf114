"""How the speaker gets its sounds."""
