"""The files of the cropped-words task: a transcription for each word, in JSON or in a table."""

from collections.abc import Sequence
from typing import Annotated, NamedTuple

import numpy as np
from msgspec import Meta, Struct

from evaluation.findings import Findings, counted, first_few
from evaluation.formats import printed
from evaluation.formats.files import InputFile
from evaluation.formats.json_entries import Identifier, JsonEntries, names_of
from evaluation.formats.names import SampleIndex
from evaluation.formats.rows import Place, report_rows
from evaluation.formats.table import NAME_HEADINGS, shown, whole_number_plain
from evaluation.formats.table_pairs import PairFormat, Pairs
from evaluation.formats.text import all_cleaned
from evaluation.labels.labelling import LABEL_HEADINGS
from evaluation.protocol import Truth
from evaluation.protocols.oov.subsets import Flag, Transcription

CAUSES = {"text": "this looks like a file for the end-to-end task"}
KEYED_AS = ("text_id", "transcription")
ROWS = PairFormat(
    name_headings=("text_id", *NAME_HEADINGS),
    value_headings=("transcription", "text", "word", *LABEL_HEADINGS),
    expected="a text_id and a transcription",
    blanks=True,
    extra_headings=("legible", "oov", "image_id", "confidence", "score"),
)
FLAG_CELLS = {"true": 1, "1": 1, "false": 0, "0": 0, "": None}


class WordAnswer(Struct, gc=False):
    text_id: Identifier
    transcription: Transcription


class TrueWord(WordAnswer, gc=False):
    oov: Flag = None
    legible: Flag = None
    image_id: Annotated[str | int | float | None, Meta(description="an id, as text or a number")] = None


class Answers(NamedTuple):
    names: list[str]
    texts: list[str]
    place: Place


class TrueWords(NamedTuple):
    names: list[str]
    texts: list[str]
    place: Place
    legible: list[int | None]
    oov: list[int | None]
    images: list[str | int | float | None]


def read_true_words(files: Sequence[InputFile], findings: Findings) -> TrueWords:
    if not (in_json := _json_files(files, findings)):
        pairs = ROWS.read(files, None, findings, as_truth=True)
        images: list[str | int | float | None] = [whole_number_plain(cell) or None for cell in pairs.extras["image_id"]]
        legible, oov = (_flags(pairs, heading, findings) for heading in ("legible", "oov"))
        return TrueWords(pairs.names, pairs.values, pairs.place, legible, oov, images)
    entries = JsonEntries(TrueWord, findings, CAUSES, keyed_as=KEYED_AS)
    read = TrueWords([], [], entries.place, [], [], [])
    for words in entries.batches(in_json):
        read.names.extend(names_of([word.text_id for word in words]))
        read.texts.extend(all_cleaned([word.transcription for word in words]))
        read.legible.extend([word.legible for word in words])
        read.oov.extend([word.oov for word in words])
        read.images.extend([word.image_id for word in words])
    return read


def read_answers(files: Sequence[InputFile], truth: Truth | None, findings: Findings) -> Answers:
    if in_json := _json_files(files, findings):
        entries = JsonEntries(WordAnswer, findings, CAUSES, keyed_as=KEYED_AS)
        read = Answers([], [], entries.place)
        for words in entries.batches(in_json):
            texts = [word.transcription for word in words]
            findings.add_to_total("total_characters", sum(map(len, texts)), entries.place(len(read.names))[0])
            read.names.extend(names_of([word.text_id for word in words]))
            read.texts.extend(all_cleaned(texts))
    else:
        pairs = ROWS.read(files, SampleIndex(truth.samples, truth.dropped_samples) if truth else None, findings)
        read = Answers(pairs.names, pairs.values, pairs.place)
        if pairs.names and not any(pairs.values):
            findings.problem(pairs.files[0], "", f"has no transcription in any row; expected {ROWS.expected}")
    # A picture may well show "[1]", but not every picture.
    if any(read.texts) and all(map(printed.is_printed_object, filter(None, read.texts))):
        row = next(row for row, text in enumerate(read.texts) if text)
        findings.problem(*read.place(row), f"in every answer, {printed.complaint(read.texts[row])}")
    return read


def _json_files(files: Sequence[InputFile], findings: Findings) -> list[InputFile]:
    """JSON is the task's own format, so a table beside it is taken for a copy or for notes."""
    in_json = [file for file in files if file.suffix == ".json"]
    if in_json and (tables := [file.name for file in files if file.suffix != ".json"]):
        findings.warn(f"Skipped {counted(len(tables), 'file')} beside the JSON: {first_few(tables)}.")
    return in_json


def _flags(pairs: Pairs, heading: str, findings: Findings) -> list[int | None]:
    cells = [whole_number_plain(cell).lower() for cell in pairs.extras[heading]]
    wrong = np.flatnonzero([cell not in FLAG_CELLS for cell in cells])
    report_rows(wrong, pairs.place, lambda row: f"{heading} is {shown(cells[row])}; expected true or false", findings)
    return [FLAG_CELLS.get(cell, 0) for cell in cells]
