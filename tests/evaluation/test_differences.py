import numpy as np
import pytest
import zstandard
from msgspec import Struct

from evaluation.arrays import Floats
from evaluation.packing import pack, unpack

RANDOM = np.random.default_rng(0)
WALK = RANDOM.normal(0, 30, (5000, 2)).cumsum(axis=0)
ARRAYS = {
    "whole coordinates": WALK.round(),
    "tenths": WALK.round(1),
    "millionths": WALK.round(6),
    "full precision": WALK,
    "columns first": np.asfortranarray(WALK.round(2)),
    "one long decimal at the end": np.append(WALK.round(1), 1 / 3),
    "not finite": np.append(WALK.round(), [np.nan, np.inf, -np.inf]),
    "beyond 64 bits": np.append(WALK.round(), [2.0**63, -1e300]),
    "small steps between huge floats": 2.0**55 + 8 * WALK.round(),
    "offsets": np.arange(0, 20_000, 4),
    "steps at the edge of a byte": np.tile([0, 127, -1, -129, 0], 400),
    "extreme integers": np.tile([np.iinfo(np.int64).min, np.iinfo(np.int64).max, 0], 400),
    "extreme 32-bit integers": np.tile(np.array([-(2**31), 2**31 - 1], np.int32), 600),
    "zeros": np.zeros((2, 3, 400)),
    "flags": WALK > 0,
    "single precision": WALK.astype(np.float32),
    "empty": np.empty((0, 2)),
}


class Holder(Struct):
    values: Floats


@pytest.mark.parametrize("name", ARRAYS)
def test_a_compact_array_comes_back_exactly(name):
    found = unpack(pack(Holder(ARRAYS[name]), compact=True), Holder).values
    np.testing.assert_array_equal(found, ARRAYS[name], strict=True)


@pytest.mark.parametrize("name", ["whole coordinates", "tenths", "offsets"])
def test_a_compact_array_compresses_far_better(name):
    plain, compact = (len(zstandard.compress(pack(Holder(ARRAYS[name]), compact=each))) for each in (False, True))
    assert compact < 0.6 * plain
