"""CVSI's scripts and triplets, and lines of `<sample> | <script>` in one file or in one for each triplet."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from evaluation.arrays import Ints
from evaluation.findings import Findings, counted, first_few, quoted
from evaluation.formats.files import InputFile
from evaluation.formats.names import SampleIndex
from evaluation.formats.table import DELIMITERS, shown
from evaluation.formats.table_pairs import PairFormat, Pairs
from evaluation.labels.labelling import LABEL_HEADINGS, NO_ANSWER, LabelTruth

INDIAN_THIRDS = ("Ben", "Ori", "Guj", "Pun", "Kan", "Tam", "Tel", "Arb", "Mam")
ORIENTAL = ("Chi", "Tha", "Jap", "Kor")
SCRIPTS = ("Eng", "Hin", *INDIAN_THIRDS, *ORIENTAL)
CODES = {script.lower(): code for code, script in enumerate(SCRIPTS)}

_ANY_SCRIPT = "|".join(CODES)
# Codes that touch come first, so that the "ori" of "EngHinBen_original" is no fourth script.
_RUNS_OF_SCRIPTS = (f"(?:{_ANY_SCRIPT})+", rf"(?:(?:{_ANY_SCRIPT})[\s_+.,-]*)+")

LINES = PairFormat(
    value_headings=("script", "identifiedscript", *LABEL_HEADINGS),
    expected='"<sample> | <script>"',
    delimiters="|" + DELIMITERS,
    is_value=lambda cell: _code(cell) != NO_ANSWER,
)


class Task(NamedTuple):
    """In a task with triplets, each has its own command: `command` and then the triplet."""

    command: str
    scripts: tuple[str, ...]
    triplets: tuple[str, ...] = ()


TASKS = {
    1: Task("Classify", ("Eng", "Hin", *INDIAN_THIRDS), tuple(f"EngHin{third}" for third in INDIAN_THIRDS)),
    2: Task("Classify", ("Eng", *ORIENTAL), tuple("Eng" + "".join(pair) for pair in combinations(ORIENTAL, 2))),
    3: Task("ClassifyNorthIndianScripts", ("Eng", "Hin", "Ben", "Ori", "Guj", "Pun", "Arb")),
    4: Task("ClassifySouthIndianScripts", ("Eng", "Hin", "Kan", "Tam", "Tel", "Mam")),
    5: Task("ClassifyOrientalScripts", ("Eng", *ORIENTAL)),
    6: Task("ClassifyAllScripts", SCRIPTS),
}


def triplet_in(path: str) -> str:
    """The triplet in a file's name, or else in its nearest folder's, as in `EngHinBen`. Empty if there is none."""
    for part, pattern in product(reversed(path.lower().split("/")), _RUNS_OF_SCRIPTS):
        runs = (re.findall(_ANY_SCRIPT, run) for run in re.findall(pattern, part))
        triplets = ["".join(map(str.capitalize, run)) for run in runs if len(run) == len(set(run)) == 3]
        if len(triplets) == 1:
            return triplets[0]
    return ""


def scripts_of(triplet: str) -> frozenset[str]:
    """A triplet is the same in any order."""
    return frozenset(re.findall("...", triplet))


class CvsiTruth(LabelTruth, kw_only=True):
    """`triplets` gives each triplet's samples, in tasks 1 and 2."""

    triplets: dict[str, Ints]


# Each sample's answered script: under a triplet's name for that triplet, and under "" for all.
CvsiAnswers = dict[str, Ints]


def read_truth(files: Sequence[InputFile], scripts: Sequence[str], findings: Findings) -> CvsiTruth:
    pairs = LINES.read(files, None, findings, as_truth=True)
    codes = _codes(pairs, findings)
    samples = sorted(set(pairs.names))
    found = SampleIndex(samples).find(pairs.names)
    rows_by_triplet = _rows_by_triplet(pairs)
    if "" in rows_by_triplet:
        pairs.locate(None, findings)
        if len(rows_by_triplet) > 1:
            file = pairs.files[rows_by_triplet[""][0]]
            findings.refuse(file, "", 'has no triplet in its name, unlike the other files; expected "EngHinBen.txt"')
    for triplet, rows in rows_by_triplet.items():
        allowed = [script for script in scripts if not triplet or script in scripts_of(triplet)]
        for row in _outside(allowed, codes, rows).tolist():
            findings.problem(*pairs.place(row), f"found {shown(pairs.values[row])}; expected {', '.join(allowed)}")
    true = _one_code_each(pairs, np.arange(len(codes)), found, codes, len(samples), findings)
    triplets = {triplet: np.unique(found[rows]) for triplet, rows in sorted(rows_by_triplet.items()) if triplet}
    return CvsiTruth(samples=samples, classes=list(SCRIPTS), codes=true, triplets=triplets)


