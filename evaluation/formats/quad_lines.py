"""Per-image text files whose lines are `x1,y1,...,x4,y4[,confidence][,transcription]`."""

import re
from array import array
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evaluation.findings import Findings, counted, quoted
from evaluation.formats.coordinate_lines import CoordinateLines, unquoted
from evaluation.formats.files import InputFile
from evaluation.formats.table import is_typographic
from evaluation.formats.text import all_cleaned
from evaluation.limits import Limits
from evaluation.matching.words import UNREADABLE, ListedWords

COORDINATES = 8
NAMINGS = [[f"{axis}{corner}" for corner in corners for axis in "xy"] for corners in ("1234", "0123")]
STARTS_WITH_NUMBER = re.compile(r"\s*[-+]?(\d++\.?\d*+|\.\d++)([eE][-+]?\d++)?(?P<separator>[,;\s]|$)")


@dataclass(frozen=True)
class LineFormat:
    confidence: bool
    transcription: bool

    def __str__(self) -> str:
        return "x1,y1,x2,y2,x3,y3,x4,y4" + ",confidence" * self.confidence + ",transcription" * self.transcription


def read_quads(files: Sequence[InputFile], layout: LineFormat, limits: Limits, findings: Findings) -> ListedWords:
    reader = CoordinateLines([(*naming, *["confidence"] * layout.confidence) for naming in NAMINGS], str(layout))
    width = COORDINATES + layout.confidence
    numbers = array("d")
    texts: list[str] = []
    line_numbers: list[list[int]] = []
    for file in files:
        line_numbers.append([])
        for line, values, text in reader.read(file, findings):
            if fault := _text_fault(text, width, layout.transcription):
                reader.report(file.name, line, fault, findings)
                continue
            numbers.extend(values)
            texts.append(unquoted(text) if text and layout.transcription else "")
            line_numbers[-1].append(line)
            if len(line_numbers[-1]) > (most := limits.detections_per_image):
                findings.refuse(
                    file.name, "", f"found over {counted(most, 'word')} in one image; the limit is {most:,}"
                )
    table = np.array(numbers).reshape(-1, width)
    listed = ListedWords(
        counts=np.array([len(lines) for lines in line_numbers], dtype=np.int64),
        texts=all_cleaned(texts),
        confidences=table[:, COORDINATES].copy() if layout.confidence else np.zeros(len(table)),
        sizes=np.full(len(table), COORDINATES // 2),
        points=np.ascontiguousarray(table[:, :COORDINATES]).reshape(-1, 2),
        image_place=lambda image: (files[image].name, ""),
        place_within=lambda image, word: (files[image].name, f"line {line_numbers[image][word]}"),
    )
    _check_habits(listed, findings)
    return listed


def _text_fault(text: str | None, width: int, is_wanted: bool) -> str:
    if is_wanted:
        return f"found only {width} numbers" if text is None else ""
    if not text or not text.strip(",; \t"):
        return ""
    cause = "a confidence or a fifth point" if STARTS_WITH_NUMBER.match(text) else "a transcription"
    return f"found {quoted(text)} after {width} numbers, and this task does not take {cause} there"


def _check_habits(listed: ListedWords, findings: Findings) -> None:
    """What could be part of one word is a mistake of format if it runs through the files."""
    words = [text for text in listed.texts if text not in UNREADABLE]
    if words and all(is_typographic(word) and word.endswith(("”", "“")) for word in words):
        place = listed.word_place(listed.texts.index(words[0]))
        findings.problem(*place, 'every transcription is in typographic quotes; expected straight ones (") or none')
    if marked := next((word for word in words if word.endswith(",###")), None):
        findings.warn(f"{quoted(marked)} is read as one word. Remove any column between the numbers and the text.")
