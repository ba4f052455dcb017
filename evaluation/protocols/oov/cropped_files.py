"""The files of the cropped-words task. Its own JSON is decoded as typed records, which is faster and stricter."""

from collections.abc import Sequence
from operator import attrgetter
from typing import Annotated

import numpy as np
from msgspec import Meta, Struct

from evaluation.findings import Findings, counted, first_few
from evaluation.formats.files import InputFile
from evaluation.formats.json_entries import Identifier, JsonEntries, names_of
from evaluation.formats.names import SampleIndex
from evaluation.formats.rows import report_rows
from evaluation.formats.table import NAME_HEADINGS, shown, whole_number_plain
from evaluation.formats.table_pairs import PairFormat, Pairs
from evaluation.formats.text import all_cleaned
from evaluation.labels.labelling import LABEL_HEADINGS
from evaluation.matching.json_words import Flag, Transcription

CAUSES = {"text": "this looks like a file for the end-to-end task"}
FLAGS = ("legible", "oov")
FLAG_CELLS = {"true": 1, "1": 1, "false": 0, "0": 0, "": None}


class WordAnswer(Struct, gc=False):
    text_id: Identifier
    transcription: Transcription


class TrueWord(WordAnswer, gc=False):
    oov: Flag = None
    legible: Flag = None
    image_id: Annotated[str | int | float | None, Meta(description="an id, as text or a number")] = None


class WordsFormat(PairFormat):
    """In truth, the extra columns of `FLAGS` hold 1, 0 or None."""

    def read(
        self, files: Sequence[InputFile], index: SampleIndex | None, findings: Findings, *, as_truth: bool = False
    ) -> Pairs:
        if in_json := [file for file in files if file.suffix == ".json"]:
            if tables := [file.name for file in files if file.suffix != ".json"]:
                findings.warn(f"Skipped {counted(len(tables), 'file')} beside the JSON: {first_few(tables)}.")
            return _read_json(in_json, findings, as_truth=as_truth)
        pairs = super().read(files, index, findings, as_truth=as_truth)
        if as_truth:
            pairs.extras |= {heading: _flags(pairs, heading, findings) for heading in FLAGS}
            pairs.extras["image_id"] = list(map(whole_number_plain, pairs.extras["image_id"]))
        elif pairs.names and not any(pairs.values):
            findings.problem(pairs.files[0], "", f"has no transcription in any row; expected {self.expected}")
        return pairs


WORDS = WordsFormat(
    name_headings=("text_id", *NAME_HEADINGS),
    value_headings=("transcription", "text", "word", *LABEL_HEADINGS),
    expected="a text_id and a transcription",
    blanks=True,
    extra_headings=(*FLAGS, "image_id", "confidence", "score"),
)


def _read_json(files: Sequence[InputFile], findings: Findings, *, as_truth: bool) -> Pairs:
    declared = TrueWord if as_truth else WordAnswer
    entries = JsonEntries(declared, findings, CAUSES, keyed_as=("text_id", "transcription"))
    pairs = Pairs(extras={key: [] for key in (*FLAGS, "image_id") if as_truth})
    # The entries know their places, so no file and line is kept for each word.
    pairs.place = entries.place  # type: ignore[method-assign]
    for words in entries.batches(files):
        texts = [word.transcription for word in words]
        findings.add_to_total("total_characters", sum(map(len, texts)), entries.place(len(pairs.names))[0])
        pairs.names += names_of([word.text_id for word in words])
        pairs.values += all_cleaned(texts)
        for key, column in pairs.extras.items():
            column += map(attrgetter(key), words)
    return pairs


def _flags(pairs: Pairs, heading: str, findings: Findings) -> list[int | None]:
    cells = [whole_number_plain(cell).lower() for cell in pairs.extras[heading]]
    wrong = np.flatnonzero([cell not in FLAG_CELLS for cell in cells])
    report_rows(wrong, pairs.place, lambda row: f"{heading} is {shown(cells[row])}; expected true or false", findings)
    return [FLAG_CELLS.get(cell, 0) for cell in cells]
