"""Matches the names in a submission to the samples of the truth. Rows are never matched by position."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from heapq import nsmallest

import numpy as np
from numpy.typing import NDArray

from evaluation.arrays import Bools, Ints
from evaluation.findings import Findings, counted, first_few, quoted
from evaluation.formats.rows import Place, report_rows
from evaluation.formats.text import cleaned

UNKNOWN = -1
AMBIGUOUS = -2
# Only known extensions are dropped: "page.recto" and "page.verso" are different samples.
EXTENSION = re.compile(
    r"\.(jpe?g|jfif|png|tiff?|bmp|gif|webp|jp2|p[bgpn]m|heic|avif|svg|dcm|djvu|pdf|txt|xml|json|html?|docx?|inkml"
    r"|np[yz]|wav|flac|mp[34]|avi)$"
)
# More samples than this under one path cannot differ by letter case and extension alone.
MOST_SPELLINGS = 32
# So many stay in the processor's cache from being looked up until they are compared.
NAMES_A_BLOCK = 1024


class SampleIndex:
    """Dropped samples are found too, and numbered after the others, so that a reader can cut their answers off."""

    def __init__(self, samples: Sequence[str], dropped: Sequence[str] = ()) -> None:
        self.samples = samples
        self.names = [*samples, *dropped] if dropped else samples
        self._by_ending: dict[int, dict[tuple[str, ...], list[int]]] = {}

    def find(self, names: Sequence[str]) -> Ints:
        """Each name's sample, or UNKNOWN or AMBIGUOUS."""
        if names == self.samples:
            return np.arange(len(names))
        found = self._find_exactly(names)
        inexact = np.flatnonzero(found == UNKNOWN).tolist()
        found[inexact] = [self._by_file.get(_loose_file(names[row]), UNKNOWN) for row in inexact]
        shared = np.flatnonzero(found == AMBIGUOUS).tolist()
        found[shared] = [self._closest(names[row]) for row in shared]
        return found

    def locate(self, names: Sequence[str], place: Place, findings: Findings, *, repeats: bool = False) -> Ints:
        """As `find`, and reports each name that is unknown, ambiguous or (unless allowed) a repeat."""
        found = self.find(names)
        if not self.is_scored(found).any():
            # Dropped samples alone: this is a file for another test set.
            found[found >= 0] = UNKNOWN

        def message(row: int) -> str:
            if found[row] == AMBIGUOUS:
                return f"{quoted(names[row])} is ambiguous: several samples fit; give its folder and extension"
            cause = self._cause(names[row], found) if row == (found == UNKNOWN).argmax() else ""
            return f"{quoted(names[row])} is not a sample of this task{cause}"

        report_rows(np.flatnonzero(found < 0), place, message, findings)
        if not repeats:
            report_repeats(found, names, place, findings)
        return found

    def is_scored(self, found: Ints) -> Bools:
        return (found >= 0) & (found < len(self.samples))

    def warn_of_dropped(self, found: Ints, findings: Findings) -> None:
        if dropped := sorted({self.names[sample] for sample in found[found >= len(self.samples)].tolist()}):
            samples = f"{counted(len(dropped), 'sample')} that the organizers have dropped"
            findings.warn(f"Ignored the answers for {samples}: {first_few(dropped)}.")

    def warn_of_missing(self, found: Ints, consequence: str, findings: Findings) -> None:
        """And of answers that are ignored. `consequence` ends the sentence "They ...", as in "score as wrong"."""
        self.warn_of_dropped(found, findings)
        answered = np.zeros(len(self.samples), dtype=bool)
        answered[found[self.is_scored(found)]] = True
        missing = np.flatnonzero(~answered).tolist()
        if missing:
            # By name, since the order of a truth file often follows its labels.
            names = first_few(nsmallest(4, (self.samples[sample] for sample in missing)), 3)
            total = counted(len(self.samples), "sample")
            exception = ", except any that the organizers have set aside" if findings.some_set_aside else ""
            findings.warn(f"No answer for {len(missing):,} of {total}: {names}. They {consequence}{exception}.")

    def _cause(self, name: str, found: Ints) -> str:
        """The likely reason why a name is unknown."""
        digits = _loose_file(name).lstrip("0")
        if digits.isdecimal() and (alike := [file for file in self._by_file if file.lstrip("0") == digits]):
            return f"; {quoted(min(alike))} is, so mind the leading zeros, which spreadsheets drop"
        if (found == UNKNOWN).all():
            return "; no name here is known, so this may be the file for another split or task"
        return ""

    def _find_exactly(self, names: Sequence[str]) -> Ints:
        """Joins by sorted hashes: a dict of 300,000 names spends twice as long waiting for memory."""
        found = np.full(len(names), UNKNOWN)
        if not self.names:
            return found
        hashes, order, samples = self._sorted_by_hash
        given = _hashes(names)
        rows = np.argsort(given)
        found[rows] = order.take(np.searchsorted(hashes, given[rows]), mode="clip")
        for start in range(0, len(names), NAMES_A_BLOCK):
            block, given_names = found[start : start + NAMES_A_BLOCK], names[start : start + NAMES_A_BLOCK]
            block[samples[block] != np.fromiter(given_names, object, len(block))] = UNKNOWN
        return found

    @cached_property
    def _sorted_by_hash(self) -> tuple[Ints, Ints, NDArray[np.object_]]:
        hashes = _hashes(self.names)
        order = np.argsort(hashes)
        return hashes[order], order, np.fromiter(self.names, object, len(hashes))

    @cached_property
    def _by_file(self) -> dict[str, int]:
        """Most names are settled by their last part alone. AMBIGUOUS marks those whose folders must be compared."""
        by_file: dict[str, int] = {}
        for sample, file in enumerate(map(_loose_file, self.names)):
            by_file[file] = AMBIGUOUS if file in by_file else sample
        return by_file

    @cached_property
    def _paths(self) -> list[tuple[str, ...]]:
        return [_loose_path(sample) for sample in self.names]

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
        if len(fitting) == 1:
            return fitting[0]
        if len(fitting) > MOST_SPELLINGS:
            return AMBIGUOUS
        given = _parts(name)[-depth:]

        def likeness(sample: int) -> tuple[bool, bool, bool]:
            parts = _parts(self.names[sample])
            return parts[-1].casefold() == given[-1].casefold(), parts[-depth:] == given, len(parts) == depth

        runner_up, best = sorted(fitting, key=likeness)[-2:]
        return best if likeness(best) > likeness(runner_up) else AMBIGUOUS


