"""Carries vectors, pictures and losses to the daemon."""
