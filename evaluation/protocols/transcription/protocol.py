"""Character and word error rates, on texts that both sides have normalized alike."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import compress, repeat
from operator import ne
from pathlib import Path
from typing import Annotated, Literal
from unicodedata import normalize

import numpy as np
from msgspec import Meta

from evaluation.arrays import Floats, ratio
from evaluation.bases.values import FROM_FILE, FileSample, ValueProtocol, ValueTruth, clusters_of
from evaluation.findings import Findings, first_few
from evaluation.formats import page_text
from evaluation.formats.files import InputFile
from evaluation.formats.table_pairs import Pairs
from evaluation.formats.text import all_cleaned, cleaned
from evaluation.formats.xml import MalformedXml
from evaluation.limits import Limits
from evaluation.options import FileOption, Options
from evaluation.protocol import Metric, Ranking, Scored
from evaluation.protocols.transcription.reading import TEXTS, read_equivalences
from evaluation.tallies import Tallies, Totals

HELP = """\
Give each sample's text in one of these forms, bare or zipped:

- Lines of an id, a tab and the text, with no quoting.
- A CSV file or an `.xlsx` sheet with the columns `id` and `text`, or JSON such as `{"line_1": "Dear friend"}`.
- A `.txt` or `.md` file for each sample, such as `line_1.txt`.
- A PAGE, ALTO or hOCR file for each page. If the unit is `line`, line `l7` of `page_1.xml` is the sample `page_1_l7`.

Each run of white space, line breaks included, counts as one space.
"""
SUMMARY_EQUIVALENCES = 20
# Few enough for their texts and words to stay in the processor's cache.
SAMPLES_PER_BLOCK = 500
# `\X` alone gives the same, but takes quadratic time on a run of flags.
GRAPHEME = r"\p{Regional_Indicator}{2}(?=\p{Regional_Indicator})|\X"


class TranscriptionOptions(Options, frozen=True):
    case_sensitive: Annotated[bool, Meta(title="Case-sensitive", description="Whether A and a differ.")] = True
    alphanumeric_only: Annotated[
        bool, Meta(title="Letters and digits only", description="Drops all but letters, digits, marks and spaces.")
    ] = False
    characters: Annotated[
        Literal["code-points", "graphemes"],
        Meta(description="What counts as one character. A grapheme is a letter with all of its marks."),
    ] = "code-points"
    unit: Annotated[
        Literal["page", "line"],
        Meta(title="Unit in PAGE, ALTO and hOCR", description="What one sample is in such files."),
    ] = "page"
    equivalences: Annotated[
        FileOption, Meta(description="Lines of a string, a tab, and what replaces it in truth and results alike.")
    ] = ""


class TranscriptionLimits(Limits, frozen=True):
    # A sample may be a whole newspaper page.
    transcription_characters: Annotated[int, Meta(ge=1, title="Characters a transcription")] = 100_000


class TranscriptionTruth(ValueTruth[str], kw_only=True):
    """`values` are as they were read. If samples are the lines of pages, each has its page's name and its box."""

    equivalences: dict[str, str]
    image_names: list[str]
    boxes: list[tuple[float, ...]]


class TranscriptionScored(Scored):
    """The answers as they were compared. One that was left out is empty."""

    answers: list[str]


