"""Organizers' own scorers, run in the sandbox."""
