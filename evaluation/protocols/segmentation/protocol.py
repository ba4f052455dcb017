"""The `segmentation` protocol."""

from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

from evaluation.arrays import Floats, Ints, ratio
from evaluation.bases.images import ImageProtocol
from evaluation.findings import Findings
from evaluation.formats import masks
from evaluation.formats.files import InputFile
from evaluation.options import Options
from evaluation.protocol import Metric, Ranking
from evaluation.protocols.segmentation.classes import Classes, LabelMap
from evaluation.protocols.segmentation.encodings import require_exact_values, require_plain_numbers
from evaluation.tallies import Totals

if TYPE_CHECKING:
    from PIL.Image import Image

LABEL_MAPS = """\
Where the task's classes are names alone, a pixel's grey value or palette index is its class: 0 for the first, 1 for the
second, and so on. Where they have colours, a pixel has exactly its class's colour.

Use PNG, or another format that loses nothing. Any other value is refused, and so is JPEG.
"""
SUBMISSION_HELP = f"""\
Send a label map for each page, as files or in a zip. Name it after the page, as in `page_1.png`, and keep the
page's size. The pixels of a page that is left out are wrong.

{LABEL_MAPS}"""
TRUTH_HELP = f"""\
A label map for each page, as files or in a zip. `page_1_gt.png` is the page `page_1`. Pixels that have the value of the
option `ignore` are not scored.

{LABEL_MAPS}"""
NO_ANSWER = "(no answer)"
MOST_CONFUSION_CELLS = 500


class SegmentationOptions(Options, frozen=True):
    classes: Annotated[
        tuple[str, ...],
        Meta(title="Classes", description="Names for the values 0, 1, 2 and so on, or name=#rrggbb for colours."),
    ] = ("background", "text")
    ignore: Annotated[
        str, Meta(title="Ignored value", description="A true value, colour or class whose pixels are not scored.")
    ] = ""

    def __post_init__(self) -> None:
        Classes(self.classes, self.ignore)

    def stated(self) -> dict[str, Any]:
        # As one text, since the task's page would number a list from 1.
        entries = (entry if "=" in entry else f"{number} = {entry}" for number, entry in enumerate(self.classes))
        return {"classes": ", ".join(entries)} | ({"ignore": self.ignore} if self.ignore else {})


class Segmentation(ImageProtocol[SegmentationOptions]):
    """A page's tallies are the cells of its confusion matrix, which has a last column for no answer."""

    title = "Segmentation"
    submission_help = SUBMISSION_HELP
    truth_help = TRUTH_HELP
    options_type = SegmentationOptions
    explanation = "evaluation.protocols.segmentation.explanation:SegmentationExplanation"
    metrics = (
        Metric("mean_iou", "Mean IoU"),
        Metric("mean_f1", "Mean F1"),
        Metric("pixel_accuracy", "Pixel accuracy", decimals=2),
    )
    rankings = (Ranking("mean_iou", "Mean IoU"),)

    @cached_property
    def classes(self) -> Classes:
        return Classes(self.options.classes, self.options.ignore)

    def read_file(self, file: InputFile, findings: Findings) -> LabelMap:
        image = masks.read_image(file, findings, upright=True)
        require_exact_values(image, file)
        if not self.classes.colours:
            require_plain_numbers(image, len(self.classes.names))
        return self.pixels(image)

    def pixels(self, image: "Image") -> LabelMap:
        return self.classes.places(image)

    def sample_colours(self) -> tuple[str, str]:
        first, second, *_ = self.classes.colours or super().sample_colours()
        return first, second

    def answer_warning(self, given: LabelMap) -> str:
        if given.max() < len(self.classes.names) or self.classes.ignores_a_class:
            return ""
        return f"The value {self.options.ignore} is no class, so it is wrong wherever the truth is scored."

    def counts(self, true: LabelMap) -> dict[str, int]:
        labels = [*(f"Pixels of {name}" for name in self.classes.names), "Ignored pixels"]
        return dict(zip(labels, _histogram(true, len(labels)).tolist(), strict=True))

    def groupings(self) -> dict[str, list[str]]:
        names = self.classes.names
        return {"cell": [f"{true} → {given}" for true in names for given in (*names, NO_ANSWER)]}

    def tally(self, true: LabelMap, given: LabelMap | None) -> dict[str, Ints]:
        count = len(self.classes.names)
        cells = true.astype(np.uint16)
        cells *= count + 1
        cells += count if given is None else given
        # The last row would be the ignored pixels.
        pixels = _histogram(cells, (count + 1) ** 2)[: count * (count + 1)]
        return {"cell": np.flatnonzero(pixels), "pixels": pixels[pixels > 0]}

    def compute(self, totals: Totals) -> dict[str, Floats]:
        right, true, given = self.by_class(totals)
        present = np.count_nonzero(true, axis=-1)
        return {
            "mean_iou": ratio(right, true + given - right).sum(axis=-1) / present,
            "mean_f1": ratio(2 * right, true + given).sum(axis=-1) / present,
            "pixel_accuracy": 100 * right.sum(axis=-1) / true.sum(axis=-1),
        }

    def breakdowns(self, totals: Totals) -> dict[str, dict[str, float]]:
        right, true, given = self.by_class(totals)
        ious, pixels = ratio(right, true + given - right), totals.by("cell", "pixels")
        largest = sorted(np.argsort(-pixels, kind="stable")[:MOST_CONFUSION_CELLS].tolist())
        return {
            "iou_by_class": {self.classes.names[place]: float(ious[place]) for place in np.flatnonzero(true)},
            "confusion": {totals.names("cell")[cell]: float(pixels[cell]) for cell in largest if pixels[cell]},
        }

    def by_class(self, totals: Totals) -> tuple[Floats, Floats, Floats]:
        """Each class's pixels: the right ones, the true ones and the given ones."""
        cells, count = totals.by("cell", "pixels"), len(self.classes.names)
        matrix = cells.reshape(*cells.shape[:-1], count, count + 1)
        return matrix.diagonal(axis1=-2, axis2=-1), matrix.sum(axis=-1), matrix.sum(axis=-2)[..., :count]


def _histogram(values: NDArray[Any], length: int) -> Ints:
    """Counts runs of equal values, of which a label map has far fewer than pixels."""
    counts = np.zeros(length, np.int64)
    for start in range(0, values.size, masks.STRIP_PIXELS):
        part = values.reshape(-1)[start : start + masks.STRIP_PIXELS]
        ends = np.append(np.flatnonzero(part[1:] != part[:-1]), len(part) - 1)
        np.add.at(counts, part[ends], np.diff(ends, prepend=-1))
    return counts