class Transcription(ValueProtocol[TranscriptionOptions, TranscriptionTruth, str | None, TranscriptionScored]):
    title = "Transcription"
    submission_help = HELP + "A sample that you leave out scores as wrong, with all of its text deleted.\n"
    truth_help = HELP + "A lone `.txt` file is read as lines, unless its name ends in `.gt.txt`.\n"
    options_type = TranscriptionOptions
    limits_type = TranscriptionLimits
    content_limits = ("transcription_characters", *ValueProtocol.content_limits)
    value_format = TEXTS
    file_suffixes = (".txt", ".md", *page_text.SUFFIXES)
    missing_value = None
    truth_type = TranscriptionTruth
    scored_type = TranscriptionScored
    explanation = "evaluation.protocols.transcription.explanation:TranscriptionExplanation"
    metrics = (
        Metric("cer", "CER", higher_is_better=False),
        Metric("wer", "WER", higher_is_better=False),
        Metric("accuracy", "Accuracy", decimals=2),
        Metric("one_minus_ned", "1 − NED"),
    )
    rankings = (Ranking("cer", "Character error rate"),)

    def read_file(self, file: InputFile, name: str, findings: Findings) -> Iterable[FileSample]:
        if file.suffix not in page_text.SUFFIXES and not (text := cleaned(file.text())).startswith("<?xml"):
            return [(name, "", text)]
        by_line = self.options.unit == "line"
        try:
            texts = page_text.read_texts(file, findings, by_line=by_line)
        except MalformedXml as error:
            findings.problem(file.name, error.where, error.message)
            return []
        if not by_line:
            return [(name, "", cleaned(page.text)) for page in texts]
        for line in texts:
            if not line.id:
                findings.problem(file.name, line.where, "found a text line with no id; expected one, to name it by")
        return [(f"{name}_{line.id}", line.where, cleaned(line.text), (name, line.box)) for line in texts if line.id]

    def make_truth(self, pairs: Pairs, findings: Findings) -> TranscriptionTruth:
        path, encoding = self.options.equivalences, self.option_encodings.get("equivalences", "")
        equivalences = read_equivalences(Path(path), encoding, findings) if path else {}
        if not any(self.normalized(pairs.values, equivalences)):
            findings.refuse(pairs.files[0], "", "the truth has no text to score; expected some in at least one sample")
        on_pages = [each or ("", ()) for each in pairs.extras.get(FROM_FILE, []) if self.options.unit == "line"]
        pages = [page for page, _ in on_pages]
        return TranscriptionTruth(
            samples=pairs.names,
            clusters=clusters_of(pages),
            values=pairs.values,
            layout=pairs.layout,
            equivalences=equivalences,
            image_names=pages,
            boxes=[box for _, box in on_pages],
        )

    def check_answers(self, pairs: Pairs, findings: Findings) -> None:
        if not any(pairs.values):
            findings.warn("Every text is empty. Check that each id is followed by its text.")

    def normalized(self, texts: Sequence[str], equivalences: Mapping[str, str]) -> list[str]:
        """As they are compared. Letter case goes first, so that an equivalence holds in either case."""
        fold = str if self.options.case_sensitive else str.lower
        if not self.options.case_sensitive:
            texts = all_cleaned(list(map(fold, texts)))
        if table := {normalize("NFC", fold(old)): fold(new) for old, new in equivalences.items() if old}:
            longest_first = re.compile("|".join(map(re.escape, sorted(table, key=len, reverse=True))))
            texts = all_cleaned([longest_first.sub(lambda old: table[old[0]], text) for text in _collapsed(texts)])
        if self.options.alphanumeric_only:
            import regex  # Slow to import.

            texts = all_cleaned(list(map(regex.compile(r"[^\p{L}\p{N}\p{M} ]+").sub, repeat(""), _collapsed(texts))))
        return _collapsed(texts)

    def score(self, truth: TranscriptionTruth, answers: list[str | None]) -> TranscriptionScored:
        compared, blocks, written = [], [], [answer or "" for answer in answers]
        for start in range(0, len(answers), SAMPLES_PER_BLOCK):
            block = slice(start, start + SAMPLES_PER_BLOCK)
            texts, given = (self.normalized(side[block], truth.equivalences) for side in (truth.values, written))
            compared += given
            blocks.append(self._tally(texts, given))
        columns = {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}
        # Leaving a sample out is wrong even where its truth is empty.
        is_given = _counts(answer is not None for answer in answers)
        columns["correct"] *= is_given
        columns["similarity"] *= is_given
        return TranscriptionScored(Tallies(columns), compared)

    def _tally(self, texts: list[str], answers: list[str]) -> dict[str, Floats]:
        split = None
        if self.options.characters == "graphemes":
            import regex

            split = regex.compile(GRAPHEME).findall
        lengths, answer_lengths = (_counts(map(len, map(split, side) if split else side)) for side in (texts, answers))
        errors = _distances(texts, answers, split)
        return {
            "characters": lengths,
            "character_errors": errors,
            "words": _counts(map(str.count, texts, repeat(" "))) + (lengths > 0),
            "word_errors": _distances(texts, answers, str.split),
            "samples": np.ones(len(texts)),
            "correct": (errors == 0).astype(np.float64),
            "similarity": 1 - ratio(errors, np.maximum(lengths, answer_lengths)),
        }

    def compute(self, totals: Totals) -> dict[str, Floats]:
        return {
            "cer": ratio(totals["character_errors"], totals["characters"]),
            "wer": ratio(totals["word_errors"], totals["words"]),
            "accuracy": ratio(100 * totals["correct"], totals["samples"]),
            "one_minus_ned": ratio(totals["similarity"], totals["samples"]),
        }

    def correct(self, truth: TranscriptionTruth, sample: int, word: int, value: str) -> None:
        truth.values[sample] = value

    def summarize(self, truth: TranscriptionTruth) -> dict[str, int | str]:
        texts = self.normalized(truth.values, truth.equivalences)
        summary = super().summarize(truth) | {"Samples with no text": texts.count("")}
        summary["Words"] = sum(len(text.split()) for text in texts)
        if replaced := [f"{old} → {new}" for old, new in truth.equivalences.items()]:
            summary["Equivalences"] = first_few(replaced, SUMMARY_EQUIVALENCES)
        return summary


def _collapsed(texts: Sequence[str]) -> list[str]:
    """Stripped texts with each run of white space as one space. Most are skipped: no other kind is printable."""
    return [text if text.isprintable() and "  " not in text else " ".join(text.split()) for text in texts]


def _counts(counts: Iterable[int]) -> Floats:
    return np.fromiter(counts, np.float64)


def _distances(texts: list[str], answers: list[str], split: Callable[[str], list[str]] | None) -> Floats:
    """Between the pieces that `split` gives, or else between code points. Equal texts are spared the splitting."""
    from rapidfuzz.distance import Levenshtein  # Slow to import.
    from rapidfuzz.process import cpdist

    differ, distances = list(map(ne, texts, answers)), np.zeros(len(texts))
    sides = list(compress(texts, differ)), list(compress(answers, differ))
    distances[differ] = cpdist(*sides, scorer=Levenshtein.distance, processor=split)
    return distances
