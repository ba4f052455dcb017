"""Small truth and result files. A box is (x, y, width, height), and in truth it may have a region and a flag."""

import io
from typing import NamedTuple

import numpy as np
from PIL import Image

from tests.evaluation import running


class Word(NamedTuple):
    x: float
    y: float
    width: float
    height: float
    region: int | None = None
    rejected: bool = False


def image_xml(boxes, name="img_1.jpg"):
    """Neighbours with one region number share a region."""
    parts, region = [], None
    for word in (Word(*box) for box in boxes):
        if word.region != region:
            parts += ["</region>"] * (region is not None) + ["<region>"] * (word.region is not None)
            region = word.region
        flag = ' reject="true"' * word.rejected
        parts.append(f'<object x="{word.x}" y="{word.y}" width="{word.width}" height="{word.height}"{flag}/>')
    return f'<image name="{name}">{"".join(parts)}{"</region>" * (region is not None)}</image>'


def dataset_xml(pictures):
    return {"boxes.xml": f"<dataset>{''.join(image_xml(boxes, name) for name, boxes in pictures.items())}</dataset>"}


def saved(image, kind="PNG", **options):
    buffer = io.BytesIO()
    (Image.fromarray(image) if isinstance(image, np.ndarray) else image).save(buffer, kind, **options)
    return buffer.getvalue()


def painted(boxes, size=(40, 20)):
    white = np.zeros(size[::-1], dtype=bool)
    for x, y, width, height in boxes:
        white[y : y + height, x : x + width] = True
    return white


def files_of(shapes):
    return {"img_1.png": saved(shapes)} if isinstance(shapes, np.ndarray) else dataset_xml({"img_1.jpg": shapes})


def evaluate(truth, detections, **options):
    return running.evaluate("evaltex", files_of(truth), files_of(detections), **options)


def score(truth, detections, **options):
    return evaluate(truth, detections, **options).measures["all"].metrics
