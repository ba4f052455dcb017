import numpy as np
import pytest
import shapely
from pycocotools import mask

from evaluation.formats.coco_contours import mask_contours


@pytest.mark.parametrize("seed", range(30))
def test_the_contours_enclose_just_the_pixels_of_the_mask(seed):
    random = np.random.default_rng(seed)
    cells = random.random(random.integers(1, 7, 2)) < seed / 29
    pixels = cells.repeat(random.integers(1, 20), axis=0).repeat(random.integers(1, 3), axis=1)
    counts = mask.encode(np.asfortranarray(pixels, np.uint8))["counts"].decode()
    ys, xs = np.indices(pixels.shape) + 0.5
    filled = np.zeros_like(pixels)
    for contour in mask_contours(counts, len(pixels), tolerance=0):
        filled ^= shapely.contains_xy(shapely.Polygon(np.reshape(contour, (-1, 2))), xs, ys)
    assert filled.tolist() == pixels.tolist()
