"""Pairs detected words with true ones, for every protocol that spots words in pictures."""
