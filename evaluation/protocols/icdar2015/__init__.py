"""Incidental scene text, as in ICDAR 2015."""
