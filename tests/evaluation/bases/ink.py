"""A small protocol on the image base: which pixels of a page are ink."""

import io

import numpy as np
import pytest
from PIL import Image

from evaluation import registry
from evaluation.arrays import ratio
from evaluation.bases.images import ImageProtocol
from evaluation.formats.each_file import FileError
from evaluation.protocol import Metric, Ranking
from evaluation.reports.explanation import Explanation
from evaluation.reports.images import ImageDifference

WIDTH, HEIGHT = 10, 4


class Ink(ImageProtocol):
    title = "Ink"
    explanation = "tests.evaluation.bases.ink:InkExplanation"
    metrics = (Metric("recall", "Recall"),)
    rankings = (Ranking("recall", "Recall"),)

    def pixels(self, image):
        if image.format == "JPEG":
            raise FileError("is a JPEG; expected a format that loses nothing")
        return np.asarray(image.convert("L")) < 128

    def warning(self, content):
        return "Every pixel is ink." if content.all() else ""

    def tally(self, true, given):
        return {"ink": np.count_nonzero(true), "found": 0 if given is None else np.count_nonzero(true & given)}

    def compute(self, totals):
        return {"recall": ratio(totals["found"], totals["ink"])}


class InkExplanation(Explanation):
    def preview(self, sample):
        def truth():
            return self.protocol.true_content(self.truth, sample)

        def answer():
            given = self.protocol.given_content(self.scored, sample)
            return np.zeros_like(truth()) if given is None else given

        return ImageDifference(self.truth.sizes[sample], truth, answer)


def page(columns, kind="PNG", size=(WIDTH, HEIGHT)):
    """White, with this many columns of ink on the left."""
    image, saved = Image.new("L", size, 255), io.BytesIO()
    image.paste(0, (0, 0, columns, size[1]))
    image.save(saved, kind)
    return saved.getvalue()


@pytest.fixture
def ink(monkeypatch):
    entry = registry.EntryPoint("ink", f"{__name__}:Ink", "rubric.protocols")
    monkeypatch.setitem(registry._entry_points(), "ink", entry)
    return "ink"
