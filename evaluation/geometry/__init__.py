"""Outlines as flat arrays: their areas, their neighbours and their overlaps."""
