"""Per-image text files whose lines are `x1,y1,...,x4,y4[,confidence][,transcription]`."""

import re
from array import array
from collections.abc import Sequence
from dataclasses import dataclass
from math import isfinite

import numpy as np

from evaluation.findings import Findings, counted, quoted
from evaluation.formats.files import InputFile
from evaluation.formats.per_image import numbered_lines
from evaluation.formats.text import all_cleaned
from evaluation.limits import Limits
from evaluation.matching.words import ListedWords, too_many_words

COORDINATES = 8
ESCAPE = re.compile(r'\\(["\\])')
STARTS_WITH_NUMBER = re.compile(r"\s*[-+]?(\d++\.?\d*+|\.\d++)([eE][-+]?\d++)?\s*(,|$)")


@dataclass(frozen=True)
class LineFormat:
    confidence: bool
    transcription: bool

    def __str__(self) -> str:
        return "x1,y1,x2,y2,x3,y3,x4,y4" + ",confidence" * self.confidence + ",transcription" * self.transcription


def read_quads(files: Sequence[InputFile], layout: LineFormat, limits: Limits, findings: Findings) -> ListedWords:
    width = COORDINATES + layout.confidence
    numbers = array("d")
    texts: list[str] = []
    line_numbers: list[list[int]] = []
    for file in files:
        lines = numbered_lines(file)
        line_numbers.append([])
        if len(lines) > limits.detections_per_image:
            findings.problem(file.name, "", too_many_words(len(lines), limits))
            continue
        for number, line in lines:
            try:
                values, text = _parsed(line, width, layout.transcription)
            except ValueError:
                message = f"{_fault(line, width)}; expected {layout}" if findings.room else ""
                findings.problem(file.name, f"line {number}", message)
                continue
            numbers.extend(values)
            texts.append(text)
            line_numbers[-1].append(number)
    table = np.array(numbers).reshape(-1, width)
    return ListedWords(
        counts=np.array([len(lines) for lines in line_numbers], dtype=np.int64),
        texts=all_cleaned(texts),
        confidences=table[:, COORDINATES].copy() if layout.confidence else np.zeros(len(table)),
        sizes=np.full(len(table), COORDINATES // 2),
        points=np.ascontiguousarray(table[:, :COORDINATES]).reshape(-1, 2),
        image_place=lambda image: (files[image].name, ""),
        place_within=lambda image, word: (files[image].name, f"line {line_numbers[image][word]}"),
    )


def _parsed(line: str, width: int, has_text: bool) -> tuple[list[float], str]:
    fields = line.split(",", width)
    values = list(map(float, fields[:width]))
    text = fields[width].strip() if len(fields) > width else ""
    complete = len(fields) > width if has_text else len(values) == width and not text.strip(", ")
    if not complete or not isfinite(sum(values)):
        raise ValueError(line)
    if len(text) > 1 and text[0] == text[-1] == '"':
        text = ESCAPE.sub(r"\1", text[1:-1])
    return values, text if has_text else ""


def _fault(line: str, width: int) -> str:
    fields = line.split(",", width)
    if len(fields) < COORDINATES and len(re.split(r"[;\s]+", line, maxsplit=COORDINATES)) >= COORDINATES:
        return f"found {quoted(line)}, whose values are not separated by commas"
    for position, field in enumerate(fields[:width], 1):
        if not _is_finite_number(field):
            role = "a finite confidence" if position > COORDINATES else "a finite coordinate"
            return f"value {position} is {quoted(field.strip())}, which is not {role}"
    if len(fields) <= width:
        return f"found only {counted(len(fields), 'number')}"
    cause = "a confidence or a fifth point" if STARTS_WITH_NUMBER.match(fields[width]) else "a transcription"
    return f"found {quoted(fields[width].strip())} after {width} numbers, and this task does not take {cause} there"


def _is_finite_number(field: str) -> bool:
    try:
        return isfinite(float(field))
    except ValueError:
        return False
