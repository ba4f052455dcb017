"""Per-image text files whose lines are `x1,y1,...,x4,y4[,confidence][,transcription]`."""

import re
from array import array
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from evaluation.findings import Findings, counted, quoted
from evaluation.formats.coordinate_lines import CoordinateLines, unquoted
from evaluation.formats.files import InputFile
from evaluation.formats.table import is_typographic
from evaluation.formats.text import all_cleaned
from evaluation.limits import Limits
from evaluation.matching.words import UNREADABLE, ListedWords

COORDINATES = 8
HEADERS = [[f"{axis}{corner}" for corner in corners for axis in "xy"] for corners in ("1234", "0123")]
# Total-Text and CTW1500 put it before each text.
TEXT_MARK = "####"
NUMBER = r"[-+]?(?:\d++\.?\d*+|\.\d++)(?:[eE][-+]?\d++)?"
CELL, GAP = rf'(?:{NUMBER}|"{NUMBER}")', r"[,;\s]++"
STARTS_WITH_NUMBER = re.compile(rf"{CELL}(?:{GAP}|$)")
STARTS_WITH_COLUMN = re.compile(rf"{CELL}{GAP}")
STARTS_WITH_POINT = re.compile(rf"{CELL}{GAP}{CELL}(?:{GAP}|$)")
FRACTION = r"(?:0?\.\d++|1\.0++|\d\.?\d*+[eE]-\d++)"
# A number by itself is a word, unless it lies from 0 to 1.
STARTS_WITH_CONFIDENCE = re.compile(rf"{CELL}{GAP}|(?:{FRACTION}|1)$")
ENDS_WITH_CONFIDENCE = re.compile(rf"[,;\t] *+{FRACTION}$")
# Words that start with numbers, as on signs and receipts.
NUMERAL = re.compile(
    rf"""
    \d++  # 1
    | -?\d++ (?:[, ]\d++){{1,2}}+ [^,;\s]*+  # -1,000   12,50€   1 000 000   12,05,2015
    | (?![01][ ]|{FRACTION}) -?\d[\d.]*+ (?:,\d++)?+ [ ]++ [^\d,;] .*+  # 12 March, 2015   1.5 kg   3,99 €
    """,
    re.VERBOSE,
)
# Probably further columns, even where the other lines have words: "0.9,PARK" and "50,30,10,30,PARK".
LIKE_COLUMNS = re.compile(rf"0?\.\d++[,;\t]|(?:{NUMBER}[,;\t]){{2,}}+\D")
UNASKED_CONFIDENCE = "a confidence (the option confidences is off)"
SCRIPTS = "Arabic|Bangla|Chinese|Hindi|Japanese|Korean|Latin|Mixed|None|Symbols"
SCRIPT_COLUMN = re.compile(rf'("?)(?:{SCRIPTS})\1(?: *+[,;\t]\s*+|$)', re.IGNORECASE)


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
    numbers = array("d")
    texts: list[str] = []
    line_numbers: list[list[int]] = []
    for file in files:
        line_numbers.append([])
        start = len(texts)
        for line, values, text in reader.read(file, findings):
            if fault := _text_fault(text, width, layout.transcription):
                reader.report(file.name, line, fault, findings)
                continue
            numbers.extend(values)
            texts.append(text if text and layout.transcription else "")
            line_numbers[-1].append(line)
            if len(line_numbers[-1]) > (most := limits.detections_per_image):
                findings.refuse(
                    file.name, "", f"found over {counted(most, 'word')} in one image; the limit is {most:,}"
                )
        findings.add_to_total("total_detections", len(texts) - start, file.name)
        findings.add_to_total("total_characters", sum(map(len, texts[start:])), file.name)
    table = np.array(numbers).reshape(-1, width)
    as_written = ListedWords(
        counts=np.array([len(lines) for lines in line_numbers], dtype=np.int64),
        texts=texts,
        confidences=table[:, COORDINATES].copy() if layout.confidence else np.zeros(len(table)),
        sizes=np.full(len(table), COORDINATES // 2),
        points=np.ascontiguousarray(table[:, :COORDINATES]).reshape(-1, 2),
        image_place=lambda image: (files[image].name, ""),
        place_within=lambda image, word: (files[image].name, f"line {line_numbers[image][word]}"),
    )
    _check_further_columns(as_written, layout, findings)
    listed = replace(
        as_written, texts=all_cleaned(list(map(_transcription, _without_scripts(texts, layout, findings))))
    )
    _check_quotes(listed, findings)
    return listed


def _text_fault(text: str | None, width: int, is_wanted: bool) -> str:
    if is_wanted:
        return f"found only {width} numbers" if text is None else ""
    if not text or not text.removeprefix(TEXT_MARK).strip(",; \t"):
        return ""
    cause = "a confidence or a fifth point" if STARTS_WITH_NUMBER.match(text) else "a transcription"
    return f"found {quoted(text)} after {width} numbers, and this task does not take {cause} there"


def _check_further_columns(listed: ListedWords, layout: LineFormat, findings: Findings) -> None:
    """One word may start or end with numbers. If all do, they are columns that the format does not have."""

    def refuse(row: int, fault: str) -> None:
        found = f"found the text {quoted(listed.texts[row])}; every line's text {fault}"
        findings.refuse(*listed.word_place(row), f"{found}; expected {layout}. If it is one word, put it in quotes")

    numbered = [(row, text) for row, text in enumerate(listed.texts) if STARTS_WITH_NUMBER.match(text)]
    if layout.confidence:
        # The first further coordinate has been taken for the confidence.
        causes = {STARTS_WITH_COLUMN: "further points"}
    else:
        causes = {STARTS_WITH_POINT: "further points", STARTS_WITH_CONFIDENCE: UNASKED_CONFIDENCE}
    doubts = []
    for pattern, cause in causes.items():
        leading = [(row, text) for row, text in numbered if pattern.match(text)]
        if odd := [(row, text) for row, text in leading if not NUMERAL.fullmatch(text)]:
            if len(leading) == len(listed.texts) > 1:
                refuse(odd[0][0], f"starts with {cause}")
            doubts += [(row, text, cause) for row, text in odd if LIKE_COLUMNS.match(text)][:1]
    if len(listed.texts) > 1 and all(map(ENDS_WITH_CONFIDENCE.search, listed.texts)):
        refuse(0, "ends with a confidence")
    for row, text, cause in doubts[:1]:
        findings.warn(f"{', '.join(listed.word_place(row))}: {quoted(text)} is read as a word, not as {cause}.")


def _without_scripts(texts: list[str], layout: LineFormat, findings: Findings) -> list[str]:
    columns = [column for text in texts if (column := SCRIPT_COLUMN.match(text))]
    before_text = [column.string for column in columns if column.end() < len(column.string)]
    if layout.script and before_text and len(columns) == len(texts):
        return [column.string[column.end() :] for column in columns]
    marked = [text for text in texts if text.endswith(",###")]
    if doubtful := before_text if 2 * len(before_text) > len(texts) else marked:
        findings.warn(f"{quoted(doubtful[0])} is read as one word. Remove any column between the numbers and the text.")
    return texts


def _transcription(text: str) -> str:
    """Without its quotes and `TEXT_MARK`, which may stand before the quotes or inside them."""
    if text.startswith(TEXT_MARK):
        return unquoted(text.removeprefix(TEXT_MARK))
    return unquoted(text).removeprefix(TEXT_MARK)


def _check_quotes(listed: ListedWords, findings: Findings) -> None:
    """One word may have typographic quotes. If all do, a word processor has put them there."""
    words = [text for text in listed.texts if text not in UNREADABLE]
    if words and all(is_typographic(word) and word.endswith(("”", "“")) for word in words):
        place = listed.word_place(listed.texts.index(words[0]))
        findings.problem(*place, 'every transcription is in typographic quotes; expected straight ones (") or none')
