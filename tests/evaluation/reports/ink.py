"""A small protocol for result pages: which pixels of each page are ink."""

import io
from dataclasses import dataclass
from functools import partial

import numpy as np
from PIL import Image

from evaluation.bases.images import ImageProtocol
from evaluation.protocol import Metric, Ranking
from evaluation.reports.explanation import Explanation
from evaluation.reports.images import ImageDifference
from evaluation.reports.views import Cell, Grid, Look, SampleList, TextDifference, Verdict, View

ENTRY_POINTS = """[rubric.protocols]
ink = tests.evaluation.reports.ink:Ink
ink-notes = tests.evaluation.reports.ink:InkWithNotes
"""
LETTER = "Dear Sir,\nthe harbour was closed on Monday, and no ship could leave before the storm had passed.\nYours"


class Ink(ImageProtocol):
    title = "Ink"
    metrics = (Metric("recall", "Recall"),)
    rankings = (Ranking("recall", "Recall"),)
    explanation = "tests.evaluation.reports.ink:InkExplanation"

    def pixels(self, image):
        return np.asarray(image.convert("L")) < 128

    def tally(self, true, given):
        return {"ink": true.sum(), "found": 0 if given is None else (true & given).sum()}

    def compute(self, totals):
        return {"recall": totals["found"] / totals["ink"]}


class InkExplanation(Explanation):
    noun = "page"

    def preview(self, sample):
        truth = partial(self.protocol.true_content, self.truth, sample)
        answer = partial(self.protocol.given_content, self.scored, sample)
        return ImageDifference(self.truth.sizes[sample], truth, answer)


class InkWithNotes(Ink):
    explanation = "tests.evaluation.reports.ink:NotesExplanation"


@dataclass(frozen=True)
class Remark(View):
    template = "tests.evaluation.reports.ink:remark.jinja"
    text: str


class NotesExplanation(Explanation):
    """Shows each of the views that no built-in protocol needs to."""

    def preview(self, sample):
        return TextDifference(LETTER, LETTER.replace("harbour", "horbor").replace("storm", "stone"))

    def details(self, sample):
        rows = [[Cell("Total", colspan=2)], [Cell("<b>9</b>", look=Look.WRONG), Cell("10", look=Look.RIGHT)]]
        others = {other: Verdict("Same writer", Look.RIGHT) for other in range(len(self.chosen)) if other != sample}
        return [self.preview(sample), Grid("Fields", (), rows), SampleList("Nearest", others), Remark("<i>Faded</i>")]


def install(folder):
    """A process finds both protocols once this folder is on its path."""
    (folder / "ink-1.dist-info").mkdir()
    (folder / "ink-1.dist-info" / "METADATA").write_text("Name: ink\nVersion: 1\n")
    (folder / "ink-1.dist-info" / "entry_points.txt").write_text(ENTRY_POINTS)


def page_of(*rows):
    """A PNG with ink at each `#`."""
    buffer = io.BytesIO()
    Image.fromarray(np.array([[pixel != "#" for pixel in row] for row in rows])).save(buffer, "PNG")
    return buffer.getvalue()
