"""One sample with its truth and no answer, drawn with the views of the result pages."""

from base64 import b64encode
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from markupsafe import Markup

from evaluation import pipeline
from evaluation.formats.files import Source
from evaluation.protocol import AnyProtocol, Truth
from evaluation.reports.images import ImageDifference
from evaluation.reports.overlays import Mark, Overlay
from evaluation.reports.pages import canvas_of
from evaluation.reports.pictures import Pictures
from evaluation.reports.report import AnyExplanation, Report, Samples
from evaluation.reports.templating import TEMPLATES
from evaluation.reports.views import Cell, Grid, LabelPair, Look, TextDifference, View

LARGEST_PICTURE = (1400, 1400)
TRUTH = "Truth"
NO_VALUE = "(none)"


def example(protocol: AnyProtocol, truth: Truth, sample: int, pictures: Pictures | None) -> Markup:
    """HTML that holds its own images. Empty if the protocol has no view of a sample's truth. Raises Refusal."""
    explanation = _explanation(protocol, truth, sample)
    if not explanation:
        return Markup()
    views = (truth_alone(view) for view in [*explanation.details(sample), explanation.preview(sample)])
    view = next(filter(None, views), None)
    if not view:
        return Markup()
    picture = pictures.as_jpeg(sample, LARGEST_PICTURE, explanation.crop(sample)) if pictures else None
    context: dict[str, object] = {"view": view, "subject": truth.samples[sample], "picture": _inline(picture, "jpeg")}
    if isinstance(view, Overlay):
        context["canvas"] = canvas_of([view], pictures if picture else None, sample)
    if isinstance(view, ImageDifference):
        context["true_image"] = _inline(view.image("truth", small=False), "png")
    return Markup(TEMPLATES.get_template("pages/example.jinja").render(context))


def truth_alone(view: View | None) -> View | None:
    """None for a view that is not known to show the truth."""
    match view:
        case Overlay():
            marks = [_true_mark(mark) for mark in view.marks if mark.truth]
            return Overlay({}, marks, view.size)
        case ImageDifference():
            return view
        case TextDifference():
            return Grid(TRUTH, (), [[Cell(line)] for line in view.truth.splitlines()])
        case LabelPair():
            return Grid(view.subject or TRUTH, (), [[Cell(view.truth)]])
        case Grid() if view.title == TRUTH:
            return Grid(TRUTH, (), [[replace(cell, look=Look.PLAIN) for cell in row] for row in view.rows])
        case Grid() if TRUTH in view.headings:
            kept = view.headings.index(TRUTH) + 1
            rows = [[Cell(cell.text) for cell in row[:kept]] for row in view.rows if row[kept - 1].text != NO_VALUE]
            return Grid(view.title, view.headings[:kept], rows)
    return None


def _true_mark(mark: Mark) -> Mark:
    look = Look.IGNORED if mark.look == Look.IGNORED else Look.PLAIN
    label = mark.label if mark.true_label is None else mark.true_label
    return Mark(look, label, mark.truth, pixels=mark.pixels, contours=(mark.contours[0], ()))


def _explanation(protocol: AnyProtocol, truth: Truth, sample: int) -> AnyExplanation | None:
    """Views are made from a result, so the invented answers of the sample file stand in for one."""
    files = {} if protocol.sandbox_needs else protocol.sample_files_for(truth)
    if not files:
        return None
    chosen = np.arange(len(truth.samples)) == sample
    with TemporaryDirectory() as folder:
        sources = [Source(name, Path(folder, str(number))) for number, name in enumerate(files)]
        for source in sources:
            source.path.write_bytes(files[source.name])
        result = pipeline.evaluate(protocol, truth, sources, {"example": chosen})
    return Report.of(protocol, Samples(truth, chosen), result.scored, result.measures["example"]).sides[0]


def _inline(content: bytes | None, kind: str) -> str:
    return f"data:image/{kind};base64,{b64encode(content).decode()}" if content else ""
