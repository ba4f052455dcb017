import numpy as np
import pytest

from evaluation.geometry.neighbours import overlapping_boxes


def random_boxes(random, count, shift):
    corners = random.integers(-20, 60, (2, count)) + shift
    return np.concatenate((corners, corners + random.integers(0, 30, (2, count)))).astype(float)


@pytest.mark.parametrize(("count", "shift"), [(1, 0), (40, 0), (1200, 0), (400, -500), (400, 10**8)])
def test_finds_each_overlapping_pair_of_one_image_once(count, shift):
    random = np.random.default_rng(count)
    first, second = random_boxes(random, count, shift), random_boxes(random, count, shift)
    first_images, second_images = random.integers(0, 2, count), random.integers(0, 3, count)

    found = np.zeros((count, count))
    for one, other, area in overlapping_boxes(first, first_images, second, second_images):
        np.add.at(found, (one, other), area)

    sides = np.minimum(first[2:, :, None], second[2:, None]) - np.maximum(first[:2, :, None], second[:2, None])
    assert (found == sides.clip(0).prod(axis=0) * (first_images[:, None] == second_images)).all()
