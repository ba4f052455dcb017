"""Table recognition, scored by tree edit distance as PubTabNet does."""
