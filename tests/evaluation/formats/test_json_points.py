import json

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evaluation.formats.json_points import decode_outlines

numbers = st.integers(-999, 999) | st.floats(allow_nan=False, allow_infinity=False)
outlines = st.lists(st.tuples(numbers, numbers), min_size=3, max_size=5)
TRIANGLE = "[[0, 0], [1, 0], [0, 1]]"


@given(st.lists(outlines, max_size=3), st.sampled_from([None, 2, "\t"]), st.sampled_from([1, 130]))
def test_points_are_read_exactly_in_any_layout(some, indent, copies):
    sizes, coordinates = decode_outlines([msgspec.Raw(json.dumps(points, indent=indent)) for points in some] * copies)
    assert np.frombuffer(sizes, np.int64).tolist() == [len(points) for points in some] * copies
    assert np.frombuffer(coordinates).tolist() == [value for points in some for xy in points for value in xy] * copies


@pytest.mark.parametrize(
    "outline",
    ['[["0", "0"], ["1.0", 0], [0, "1e0"]]', "[[[0, 0]], [[1, 0]], [[0, 1]]]", '[[["0", 0]], [1, 0], [0, 1]]'],
)
def test_numbers_in_quotes_and_opencv_contours_are_points_too(outline):
    sizes, coordinates = decode_outlines([msgspec.Raw(TRIANGLE), msgspec.Raw(outline)])
    assert np.frombuffer(sizes, np.int64).tolist() == [3, 3]
    assert np.frombuffer(coordinates).tolist() == [0, 0, 1, 0, 0, 1] * 2


@pytest.mark.parametrize(
    "bad",
    [
        "7",
        "[]",
        "[0, 0]",
        "[[0, 0], [1, 0]]",
        "[[0, 0], [1, 0], [1]]",
        "[[0, 0], [1, 0], [0, 1], 5]",
        "[[0, 0, 1], [1, 0, 1], [0, 1, 1]]",
        "[[0, 0], [1, 0], [true, 1]]",
        '[[0, 0], [1, 0], ["nan", 1]]',
        '[[0, 0], [1, 0], [0, "-inf"]]',
        '[[0, 0], [1, 0], ["0, 1"]]',
        '[[0, 0], [1, 0], ["", 1]]',
        "[[0, 0], [1, 0], [0, null]]",
        "[[0, 0], [1, 0], [[0, 1], 2]]",
        "[[0, 0], [1, 0], [1e999, 1]]",
        f"[{TRIANGLE}]",
        f'"{TRIANGLE}"',
    ],
)
def test_anything_but_three_or_more_pairs_of_numbers_is_invalid(bad):
    with pytest.raises(msgspec.ValidationError):
        decode_outlines([msgspec.Raw(TRIANGLE), msgspec.Raw(bad)])
