"""COCO's JSON: a data set of images, categories and annotations, and a list of detections."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain, count
from typing import Annotated

import numpy as np
from msgspec import Meta, Raw, Struct

from evaluation.arrays import Floats, Ints
from evaluation.findings import Findings
from evaluation.formats.files import InputFile
from evaluation.formats.json_entries import FiniteNumber, Identifier, JsonEntries, names_of
from evaluation.formats.rows import Place

# COCO does not count a false detection whose area passes the square of this, so a giant box would hide one.
MOST_PIXELS = 100_000
MOST_ENTRY_BYTES = 4_000_000
CAUSES = {"iscrowd": "this looks like truth, and not like results"}

Coordinate = Annotated[float, Meta(ge=-MOST_PIXELS, le=MOST_PIXELS)]
Length = Annotated[float, Meta(ge=0, le=MOST_PIXELS, description=f"a number of pixels up to {MOST_PIXELS:,}")]
# A table library writes 0.0.
ZeroOrOne = Annotated[float, Meta(ge=0, le=1, multiple_of=1)]
BOX = f"[x, y, width, height] in pixels up to {MOST_PIXELS:,}, with no negative width or height"
NO_BOX = (np.nan,) * 4


class Shape(Struct, gc=False, kw_only=True):
    bbox: Annotated[tuple[Coordinate, Coordinate, Length, Length], Meta(description=BOX)] = NO_BOX
    # It stays JSON text, since scoring boxes never reads it.
    segmentation: Raw = Raw()


class Detection(Shape, gc=False):
    category_id: Identifier
    score: FiniteNumber
    image_id: Identifier = ""
    file_name: str = ""


class Annotation(Shape, gc=False):
    image_id: Identifier
    category_id: Identifier
    id: Identifier = ""
    area: Annotated[float, Meta(ge=0, le=MOST_PIXELS**2, description="a number of pixels")] = np.nan
    iscrowd: Annotated[bool | ZeroOrOne, Meta(description="0 or 1")] = False


class Image(Struct, gc=False):
    id: Identifier
    file_name: str = ""
    width: Length = 0
    height: Length = 0


class Category(Struct, gc=False):
    id: Identifier
    name: Annotated[str, Meta(pattern=r"\A[^\x00-\x1f]*\Z", description="a name, with no control characters")] = ""


class Dataset(Struct):
    images: list[Image]
    categories: list[Category]
    annotations: list[Annotation]


@dataclass
class IdColumn:
    """Many rows that repeat a few ids. Each id is looked up, and reported, only once."""

    names: list[str]
    codes: Ints
    row_place: Place

    @classmethod
    def of(cls, ids: Sequence[str | int | float], row_place: Place) -> "IdColumn":
        numbers: dict[str | int | float, int] = defaultdict(count().__next__)
        codes = np.fromiter(map(numbers.__getitem__, ids), np.int64, len(ids))
        return cls(names_of(list(numbers)), codes, row_place)

    def place(self, code: int) -> tuple[str, str]:
        return self.row_place(int((self.codes == code).argmax()))


@dataclass
class Listed:
    """Annotations or detections in file order. A row with no `bbox` has NaN in `boxes`."""

    images: IdColumn
    categories: IdColumn
    boxes: Floats
    segmentations: list[Raw]
    place: Place
    scores: Floats = field(default_factory=lambda: np.zeros(0))


def list_annotations(dataset: Dataset, file: str) -> Listed:
    def place(row: int) -> tuple[str, str]:
        return file, f"annotations[{row}]"

    annotations = dataset.annotations
    images = IdColumn.of([each.image_id for each in annotations], place)
    categories = IdColumn.of([each.category_id for each in annotations], place)
    return Listed(images, categories, _boxes(annotations), [each.segmentation for each in annotations], place)


def read_detections(files: Sequence[InputFile], findings: Findings) -> Listed:
    entries = JsonEntries(Detection, findings, CAUSES, _check_size)
    images, categories, segmentations, boxes, scores = [], [], [], [], []
    for batch in entries.batches(files):
        findings.add_to_total("total_detections", len(batch))
        images += [each.image_id if each.image_id != "" else each.file_name for each in batch]
        categories += [each.category_id for each in batch]
        segmentations += [each.segmentation for each in batch]
        boxes.append(_boxes(batch))
        scores.append(np.array([each.score for each in batch]))
    ids = IdColumn.of(images, entries.place), IdColumn.of(categories, entries.place)
    if "" in ids[0].names:
        findings.refuse(*ids[0].place(ids[0].names.index("")), 'has no "image_id"; expected an id or a file name')
    return Listed(*ids, np.concatenate(boxes), segmentations, entries.place, np.concatenate(scores))


def _boxes(shapes: Sequence[Shape]) -> Floats:
    return np.fromiter(chain.from_iterable([each.bbox for each in shapes]), np.float64, 4 * len(shapes)).reshape(-1, 4)


def _check_size(entry: Raw) -> tuple[str, str] | None:
    message = f"found a detection of {len(entry):,} bytes; the limit is {MOST_ENTRY_BYTES:,}"
    return ("", message) if len(entry) > MOST_ENTRY_BYTES else None
