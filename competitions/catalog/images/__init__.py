"""A phase's images, matched to its samples by name."""
