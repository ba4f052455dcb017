"""Tells the four formats apart, and reads those that hold JSON."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from types import GenericAlias
from typing import Annotated, Any

import msgspec
import numpy as np
from msgspec import Raw, Struct

from evaluation.arrays import Bools
from evaluation.findings import Findings, quoted
from evaluation.formats.files import InputFile
from evaluation.formats.json_entries import FiniteNumber, names_of
from evaluation.formats.json_lists import Entries
from evaluation.formats.json_objects import read_json
from evaluation.formats.json_points import Vertices
from evaluation.formats.json_problems import decoder
from evaluation.formats.json_syntax import syntax_problem, with_numbers_for_nan
from evaluation.formats.table import lines_of
from evaluation.limits import Limits
from evaluation.matching.json_words import WORD_LIST, Flag, Transcription, TrueImage, read_images
from evaluation.matching.words import ListedWords
from evaluation.protocols.scenetext.lines import read_lines

# Total-Text names its files as `poly_gt_img7.txt`.
ROLE_PREFIX = re.compile(r"^(poly_gt|gt|res)_", re.IGNORECASE)
SNIFFED_BYTES = 65_536
PADDLE_LINE = re.compile(rb'\s*+[^\t\n\r]++\t *+"?\[')
OOV_JSON = re.compile(rb'\s*+\[|.*?"(vertices|text)"\s*+:\s*+\[', re.DOTALL)


class Word(Struct, gc=False, kw_only=True):
    vertices: Vertices
    transcription: Transcription = ""
    confidence: FiniteNumber = 0.0
    legible: Flag = None
    illegibility: Flag = None


@dataclass(frozen=True)
class Upload:
    """`images` has the names as written and any sizes. It is empty where there is a file for each image."""

    names: list[str]
    words: ListedWords
    illegible: Bools
    images: Sequence[TrueImage] = ()


def file_sample(file: InputFile) -> str:
    return ROLE_PREFIX.sub("", file.stem)


def read_upload(
    files: Sequence[InputFile], limits: Limits, findings: Findings, *, is_truth: bool, is_spotting: bool
) -> Upload:
    first = files[0]
    if other := next((file for file in files if file.suffix != first.suffix), None):
        findings.refuse(
            other.name, "", f"is of another type than {quoted(first.name)}; expected .txt or .json, not both"
        )
    # Without byte order marks and NULs, UTF-16 looks like ASCII.
    head = first.read()[:SNIFFED_BYTES].translate(None, b"\0\xef\xbb\xbf\xfe\xff")
    if first.suffix == ".json":
        split = None if OOV_JSON.match(head) and b'"points"' not in head else partial(_art_images, findings)
    elif PADDLE_LINE.match(head):
        split = partial(_paddle_images, findings)
    else:
        words = read_lines(files, limits, findings, is_truth=is_truth, needs_text=is_truth or is_spotting)
        return Upload(list(map(file_sample, files)), words, np.zeros(len(words.texts), dtype=bool))

    declared = _image_type(is_oov=not split, needs_text=is_spotting)
    fields = ("legible", "illegibility") if is_truth else ("confidence",)
    images, words, columns = read_images(files, declared, fields, limits, findings, split)
    names = names_of([image.image_id for image in images])
    if split and first.suffix == ".json":
        names = [ROLE_PREFIX.sub("", name) for name in names]
    if not is_truth:
        return Upload(names, replace(words, confidences=np.array(columns[0])), np.empty(0, dtype=bool), images)
    legible, illegible = np.array(columns, dtype=float)
    return Upload(names, words, (legible == 0) | (illegible == 1), images)


@cache
def _image_type(*, is_oov: bool, needs_text: bool) -> Any:
    """ArT and PaddleOCR have no key for an image's words. An empty one keeps it out of the paths in messages."""
    word_fields: list[Any] = [("vertices", Vertices, msgspec.field(name="vertices" if is_oov else "points"))]
    word_fields += [("transcription", Transcription)] * needs_text
    word = msgspec.defstruct("Word", word_fields, bases=(Word,), kw_only=True)
    words = ("text", Annotated[GenericAlias(list, word), WORD_LIST], msgspec.field(name="text" if is_oov else ""))
    return msgspec.defstruct("Image", [words], bases=(TrueImage,))


def _image(name: str, words: Raw) -> Raw:
    return Raw(msgspec.json.encode({"image_id": name, "": words}))


def _art_images(findings: Findings, file: InputFile) -> Entries:
    images = read_json(file, dict[str, Raw], findings)
    names = list(images)
    return Entries(list(map(_image, names, images.values())), lambda position: f"[{quoted(names[position])}]")


def _paddle_images(findings: Findings, file: InputFile) -> Entries:
    images, numbers = [], []
    for number, line in enumerate(lines_of(file, findings), 1):
        name, _, words = line.strip().partition("\t")
        if words.startswith('"'):
            # A spreadsheet or a table library has saved the file.
            name, words = name.strip('"'), words[1:-1].replace('""', '"')
        try:
            images.append(_image(name, decoder(Raw).decode(with_numbers_for_nan(words.encode()))))
            numbers.append(number)
        except (msgspec.DecodeError, RecursionError):
            if name:
                fault = syntax_problem(words)[1] if words else f"found {quoted(line)}"
                findings.problem(file.name, f"line {number}", f"{fault}; expected a name, a tab and a JSON list")
    return Entries(images, lambda position: f"line {numbers[position]}")
