"""Rows that were read from an upload: the sample that each names, where it stands, and its value."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from evaluation.arrays import Ints
from evaluation.findings import Findings
from evaluation.formats.names import SampleIndex, require_distinct
from evaluation.formats.table import Table, is_typographic, shown, whole_number_plain
from evaluation.formats.text import all_cleaned


@dataclass
class NamedRows:
    """The sample that each row names, and where the row stands."""

    names: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)
    # By file, how a line is named.
    wheres: dict[str, Callable[[int], str]] = field(default_factory=dict)

    def add(self, table: Table, line: int, name: str) -> None:
        self.add_cells(table, [line], [name])

    def add_cells(self, table: Table, lines: Sequence[int], cells: Sequence[str]) -> None:
        names = list(map(whole_number_plain, all_cleaned(cells)))
        for line, name in zip(lines, names, strict=True):
            if not name or name == "```" or is_typographic(name):
                table.problem(line, f"found {shown(name)} as the sample's name; expected a name in each row")
        self._add_names(table.file, table.where, lines, names)

    def _add_names(self, file: str, where: Callable[[int], str], lines: Iterable[int], names: Sequence[str]) -> None:
        self.names += names
        self.files += [file] * len(names)
        self.lines += lines
        self.wheres[file] = where

    def place(self, row: int) -> tuple[str, str]:
        return self.files[row], self.wheres[self.files[row]](self.lines[row])

    def locate(self, index: SampleIndex | None, findings: Findings) -> Ints:
        """Each row's sample. With no index, the rows are the samples. Reports unknown and repeated names."""
        if index is None:
            require_distinct(self.names, self.place, findings)
            return np.arange(len(self.names))
        return index.locate(self.names, self.place, findings)


@dataclass
class Pairs(NamedRows):
    values: list[Any] = field(default_factory=list)
    # What the last header called the two columns.
    headings: tuple[str, ...] = ()
    # A column for each of the format's `extra_headings`, with empty cells where a table lacks it.
    extras: dict[str, list[Any]] = field(default_factory=dict)
    # How the files were understood, for the organizer to check.
    layout: str = "lines of a name and its value"

    def add_values(self, file: str, samples: Sequence[tuple[str, str, Any]]) -> None:
        """Samples that stand in no table: each one's name, place in the file, and value."""
        places = [place for _, place, _ in samples]
        self._add_names(file, places.__getitem__, range(len(samples)), [name for name, _, _ in samples])
        self.values += [value for _, _, value in samples]

    def sorted(self, findings: Findings) -> "Pairs":
        """Truth in name order, since a file's own order often follows its labels. Raises Refusal."""
        self.locate(None, findings)
        findings.refuse_if_any()
        order = sorted(range(len(self.names)), key=self.names.__getitem__)

        def arranged(column: list[Any]) -> list[Any]:
            return list(map(column.__getitem__, order))

        columns: list[list[Any]] = [self.names, self.files, self.lines, self.values]
        names, files, lines, values = map(arranged, columns)
        extras = {heading: arranged(column) for heading, column in self.extras.items()}
        return replace(self, names=names, files=files, lines=lines, values=values, extras=extras)

    def answers(
        self, index: SampleIndex | None, findings: Findings, missing: Any = "", consequence: str = "score as wrong"
    ) -> list[Any]:
        """A value for each sample of the index, in its order. Raises Refusal."""
        found = self.locate(index, findings)
        findings.refuse_if_any()
        if index is None:
            return self.values
        index.warn_of_missing(found, consequence, findings)
        answers = np.empty(len(index.names), dtype=object)
        answers.fill(missing)
        answers[found] = np.fromiter(self.values, object, len(found))
        ordered: list[Any] = answers[: len(index.samples)].tolist()
        return ordered