def read_answers(
    files: Sequence[InputFile], truth: CvsiTruth | None, scripts: Sequence[str], findings: Findings
) -> CvsiAnswers:
    """Names are checked against all samples, so that no message tells which triplet a sample is in."""
    index = SampleIndex(truth.samples, truth.dropped_samples) if truth else None
    pairs = LINES.read(files, index, findings)
    codes = _codes(pairs, findings)
    every_row = np.arange(len(codes))
    by_triplet = truth is None or bool(truth.triplets)
    index = index or SampleIndex(sorted(set(pairs.names)))
    found = index.locate(pairs.names, pairs.place, findings, repeats=by_triplet)
    findings.refuse_if_any()
    known = {scripts_of(triplet): triplet for triplet in (truth.triplets if truth else ())} | {frozenset(): ""}
    answers, used = {}, []
    for triplet, rows in (_rows_by_triplet(pairs) if by_triplet else {"": every_row}).items():
        name = known.get(scripts_of(triplet)) if truth else triplet
        if name is None:
            findings.warn(f"Skipped {quoted(pairs.files[rows[0]])}: this task has no triplet {triplet}.")
        else:
            answers[name] = _one_code_each(pairs, rows, found, codes, len(index.names), findings)[: len(index.samples)]
            used.append(rows)
    if truth and not answers:
        findings.refuse(pairs.files[0], "", f"is for no triplet of this task; expected {', '.join(truth.triplets)}")
    index.warn_of_missing(found[np.concatenate(used)], "score as wrong", findings)
    if truth and "" not in answers and (absent := [name for name in truth.triplets if name not in answers]):
        findings.warn(f"No file for {counted(len(absent), 'triplet')}: {first_few(absent)}. They score as wrong.")
    if len(outside := _outside(scripts, codes, every_row)):
        strays = first_few([SCRIPTS[code] for code in np.unique(codes[outside])])
        findings.warn(f"Scripts outside this task in {counted(len(outside), 'answer')}: {strays}. They score as wrong.")
    return answers


def _code(cell: str) -> int:
    """A spreadsheet takes the whole line for one cell, and may add empty ones."""
    return CODES.get(cell.lower().rstrip(DELIMITERS + " "), NO_ANSWER)


def _codes(pairs: Pairs, findings: Findings) -> Ints:
    known = {value: _code(value) for value in set(pairs.values)}
    codes = np.array(list(map(known.__getitem__, pairs.values)), dtype=np.int64)
    for row in np.flatnonzero(codes < 0).tolist():
        findings.problem(*pairs.place(row), f"found {shown(pairs.values[row])}; expected one of {', '.join(SCRIPTS)}")
    return codes


def _outside(scripts: Sequence[str], codes: Ints, rows: Ints) -> Ints:
    allowed = [NO_ANSWER, *map(SCRIPTS.index, scripts)]
    return rows[~np.isin(codes[rows], allowed)]


def _rows_by_triplet(pairs: Pairs) -> dict[str, Ints]:
    spellings: dict[frozenset[str], str] = {}
    triplets = {file: triplet_in(file) for file in dict.fromkeys(pairs.files)}
    triplets = {file: spellings.setdefault(scripts_of(triplet), triplet) for file, triplet in triplets.items()}
    rows = defaultdict(list)
    for row, file in enumerate(pairs.files):
        rows[triplets[file]].append(row)
    return {triplet: np.array(members, dtype=np.int64) for triplet, members in rows.items()}


def _one_code_each(pairs: Pairs, rows: Ints, found: Ints, codes: Ints, samples: int, findings: Findings) -> Ints:
    """Each sample's script in these rows. Equal repeats count once, and others are reported."""
    named, first = np.unique(found[rows], return_index=True)
    first_row = np.zeros(samples, dtype=np.int64)
    first_row[named] = rows[first]
    chosen = np.full(samples, NO_ANSWER, dtype=np.int64)
    chosen[named] = codes[rows[first]]
    for row in rows[codes[rows] != chosen[found[rows]]].tolist():
        earlier = int(first_row[found[row]])
        scripts = f"{shown(pairs.values[row])} here and {shown(pairs.values[earlier])}"
        message = f"{quoted(pairs.names[row])} is {scripts} at {', '.join(pairs.place(earlier))}; expected one script"
        findings.problem(*pairs.place(row), message + " (answers that differ by triplet need a file named for each)")
    return chosen
