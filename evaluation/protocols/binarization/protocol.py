"""The `binarization` protocol."""

from math import log10
from typing import TYPE_CHECKING

import numpy as np

from evaluation.arrays import Bools, Floats, ratio
from evaluation.bases.images import ImageProtocol
from evaluation.formats import masks
from evaluation.formats.each_file import FileError
from evaluation.options import Options
from evaluation.protocol import Metric, Ranking
from evaluation.protocols.binarization.bits import count, drd, packed
from evaluation.tallies import Totals

if TYPE_CHECKING:
    from PIL.Image import Image

SUBMISSION_HELP = """\
Send an image for each page, as files or in a zip. Name it after the page, as in `page_1.png`, and keep the page's size.

**Text is black** on white. Any pixel below half of the range is text, and so is 0 in an image of only 0 and 1.
PNG, BMP, TIFF and the other usual formats are read. A page that is left out counts as blank.
"""
TRUTH_HELP = """\
An image for each page, with **black text** on white, as files or in a zip. `page_1_gt.png` is the page `page_1`.
Leave the scans themselves out: they go with the phase's images.
"""
# A perfect page would have an infinite PSNR, and with it the mean.
FEWEST_WRONG_PIXELS = 0.5
EXPECTED_VALUES = "expected black text (0) on white (255)"


class Binarization(ImageProtocol[Options]):
    title = "Binarization"
    submission_help = SUBMISSION_HELP
    truth_help = TRUTH_HELP
    explanation = "evaluation.protocols.binarization.explanation:BinarizationExplanation"
    missing_answers = "score as blank pages"
    metrics = (
        Metric("f_measure", "F-measure", decimals=2),
        Metric("precision", "Precision", decimals=2),
        Metric("recall", "Recall", decimals=2),
        Metric("psnr", "PSNR", decimals=2),
        Metric("drd", "DRD", decimals=2, higher_is_better=False),
    )
    rankings = (Ranking("f_measure", "F-measure"),)

    def pixels(self, image: "Image") -> Bools:
        if image.mode in ("1", "L", "RGB") and not image.has_transparency_data:
            image = image if image.mode == "L" else image.convert("L")
            # The usual case, without the search for the range. Only an image of one shade may have another.
            text = np.empty((image.height, image.width), bool)
            for rows, strip in masks.strips(image):
                np.less(np.asarray(strip), 128, out=text[rows])
            if text.any() and not text.all():
                return text
        white, is_all_dark = masks.thresholded(image, on_white=True)
        if is_all_dark:
            raise FileError(f"shows something, but every pixel is dark and would be text; {EXPECTED_VALUES}")
        # Many light values are a grey page with no text, but two are text and its ground.
        if white.all() and _has_two_values(image):
            raise FileError(f"has two values, and both are too light to be text; {EXPECTED_VALUES}")
        return ~white

    def warning(self, content: Bools) -> str:
        text = np.count_nonzero(content)
        if text > content.size / 2:
            return "Most pixels are dark, and dark is text. Save text as black (0) on white (255)."
        return "" if text else "No pixel is dark enough to be text, which gives the page an F-measure of 0."

    def counts(self, true: Bools) -> dict[str, int]:
        return {"Pixels": true.size, "Text pixels": int(np.count_nonzero(true))}

    def tally(self, true: Bools, given: Bools | None) -> dict[str, float]:
        text = packed(true)
        answer = np.zeros_like(text) if given is None else packed(given)
        found, missed, false = count(text & answer), count(text & ~answer), count(answer & ~text)
        return {
            "pages": 1,
            "found": found,
            "missed": missed,
            "false": false,
            "f_measure": float(ratio(100 * 2 * found, 2 * found + missed + false)),
            "precision": float(ratio(100 * found, found + false)),
            "recall": float(ratio(100 * found, found + missed)),
            "psnr": 10 * log10(true.size / max(missed + false, FEWEST_WRONG_PIXELS)),
            "drd": drd(text, answer, width=true.shape[1]),
        }

    def compute(self, totals: Totals) -> dict[str, Floats]:
        return {metric.key: totals[metric.key] / totals["pages"] for metric in self.metrics}


def _has_two_values(image: "Image") -> bool:
    # Pillow counts no colours of 16 bits.
    return len((image.convert("I") if image.mode.startswith("I;") else image).getcolors(2) or ()) == 2
