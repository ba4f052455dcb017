"""What identifies one sample's truth, by which the portal tells that two test sets overlap."""

from collections.abc import Iterator, Sequence

import numpy as np
from msgspec import Struct, structs

from evaluation.arrays import Floats


class SampleTruth(Struct, gc=False):
    """It must not depend on the order or the format of the files, nor on any other sample.

    Samples share a `text` by chance, so it counts only under the same name. `boxes` count under any name.
    """

    text: str
    boxes: Sequence[Sequence[float]] = ()

    @classmethod
    def of_objects(cls, texts: Sequence[str], boxes: Floats) -> "SampleTruth":
        """`boxes` has a row of left, top, right and bottom for each object."""
        return cls("\n".join(sorted(texts)), sorted(boxes.astype(np.float64).tolist()))


def from_fields(truth: Struct, *, sample_count: int) -> list[SampleTruth]:
    """From a subclass's own lists and arrays that have an entry for each sample. Empty if it has none."""
    columns = [column for column in _columns(truth) if len(column) == sample_count]
    return [SampleTruth(repr(row)) for row in zip(*columns, strict=True)]


def _columns(truth: Struct) -> Iterator[list[object]]:
    for name, value in structs.asdict(truth).items():
        if name not in ("samples", "clusters", "image_names", "set_aside") and isinstance(value, list | np.ndarray):
            yield np.atleast_1d(value).tolist() if isinstance(value, np.ndarray) else value
