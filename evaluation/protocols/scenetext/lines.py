"""Per-image text files whose lines are `x1,y1,...,xn,yn[,text]`."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count

import numpy as np

from evaluation.findings import Findings, counted, quoted
from evaluation.formats.coordinate_lines import unquoted
from evaluation.formats.files import InputFile
from evaluation.formats.outline_lines import read_outlines
from evaluation.formats.rows import report_rows
from evaluation.geometry.runs import offsets_of
from evaluation.limits import Limits
from evaluation.matching.text_lines import NUMBER, STARTS_WITH_CONFIDENCE, WordLine, list_words, with_transcriptions
from evaluation.matching.words import ListedWords

STRAYS = {STARTS_WITH_CONFIDENCE: "a confidence"}
CONFIDENCE_AND_MARK = re.compile(rf"({NUMBER})\s*+,(####.*)")
# The run of numbers has ended too early: before the mark, or at a gap among the coordinates.
BROKEN = re.compile(rf'(?!####|").*?,####|(?:{NUMBER},\s*+)?(?:nan|-?inf|)\s*+,\s*+(?:{NUMBER}|nan)(?:,|$)')
# A word, such as MLT's script name, or a price is no mistyped coordinate.
LIKE_COORDINATES = re.compile(r'(?!####|"|[^\W\d_]{4}|[$€£¥]).*?[,;\t] *+-?\d')
OFFSET_SLACK = 2
THOUSANDS = re.compile(r"[1-9]\d{0,2},\d{3}")


def read_lines(
    files: Sequence[InputFile], limits: Limits, findings: Findings, *, is_truth: bool, needs_text: bool
) -> ListedWords:
    """Only localization results need no text. Their lines may end with a point or a confidence instead."""
    expected = "x1,y1,...,xn,yn" + (",text" if needs_text else "[,confidence]")
    rows = count()
    # By row, the texts that could be a last point instead.
    pairs: dict[int, list[float]] = {}
    confident: list[int] = []

    def read(file: InputFile) -> Iterator[WordLine]:
        for line, (coordinates, text, as_numbers) in read_outlines(file, findings, needs_text=needs_text):
            row, confidence = next(rows), 0.0
            if needs_text:
                if len(as_numbers) == 2:
                    pairs[row] = as_numbers
            elif len(as_numbers) == 2:
                coordinates, text = coordinates + as_numbers, ""
            elif as_numbers:
                confidence, text = as_numbers[0], ""
                confident.append(row)
            elif marked := CONFIDENCE_AND_MARK.fullmatch(text):
                confidence, text = float(marked[1]), marked[2]
            yield line, coordinates, confidence, text

    listed = list_words(files, read, limits, findings)
    if pairs and is_truth and len(pairs) == sum(unquoted(text).removeprefix("####") != "###" for text in listed.texts):
        listed = _with_last_points(listed, pairs)
    elif len(pairs) == len(listed.texts) > 1 and not all(map(THOUSANDS.fullmatch, listed.texts)):
        found = "every line ends with a pair of numbers, so none has a text"
        findings.refuse(*listed.word_place(0), f"{found}; expected {expected}. If they are words, put them in quotes")
    _check_outlines(listed, expected, findings)
    _check_offsets(listed, findings)
    listed_words = with_transcriptions(listed, STRAYS, expected, findings, is_truth=is_truth)
    _warn_of_doubts(listed, needs_text, findings)
    _warn_of_odd_numbers(listed, confident, findings)
    return listed_words


def _with_last_points(listed: ListedWords, pairs: dict[int, list[float]]) -> ListedWords:
    rows = np.array(list(pairs))
    return replace(
        listed,
        texts=["" if row in pairs else text for row, text in enumerate(listed.texts)],
        sizes=listed.sizes + np.bincount(rows, minlength=len(listed.sizes)),
        points=np.insert(listed.points, offsets_of(listed.sizes)[rows + 1], list(pairs.values()), axis=0),
    )


def _check_outlines(listed: ListedWords, expected: str, findings: Findings) -> None:
    def message(row: int) -> str:
        rest = f" and then {quoted(text)}" if (text := listed.texts[row]) else ""
        found = f"found {counted(int(listed.sizes[row]), 'point')}{rest}"
        return f"{found}; expected {expected}, with 3 or more points of two finite numbers each"

    is_broken = np.array(["," in text and bool(BROKEN.match(text)) for text in listed.texts], dtype=bool)
    is_faulty = is_broken | (listed.sizes < 3) | ~np.isfinite(listed.confidences)
    report_rows(np.flatnonzero(is_faulty), listed.word_place, message, findings)
    findings.refuse_if_any()


def _check_offsets(listed: ListedWords, findings: Findings) -> None:
    """CTW1500's own files give a box and then 14 offsets within it, which would pass for an outline of 16 points."""
    if not listed.texts or (listed.sizes != 16).any():
        return
    points = listed.points.reshape(-1, 16, 2)
    offsets, sides = points[:, 2:], points[:, 1] - points[:, 0]
    misfits = np.abs(np.hstack([offsets.min(axis=1), offsets.max(axis=1) - sides])).max(axis=1)
    if np.median(misfits) <= OFFSET_SLACK:
        found = "found a box and then 14 offsets from its top left corner, as in CTW1500's own files"
        findings.refuse(*listed.word_place(0), f"{found}; add that corner to each offset, and leave the box out")


def _warn_of_doubts(listed: ListedWords, needs_text: bool, findings: Findings) -> None:
    """A mistyped coordinate, or a line without its text, still leaves a valid outline and a text."""
    texts = listed.texts
    is_odd = LIKE_COORDINATES.match if needs_text or all(texts) else lambda text: text and not text.startswith("####")
    if rows := [row for row, text in enumerate(texts) if is_odd(text)]:
        first = f"{', '.join(listed.word_place(rows[0]))}: {quoted(texts[rows[0]])}"
        findings.warn(
            f"Read the end of {counted(len(rows), 'line')} as a text, not as coordinates (first: {first}). "
            "To leave no doubt, start each text with ####."
        )


def _warn_of_odd_numbers(listed: ListedWords, confident: list[int], findings: Findings) -> None:
    """A line that has lost a coordinate still has a valid outline, and a confidence."""
    # Where every line has one, it may be a percentage.
    most = 100 if len(confident) == len(listed.texts) else 1
    if rows := [confident[place] for place in np.flatnonzero(listed.confidences[confident] > most)]:
        first = f"{', '.join(listed.word_place(rows[0]))}: {listed.confidences[rows[0]]:g}"
        findings.warn(
            f"Read the odd last number of {counted(len(rows), 'line')} as a confidence (first: {first}). "
            "Check that no coordinate is missing."
        )
