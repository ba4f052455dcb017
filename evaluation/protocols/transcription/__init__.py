"""Recognized text of words, lines or pages, scored by edit distance."""
