"""Which image file is each sample's, for the portal and for offline reports alike."""

from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np

from evaluation.arrays import Ints
from evaluation.formats.names import AMBIGUOUS, UNKNOWN, SampleIndex
from evaluation.protocol import Truth


def sample_images(truth: Truth, find: Callable[[Sequence[str]], Ints]) -> Ints:
    """What `find` gives for the truth's `image_names`, if it has them, or for its samples if more of those fit."""
    file_names = getattr(truth, "image_names", [])
    # One way for the whole set, since a sample's id may be the name of another sample's file.
    ways = [file_names, truth.samples] if any(file_names) else [truth.samples]
    return max(map(find, ways), key=lambda rows: int((rows >= 0).sum()))


def find_images(images: Sequence[str], names: Sequence[str]) -> Ints:
    """Each name's place in `images`, or UNKNOWN or AMBIGUOUS. A name may repeat, as for the questions on a page."""
    distinct = list(dict.fromkeys(names))
    fitting = defaultdict(list)
    for row, found in enumerate(SampleIndex(distinct).find(images).tolist() if images else []):
        if found >= 0:
            fitting[distinct[found]].append(row)
    best = {name: rows[0] if len(rows) == 1 else _best(name, rows, images) for name, rows in fitting.items()}
    return np.array([best.get(name, UNKNOWN) for name in names], np.int64)


def _best(name: str, candidates: list[int], images: Sequence[str]) -> int:
    """Of `train/1.jpg` and `test/1.jpg`, the one whose folders and extension agree with the name's."""
    [best] = SampleIndex([images[row] for row in candidates]).find([name]).tolist()
    return candidates[best] if best >= 0 else AMBIGUOUS
