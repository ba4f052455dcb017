"""Per-image text files whose lines are `x1,y1,...,x4,y4[,confidence][,transcription]`."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from evaluation.findings import Findings, quoted
from evaluation.formats.coordinate_lines import CoordinateLines
from evaluation.formats.files import InputFile
from evaluation.limits import Limits
from evaluation.matching import text_lines
from evaluation.matching.text_lines import CELL, GAP, STARTS_WITH_CONFIDENCE, STARTS_WITH_NUMBER, TEXT_MARK, WordLine
from evaluation.matching.words import ListedWords

COORDINATES = 8
HEADERS = [[f"{axis}{corner}" for corner in corners for axis in "xy"] for corners in ("1234", "0123")]
STRAYS = {
    re.compile(rf"{CELL}{GAP}{CELL}(?:{GAP}|$)"): "further points",
    STARTS_WITH_CONFIDENCE: "a confidence (the option confidences is off)",
}
# The first further coordinate has been taken for the confidence.
STRAYS_AFTER_CONFIDENCE = {re.compile(rf"{CELL}{GAP}"): "further points"}


@dataclass(frozen=True)
class LineFormat:
    """`script` allows the column of script names that MLT's truth has before the text."""

    confidence: bool
    transcription: bool
    script: bool = False

    def __str__(self) -> str:
        return "x1,y1,x2,y2,x3,y3,x4,y4" + ",confidence" * self.confidence + ",transcription" * self.transcription


def read_quads(files: Sequence[InputFile], layout: LineFormat, limits: Limits, findings: Findings) -> ListedWords:
    reader = CoordinateLines([(*header, *["confidence"] * layout.confidence) for header in HEADERS], str(layout))
    width = COORDINATES + layout.confidence

    def read(file: InputFile) -> Iterator[WordLine]:
        for line, values, text in reader.read(file, findings):
            if fault := _text_fault(text, width, layout.transcription):
                reader.report(file.name, line, fault, findings)
            else:
                confidence = values.pop() if layout.confidence else 0.0
                yield line, values, confidence, text if text and layout.transcription else ""

    listed = text_lines.list_words(files, read, limits, findings)
    strays = STRAYS_AFTER_CONFIDENCE if layout.confidence else STRAYS
    return text_lines.with_transcriptions(listed, strays, str(layout), findings, is_truth=layout.script)


def _text_fault(text: str | None, width: int, is_wanted: bool) -> str:
    if is_wanted:
        return f"found only {width} numbers" if text is None else ""
    if not text or not text.removeprefix(TEXT_MARK).strip(",; \t"):
        return ""
    cause = "a confidence or a fifth point" if STARTS_WITH_NUMBER.match(text) else "a transcription"
    return f"found {quoted(text)} after {width} numbers, and this task does not take {cause} there"
