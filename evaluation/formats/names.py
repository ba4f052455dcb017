"""Matches the names in a submission to the samples of the truth. Rows are never matched by position."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from evaluation.arrays import Ints
from evaluation.findings import Findings, counted, first_few, quoted
from evaluation.formats.text import cleaned

UNKNOWN = -1
AMBIGUOUS = -2
# Only known extensions are dropped: "page.recto" and "page.verso" are different samples.
EXTENSION = re.compile(r"\.(jpe?g|png|tiff?|bmp|gif|webp|jp2|p[bgpn]m|pdf|txt|xml|json)$")
# More samples than this under one path cannot differ by letter case and extension alone.
MOST_SPELLINGS = 32

# From a row's position to its file, and its line or JSON path.
Place = Callable[[int], tuple[str, str]]


class SampleIndex:
    def __init__(self, samples: Sequence[str]) -> None:
        self.samples = samples
        self._by_ending: dict[int, dict[tuple[str, ...], list[int]]] = {}

    def find(self, names: Sequence[str]) -> Ints:
        """Each name's sample, or UNKNOWN or AMBIGUOUS."""
        if names == self.samples:
            return np.arange(len(names))
        exact = self._exact
        return np.array([exact[name] if name in exact else self._closest(name) for name in names], dtype=np.int64)

    def locate(self, names: Sequence[str], place: Place, findings: Findings, *, repeats: bool = False) -> Ints:
        """As `find`, and reports each name that is unknown, ambiguous or (unless allowed) a repeat."""
        found = self.find(names)
        unmatched = np.flatnonzero(found < 0)
        hint = "; no name here is known, so this may be the file for another split or task"
        listed = unmatched[: findings.room]
        for row in listed:
            if found[row] == AMBIGUOUS:
                message = f"{quoted(names[row])} is ambiguous: several samples fit; give its folder and extension"
            else:
                message = f"{quoted(names[row])} is not a sample of this task"
                message += hint if row == 0 and (found == UNKNOWN).all() else ""
            findings.problem(*place(int(row)), message)
        findings.count_unlisted(len(unmatched) - len(listed))
        if not repeats:
            report_repeats(found, names, place, findings)
        return found

    def warn_of_missing(self, found: Ints, consequence: str, findings: Findings) -> None:
        """`consequence` ends the sentence "They ...", as in "score as wrong"."""
        missing = np.ones(len(self.samples), dtype=bool)
        missing[found[found >= 0]] = False
        if missing.any():
            # Sorted, since the order of a truth file often follows its labels.
            names = sorted(self.samples[sample] for sample in np.flatnonzero(missing).tolist())
            total = counted(len(self.samples), "sample")
            findings.warn(f"No answer for {len(names):,} of {total}: {first_few(names)}. They {consequence}.")

    @cached_property
    def _exact(self) -> dict[str, int]:
        return dict(zip(self.samples, range(len(self.samples)), strict=True))

    @cached_property
    def _paths(self) -> list[tuple[str, ...]]:
        return [_loose_path(sample) for sample in self.samples]

    def _ending_in(self, ending: tuple[str, ...]) -> list[int]:
        depth = len(ending)
        if depth not in self._by_ending:
            self._by_ending[depth] = defaultdict(list)
            for sample, path in enumerate(self._paths):
                self._by_ending[depth][path[-depth:]].append(sample)
        return self._by_ending[depth].get(ending, [])

    def _closest(self, name: str) -> int:
        path = _loose_path(name)
        depth = 1
        fitting = self._ending_in(path[-1:])
        while len(fitting) > 1 and depth < len(path) and (longer := self._ending_in(path[-depth - 1 :])):
            fitting, depth = longer, depth + 1
        if len(fitting) <= 1:
            return fitting[0] if fitting else UNKNOWN
        if len(fitting) > MOST_SPELLINGS:
            return AMBIGUOUS
        given = _parts(name)[-depth:]

        def likeness(sample: int) -> tuple[bool, bool, bool]:
            parts = _parts(self.samples[sample])
            return parts[-1].casefold() == given[-1].casefold(), parts[-depth:] == given, len(parts) == depth

        runner_up, best = sorted(fitting, key=likeness)[-2:]
        return best if likeness(best) > likeness(runner_up) else AMBIGUOUS


def report_repeats(found: Ints, names: Sequence[str], place: Place, findings: Findings) -> None:
    """Report each row whose sample an earlier row has named."""
    rows = np.flatnonzero(found >= 0)
    first_row = np.zeros(found.max(initial=0) + 1, dtype=np.int64)
    np.maximum.at(first_row, found[rows], len(found) - rows)
    earlier = len(found) - first_row[found[rows]]
    repeated = np.flatnonzero(earlier != rows)
    listed = repeated[: findings.room]
    for repeat in listed:
        row = int(rows[repeat])
        first = ", ".join(filter(None, place(int(earlier[repeat]))))
        findings.problem(*place(row), f"{quoted(names[row])} appears twice (first at {first}); expected it once")
    findings.count_unlisted(len(repeated) - len(listed))


def require_distinct(names: Sequence[str], place: Place, findings: Findings) -> None:
    """Report repeats where there is no truth to match against: in truth itself, and in a format check."""
    if len(set(names)) < len(names):
        numbers: dict[str, int] = {}
        found = np.array([numbers.setdefault(name, len(numbers)) for name in names])
        report_repeats(found, names, place, findings)


def _parts(name: str) -> list[str]:
    return [part.strip() for part in cleaned(name).replace("\\", "/").split("/")]


def _loose_path(name: str) -> tuple[str, ...]:
    *folders, file = _parts(name.casefold())
    return (*folders, EXTENSION.sub("", file))