def report_repeats(found: Ints, names: Sequence[str], place: Place, findings: Findings) -> None:
    """Report each row whose sample an earlier row has named."""
    rows = np.flatnonzero(found >= 0)
    first_rows = np.full(found.max(initial=0) + 1, len(found))
    np.minimum.at(first_rows, found[rows], rows)

    def message(row: int) -> str:
        first = ", ".join(filter(None, place(int(first_rows[found[row]]))))
        return f"{quoted(names[row])} appears twice (first at {first}); expected it once"

    report_rows(rows[first_rows[found[rows]] != rows], place, message, findings)


def require_distinct(names: Sequence[str], place: Place, findings: Findings) -> None:
    """Report repeats where there is no truth to match against: in truth itself, and in a format check."""
    if not np.diff(np.sort(_hashes(names))).all():
        numbers: dict[str, int] = {}
        found = np.array([numbers.setdefault(name, len(numbers)) for name in names])
        report_repeats(found, names, place, findings)


def _hashes(names: Sequence[str]) -> Ints:
    return np.fromiter(map(hash, names), np.int64, len(names))


def _parts(name: str) -> list[str]:
    """Folders and file. Doubled slashes, as an escaped Windows path has them, count as one."""
    return list(filter(None, map(str.strip, cleaned(name).replace("\\", "/").split("/")))) or [""]


def _loose_file(name: str) -> str:
    file = cleaned(name.replace("\\", "/").rpartition("/")[2].casefold())
    stem = EXTENSION.sub("", file)
    # A table library writes the id 7 as 7.0 once its column has a gap.
    return stem.partition(".")[0] if stem.endswith(".0") and stem[:-2].isdecimal() else stem


def _loose_path(name: str) -> tuple[str, ...]:
    return (*_parts(name.casefold())[:-1], _loose_file(name))
