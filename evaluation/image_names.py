"""Which image file is each sample's, for the portal and for offline reports alike."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

import numpy as np

from evaluation.arrays import Ints
from evaluation.findings import Findings, quoted
from evaluation.formats.names import AMBIGUOUS, UNKNOWN, SampleIndex
from evaluation.formats.rows import Place, report_rows
from evaluation.protocol import Truth


def sample_images(truth: Truth, find: Callable[[Sequence[str]], Ints]) -> Ints:
    """What `find` gives for the truth's `image_names`, if it has them, or for its samples if more of those fit."""
    file_names = getattr(truth, "image_names", [])
    # One way for the whole set, since a sample's id may be the name of another sample's file.
    ways = [file_names, truth.samples] if any(file_names) else [truth.samples]
    return max(map(find, ways), key=lambda rows: int((rows >= 0).sum()))


def locate_samples(truth: Truth, names: Sequence[str], place: Place, findings: Findings) -> Ints:
    """As `SampleIndex.locate`, for names that may repeat, and that may be those of the samples' image files.

    A name such as 7 may be one sample's id and another's file. It is the id, unless only file names fit all.
    """
    file_names, ids = getattr(truth, "image_names", []), {*truth.samples, *truth.dropped_samples}
    files, uses = SampleIndex(file_names).find(names), Counter(file_names)
    files[[file >= 0 and uses[file_names[file]] > 1 for file in files.tolist()]] = AMBIGUOUS
    are_ids, are_files = np.array([name in ids for name in names], bool), files >= 0
    message = "fits the files of several samples; give its folder too, or the sample's id"
    unclear = np.flatnonzero((files == AMBIGUOUS) & ~are_ids)
    report_rows(unclear, place, lambda row: f"{quoted(names[row])} {message}", findings)
    as_files = [truth.samples[file] if file >= 0 else name for name, file in zip(names, files.tolist(), strict=True)]
    if not are_ids.all():
        pairs = zip(names, as_files, strict=True)
        names = as_files if are_files.all() else [name if name in ids else other for name, other in pairs]
    elif are_files.all() and as_files != names:
        findings.warn("Each image's name is read as an id, but also fits a file. To mean the file, add its extension.")
    index = SampleIndex(truth.samples, truth.dropped_samples)
    found = index.locate(names, place, findings, repeats=True)
    index.warn_of_dropped(found, findings)
    return found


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
