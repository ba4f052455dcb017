"""Subclasses of Protocol that do the reading, so that a protocol writes little more than its rule."""
