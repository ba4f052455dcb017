"""The words of per-image text files, whose lines hold an outline and then a text."""

import re
from array import array
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from evaluation.findings import Findings, counted, quoted
from evaluation.formats.coordinate_lines import unquoted
from evaluation.formats.files import InputFile
from evaluation.formats.table import is_typographic
from evaluation.formats.text import all_cleaned
from evaluation.limits import Limits
from evaluation.matching.words import UNREADABLE, ListedWords

# Total-Text and CTW1500 put it before each text.
TEXT_MARK = "####"
NUMBER = r"[-+]?(?:\d++\.?\d*+|\.\d++)(?:[eE][-+]?\d++)?"
CELL, GAP = rf'(?:{NUMBER}|"{NUMBER}")', r"[,;\s]++"
STARTS_WITH_NUMBER = re.compile(rf"{CELL}(?:{GAP}|$)")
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
SCRIPTS = "Arabic|Bangla|Chinese|Hindi|Japanese|Korean|Latin|Mixed|None|Symbols"
SCRIPT_COLUMN = re.compile(rf'("?)(?:{SCRIPTS})\1(?: *+[,;\t]\s*+|$)', re.IGNORECASE)

# A line's number from 1, its coordinates, its confidence, and its text as written.
WordLine = tuple[int, list[float], float, str]
# How a text starts if it holds a column that the format does not have, and what that column would be.
StrayColumns = Mapping[re.Pattern[str], str]


def list_words(
    files: Sequence[InputFile], read: Callable[[InputFile], Iterable[WordLine]], limits: Limits, findings: Findings
) -> ListedWords:
    """Joins what `read` gives for each file. The texts stay as written."""
    numbers, confidences, widths = array("d"), array("d"), array("q")
    texts: list[str] = []
    line_numbers: list[list[int]] = []
    for file in files:
        line_numbers.append(lines := [])
        start = len(texts)
        for line, coordinates, confidence, text in read(file):
            numbers.fromlist(coordinates)
            widths.append(len(coordinates))
            confidences.append(confidence)
            texts.append(text)
            lines.append(line)
            if len(lines) > (most := limits.detections_per_image):
                findings.refuse(
                    file.name, "", f"found over {counted(most, 'word')} in one image; the limit is {most:,}"
                )
        findings.add_to_total("total_detections", len(lines), file.name)
        findings.add_to_total("total_characters", sum(map(len, texts[start:])), file.name)
    return ListedWords(
        counts=np.array([len(lines) for lines in line_numbers], dtype=np.int64),
        texts=texts,
        confidences=np.asarray(confidences),
        sizes=np.asarray(widths) // 2,
        points=np.asarray(numbers).reshape(-1, 2),
        image_place=lambda image: (files[image].name, ""),
        place_within=lambda image, word: (files[image].name, f"line {line_numbers[image][word]}"),
    )


def with_transcriptions(
    as_written: ListedWords, strays: StrayColumns, expected: str, findings: Findings, *, is_truth: bool
) -> ListedWords:
    """Checks the texts, and takes off their quotes and marks. Truth may have MLT's column of script names."""
    _check_further_columns(as_written, strays, expected, findings)
    texts = _without_scripts(as_written.texts, is_truth, findings)
    listed = replace(as_written, texts=all_cleaned(list(map(_transcription, texts))))
    _check_quotes(listed, findings)
    return listed


def _check_further_columns(listed: ListedWords, strays: StrayColumns, expected: str, findings: Findings) -> None:
    """One word may start or end with numbers. If all do, they are columns that the format does not have."""

    def refuse(row: int, fault: str) -> None:
        found = f"found the text {quoted(listed.texts[row])}; every line's text {fault}"
        findings.refuse(*listed.word_place(row), f"{found}; expected {expected}. If it is one word, put it in quotes")

    numbered = [(row, text) for row, text in enumerate(listed.texts) if STARTS_WITH_NUMBER.match(text)]
    doubts = []
    for pattern, cause in strays.items():
        leading = [(row, text) for row, text in numbered if pattern.match(text)]
        if odd := [(row, text) for row, text in leading if not NUMERAL.fullmatch(text)]:
            if len(leading) == len(listed.texts) > 1:
                refuse(odd[0][0], f"starts with {cause}")
            doubts += [(row, text, cause) for row, text in odd if LIKE_COLUMNS.match(text)][:1]
    if len(listed.texts) > 1 and all(map(ENDS_WITH_CONFIDENCE.search, listed.texts)):
        refuse(0, "ends with a confidence")
    for row, text, cause in doubts[:1]:
        findings.warn(f"{', '.join(listed.word_place(row))}: {quoted(text)} is read as a word, not as {cause}.")


def _without_scripts(texts: list[str], is_allowed: bool, findings: Findings) -> list[str]:
    columns = [column for text in texts if (column := SCRIPT_COLUMN.match(text))]
    before_text = [column.string for column in columns if column.end() < len(column.string)]
    if is_allowed and before_text and len(columns) == len(texts):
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
