"""For each protocol, files in which a number from 0 to 5 stands for all that is hidden about a sample."""

import io
import json
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import product

from PIL import Image, ImageDraw

WORDS = ["PARK", "Gate", "ferry", "Mosman", "###", "Taronga"]
SCRIPTS = ["Eng", "Hin", "Ben", "Ori", "Guj", "Pun"]


@dataclass(frozen=True)
class Case:
    """Each function takes labels by sample name, and returns texts or bytes by file name."""

    protocol: str
    truth: Callable
    answers: Callable
    options: dict = field(default_factory=dict)


def boxes(label):
    """Left, top, right, bottom and text. The label sets their number too."""
    return [
        (4 + 6 * label, 4 + 14 * row, 34 + 6 * label, 14 + 14 * row, WORDS[label - row]) for row in range(label % 4)
    ]


def corners(left, top, right, bottom):
    return [(left, top), (right, top), (right, bottom), (left, bottom)]


def lines(rows, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def cropped_words(labels):
    rows = [{"text_id": name, "transcription": WORDS[label], "oov": label % 2} for name, label in labels.items()]
    return {"words.json": json.dumps(rows)}


def spotted_words(labels):
    def words(label):
        return [{"transcription": text, "vertices": corners(*box), "oov": label % 2} for *box, text in boxes(label)]

    return {"words.json": json.dumps([{"image_id": name, "text": words(label)} for name, label in labels.items()])}


def quads(prefix, *, with_text=True):
    def row(*box, text):
        return [*(value for corner in corners(*box) for value in corner), *[text] * with_text]

    return lambda labels: {
        f"{prefix}_{name}.txt": lines(row(*box, text=text) for *box, text in boxes(label))
        for name, label in labels.items()
    }


def text_boxes(labels):
    def objects(label):
        return "".join(
            f'<object x="{left}" y="{top}" width="30" height="10" reject="{str(text == "###").lower()}"/>'
            for left, top, _, _, text in boxes(label)
        )

    images = "".join(f'<image name="{name}">{objects(label)}</image>' for name, label in labels.items())
    return {"boxes.xml": f"<dataset>{images}</dataset>"}


def masks(labels):
    def mask(label):
        image, saved = Image.new("L", (80, 60)), io.BytesIO()
        for *box, _ in boxes(label):
            ImageDraw.Draw(image).rectangle(box, fill=255)
        image.save(saved, "PNG")
        return saved.getvalue()

    return {f"{name}.png": mask(label) for name, label in labels.items()}


def classes(labels):
    return {"labels.csv": lines([("id", "label"), *((name, f"class {label}") for name, label in labels.items())])}


def script_types(labels):
    rows = [(name, label + 1) for name, label in labels.items()]
    return {"labels.csv": lines([("FILENAME", "SCRIPT_TYPE"), *rows])}


def two_script_types(labels):
    rows = [(name, label + 1, 12 - label if label % 2 else "") for name, label in labels.items()]
    return {"labels.csv": lines([("FILENAME", "SCRIPT_TYPE1", "SCRIPT_TYPE2"), *rows])}


def belongings(labels):
    header = ["FILENAME", *(f"SCRIPT_TYPE{number}" for number in range(1, 13))]
    weights = {name: {label: 0.7, 11 - label: 0.3} for name, label in labels.items()}
    rows = [(name, *(weights[name].get(code, 0) for code in range(12))) for name in labels]
    return {"belonging.csv": lines([header, *rows])}


def with_distances(answers):
    def both(labels):
        gaps = {
            (one, other): (one != other) + abs(labels[one] - labels[other]) for one, other in product(labels, labels)
        }
        rows = [(one, *(gaps[one, other] for other in labels)) for one in labels]
        return answers(labels) | {"distances.csv": lines([("N/A", *labels), *rows])}

    return both


def scripts(labels):
    return {"scripts.txt": lines(((name, SCRIPTS[label]) for name, label in labels.items()), " | ")}


def triplets(labels):
    """The label decides which triplets a sample is in."""

    def members(third):
        return [(name, SCRIPTS[label]) for name, label in labels.items() if SCRIPTS[label] in ("Eng", "Hin", third)]

    return {f"EngHin{third}.txt": lines(members(third), " | ") for third in SCRIPTS[2:]}


CASES = {
    "cropped words": Case("oov-cropped-words", cropped_words, cropped_words),
    "end to end": Case("oov-end-to-end", spotted_words, spotted_words),
    "localization": Case("icdar2015-localization", quads("gt"), quads("res", with_text=False)),
    "recognition": Case("icdar2015-end-to-end", quads("gt"), quads("res")),
    "boxes": Case("evaltex", text_boxes, text_boxes),
    "masks": Case("evaltex", masks, masks),
    "classes": Case("classification", classes, classes),
    "crisp": Case("clamm-crisp", script_types, with_distances(script_types)),
    "fuzzy": Case("clamm-fuzzy", two_script_types, with_distances(belongings)),
    "scripts": Case("cvsi", scripts, scripts, {"task": 6}),
    "triplets": Case("cvsi", triplets, triplets, {"task": 1}),
}
