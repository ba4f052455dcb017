"""A phase's images, matched to its samples by name."""

from competitions.catalog.images.pictures import Picture, read_image

__all__ = ["Picture", "read_image"]
