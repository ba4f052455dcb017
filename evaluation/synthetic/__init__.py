"""Synthetic data: the interface of a generator, and what the generators of several families share."""
