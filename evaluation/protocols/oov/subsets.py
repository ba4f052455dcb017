"""Which words are scored, and which of those are out of vocabulary. Both tasks share these rules."""

import string
import sys
from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any
from unicodedata import normalize

import numpy as np
from msgspec import Meta

from evaluation.arrays import Bools, Floats, ratio
from evaluation.findings import Findings
from evaluation.formats.files import Source
from evaluation.formats.rows import Place, report_rows
from evaluation.formats.text import all_cleaned
from evaluation.matching.words import unreadable
from evaluation.options import FileOption, Options
from evaluation.tallies import Totals

ALPHABET = string.digits + string.ascii_letters + string.punctuation + "€£¥°₹"
SUBSETS = {"oov": "OOV", "iv": "IV"}


class SubsetOptions(Options, frozen=True):
    alphabet: Annotated[
        str,
        Meta(title="Alphabet", description="True words with any other character are don't-care. Empty allows all."),
    ] = ALPHABET
    vocabulary: Annotated[
        FileOption,
        Meta(title="Vocabulary", description="The in-vocabulary words, one a line, for truth without oov flags."),
    ] = ""

    def stated(self) -> dict[str, Any]:
        return super().stated() | {"alphabet": self.alphabet or "Any character"}


def classify(
    texts: Sequence[str],
    legible: Sequence[int | None],
    flags: Sequence[int | None],
    place: Place,
    options: SubsetOptions,
    findings: Findings,
    option_encodings: Mapping[str, str] = {},
) -> tuple[Bools, Bools]:
    """Which words are don't-care, and which are scored and out of vocabulary."""
    dont_care = unreadable(texts) | (_as_numbers(legible) == 0)
    if options.alphabet:
        dont_care |= _outside(normalize("NFC", options.alphabet), texts)
    given = _as_numbers(flags)
    oov = (given == 1) & ~dont_care
    unflagged = np.flatnonzero((given < 0) & ~dont_care)
    if not options.vocabulary:
        message = 'has no "oov"; expected true or false on each scored word, or a word list in the option "vocabulary"'
        report_rows(unflagged, place, lambda _: message, findings)
    elif len(unflagged):
        vocabulary = _read_vocabulary(options.vocabulary, option_encodings.get("vocabulary", ""), findings)
        oov[unflagged] = [texts[row] not in vocabulary for row in unflagged.tolist()]
    else:
        findings.warn("The vocabulary is not used, since every scored word has an oov flag.")
    _warn_of_empty_subsets(dont_care, oov, findings)
    return dont_care, oov


def reclassify(
    text: str, row: int, dont_care: Bools, oov: Bools, options: SubsetOptions, option_encodings: Mapping[str, str]
) -> None:
    """After a word's text was corrected. With no vocabulary to look it up in, it keeps its flag."""
    if dont_care[row]:
        # Its flags were not kept, so nothing tells how the new text counts.
        raise ValueError("the word is don't-care; correct it in the truth's own files instead")
    flag = None if options.vocabulary else int(oov[row])
    [dont_care[row]], [oov[row]] = classify(
        [text], [None], [flag], lambda _: ("", ""), options, Findings(), option_encodings
    )


def members(dont_care: Bools, oov: Bools) -> dict[str, Bools]:
    return {"oov": oov, "iv": ~oov & ~dont_care}


def subset_sizes(dont_care: Bools, oov: Bools) -> dict[str, int | str]:
    return {f"{SUBSETS[subset]} words": int(chosen.sum()) for subset, chosen in members(dont_care, oov).items()}


def balanced(totals: Totals, oov_value: Floats, iv_value: Floats) -> Floats:
    """The mean over the subsets that have a scored word. The value of an empty subset is 0."""
    return ratio(oov_value + iv_value, np.sign(totals["oov_words"]) + np.sign(totals["iv_words"]))


def _outside(alphabet: str, texts: Sequence[str]) -> Bools:
    """Which texts have a character that the alphabet lacks. Testing them one by one is slower."""
    characters = np.frombuffer("".join(texts).encode("utf-32-le"), np.uint32)
    allowed = np.zeros(sys.maxunicode + 1, dtype=bool)
    allowed[list(map(ord, alphabet))] = True
    strays = np.flatnonzero(~allowed[characters])
    outside = np.zeros(len(texts), dtype=bool)
    if len(strays):
        ends = np.fromiter(map(len, texts), np.int64, len(texts)).cumsum()
        outside[np.searchsorted(ends, strays, "right")] = True
    return outside


def _as_numbers(flags: Sequence[int | None]) -> np.ndarray[tuple[int], np.dtype[np.int8]]:
    """1, 0, or -1 for a flag that was left out."""
    return np.frombuffer(bytes([255 if flag is None else flag for flag in flags]), np.int8)


def _read_vocabulary(path: str, encoding: str, findings: Findings) -> frozenset[str]:
    words = _words_in(Source("option vocabulary", Path(path), encoding).text())
    if not words:
        findings.refuse("", "option vocabulary", "the file is empty; expected one word a line")
    return words


# Each corrected word is looked up by itself.
@lru_cache(maxsize=1)
def _words_in(text: str) -> frozenset[str]:
    return frozenset(all_cleaned(text.splitlines())) - {""}


def _warn_of_empty_subsets(dont_care: Bools, oov: Bools, findings: Findings) -> None:
    empty = [SUBSETS[subset] for subset, chosen in members(dont_care, oov).items() if not chosen.any()]
    if len(empty) == len(SUBSETS):
        findings.warn("The truth has no scored word, so every score is 0. Check the alphabet option.")
    elif empty:
        findings.warn(f"The truth has no scored {empty[0]} word, so the balanced score is that of the other subset.")
