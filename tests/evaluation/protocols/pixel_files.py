"""Image files from arrays."""

import io

import numpy as np
from PIL import Image


def saved(pixels, kind="PNG", *, mode=None, palette=None, **options):
    """Lists become 8-bit images. Arrays keep their type."""
    image = Image.fromarray(pixels if isinstance(pixels, np.ndarray) else np.array(pixels, np.uint8))
    if palette:
        image.putpalette(palette)
    (image.convert(mode) if mode else image).save(file := io.BytesIO(), kind, **options)
    return file.getvalue()
