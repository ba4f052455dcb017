import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from shapely import Polygon

from evaluation.geometry.outlines import build_outlines
from evaluation.geometry.overlap import shared_areas
from tests.evaluation.matching.reference import polygon
from tests.evaluation.scenes import grid_outlines


def built(outlines):
    return build_outlines(np.concatenate(outlines).astype(float), np.array([len(points) for points in outlines]))


def assert_agrees_with_shapely(point_lists):
    outlines, crossed = built(point_lists)
    shapes = [polygon(points) for points in point_lists]
    assert outlines.areas.tolist() == pytest.approx([shape.area for shape in shapes], abs=1e-7)
    replaced = [row for row, points in enumerate(point_lists) if shapes[row].area and not Polygon(points).is_valid]
    assert crossed.tolist() == replaced

    first, second = np.nonzero(np.outer(outlines.areas, outlines.areas))
    expected = [shapes[one].intersection(shapes[other]).area for one, other in zip(first, second, strict=True)]
    assert shared_areas(outlines, first, outlines, second).tolist() == pytest.approx(expected, abs=1e-7)


@settings(max_examples=120)
@given(st.lists(grid_outlines, min_size=1, max_size=6))
def test_areas_agree_with_shapely_where_edges_and_corners_coincide(outlines):
    assert_agrees_with_shapely(outlines)


@pytest.mark.parametrize("seed", range(3))
def test_areas_agree_with_shapely_on_stars_of_any_size_and_direction(seed):
    random = np.random.default_rng(seed)
    outlines = []
    for size in (3, 4, 4, 5, 14, 14, 40, 41, 150, 1000):
        angles = np.sort(random.uniform(0, 2 * np.pi, size))[:: random.choice([1, -1])]
        radii = random.uniform(5 if size < 100 else 19.5, 20, size)
        outlines.append(np.c_[np.cos(angles), np.sin(angles)] * radii[:, None] + random.uniform(5000, 5015, 2))
    assert_agrees_with_shapely([*outlines, random.uniform(5000, 5015, (60, 2))])


def test_points_on_a_slanted_line_have_no_area():
    outlines, crossed = built([[[0.1, 0.3], [0.2, 0.6], [0.7, 2.1], [0.3, 0.9]]])
    assert (outlines.areas.tolist(), crossed.tolist()) == ([0], [])


def test_nearly_upright_edges_far_from_the_origin_lose_no_precision():
    far = np.array([[0, 0], [80, 0], [80 + 1e-7, 20], [1e-7, 20]]) + 2.0**26
    outlines, _ = built([far, far + np.array([0, 5])])
    assert shared_areas(outlines, np.array([0]), outlines, np.array([1])).tolist() == pytest.approx([1200], abs=1e-5)


def test_edges_that_only_single_precision_would_join_do_not_cross():
    slit = np.array([[0, 0], [9, 0], [9, 4], [5, 4], [5, 1], [4.999, 1], [4.999, 4], [0, 4]]) + 1e6
    outlines, crossed = built([slit])
    assert (outlines.areas.tolist(), crossed.tolist()) == (pytest.approx([35.997]), [])
