"""The arms that are known by name, from their makers' published tables."""
