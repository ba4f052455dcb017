import numpy as np
import pytest

from evaluation.packing import pack, unpack
from evaluation.protocol import Truth
from evaluation.tallies import Tallies


@pytest.mark.parametrize("copy", [True, False])
@pytest.mark.parametrize("array", [np.arange(6.0).reshape(2, 3).T, np.array([True]), np.zeros((0, 2), np.int8)])
def test_an_array_keeps_its_values_shape_and_type(array, copy):
    restored = unpack(pack(Tallies({"column": array})), Tallies, copy=copy).columns["column"]
    np.testing.assert_array_equal(restored, array, strict=True)


def test_an_array_of_objects_is_never_pickled():
    with pytest.raises(ValueError, match="allow_pickle"):
        pack(Truth(samples=[], clusters=np.array([object()])))
