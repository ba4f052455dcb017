"""Reads files that hold a JSON list of objects, as typed structs."""

import sys
from bisect import bisect_right
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from types import GenericAlias
from typing import Annotated, Generic, TypeVar

import msgspec
import numpy as np
from msgspec import Meta, Raw, Struct

from evaluation.findings import Findings, counted, first_few
from evaluation.formats.files import JSON_LINES_SUFFIXES, InputFile
from evaluation.formats.json_lists import Entries, split_entries
from evaluation.formats.json_objects import collector_paused
from evaluation.formats.json_problems import decoder, expected_list, mismatches, required_keys
from evaluation.formats.text import all_cleaned
from evaluation.geometry.runs import slices_of_about

EntryT = TypeVar("EntryT", bound=Struct)
Identifier = Annotated[str | int | float, Meta(description="an id, as text or a number")]
# The bounds keep out "nan" and "inf" in quotes.
FiniteNumber = Annotated[float, Meta(ge=-sys.float_info.max, le=sys.float_info.max, description="a finite number")]

# Decoding a little at a time reuses the same memory, which is faster and several times smaller.
BYTES_A_BATCH = 65_536
LARGE_ENTRY_BYTES = 2**20


def names_of(identifiers: Sequence[str | int | float]) -> list[str]:
    """7, 7.0 and "7" are one name."""
    types = set(map(type, identifiers))
    if float in types:
        identifiers = [int(name) if isinstance(name, float) and name.is_integer() else name for name in identifiers]
    names = [f"{name}" for name in identifiers]
    return all_cleaned(names) if str in types else names


@dataclass
class Places:
    """Gives the file and the JSON path of a row."""

    # For each batch: its first row, its file, the places in that file, and its first entry's position there.
    origins: list[tuple[int, str, Callable[[int], str], int]] = field(default_factory=list)

    def __call__(self, row: int, within: str = "") -> tuple[str, str]:
        batch = bisect_right(self.origins, row, key=lambda origin: origin[0]) - 1
        first_row, file, place, position = self.origins[batch]
        return file, place(position + row - first_row) + within


@dataclass
class JsonEntries(Generic[EntryT]):
    """The entries of several files, as one sequence. Entries with problems are reported and left out.

    `causes` is as for `mismatches`, and `keyed_as` as for `split_entries`. `check_size` may turn down a large
    entry before it is decoded, by giving a path within it and a message. `decode` may replace msgspec's decoder with
    a faster one that accepts the same lists. `split` may replace `split_entries`, for files of another layout.
    """

    declared: type[EntryT]
    findings: Findings
    causes: Mapping[str, str] = field(default_factory=dict)
    check_size: Callable[[Raw], tuple[str, str] | None] | None = None
    decode: Callable[[bytes], list[EntryT]] | None = None
    keyed_as: tuple[str, str] | None = None
    split: Callable[[InputFile], Entries] | None = None
    place: Places = field(default_factory=Places)
    _count: int = 0

    def batches(self, files: Sequence[InputFile]) -> Iterator[list[EntryT]]:
        split = self.split or self._split
        with collector_paused():
            for file in self._without_logs_and_copies(files):
                entries = split(file)
                for position, batch in self._batches_in(file.name, entries):
                    self.place.origins.append((self._count, file.name, entries.place, position))
                    self._count += len(batch)
                    yield batch
        if not self._count:
            self.findings.refuse_if_any()
            self.findings.refuse(files[0].name, "", f"the list is empty{expected_list(self.declared)}")

    def _split(self, file: InputFile) -> Entries:
        return split_entries(file, self.declared, self.findings, self.keyed_as, run_bytes=BYTES_A_BATCH)

    def _without_logs_and_copies(self, files: Sequence[InputFile]) -> list[InputFile]:
        """Beside a `.json` file, JSON Lines are often a log, or the copy that it was made from."""
        lists = {file.stem for file in files if file.name.lower().endswith(".json")}
        in_lines = [file for file in files if lists and file.name.lower().endswith(JSON_LINES_SUFFIXES)]
        if spare := {file.name for file in in_lines if file.stem in lists or not self._starts_with_entry(file)}:
            skipped = f"{counted(len(spare), 'file')} taken for a copy or a log"
            self.findings.warn(f"Skipped {skipped}: {first_few(sorted(spare))}.")
        return [file for file in files if file.name not in spare]

    def _starts_with_entry(self, file: InputFile) -> bool:
        first_line = file.read().lstrip().partition(b"\n")[0].replace(b"\0", b"")
        return all(f'"{key}"'.encode() in first_line for key in required_keys(self.declared))

    def _batches_in(self, file: str, listed: Entries) -> Iterator[tuple[int, list[EntryT]]]:
        entries, place = listed.values, listed.place
        lengths = np.fromiter(map(len, entries), np.int64, len(entries))
        start = 0
        for part in slices_of_about(BYTES_A_BATCH, lengths):
            if lengths[part].max() < LARGE_ENTRY_BYTES and (batch := self._decoded(entries[part])):
                yield start, batch
                start += len(batch)
                continue
            singles = listed.singly(entries[part])
            for position, entry in enumerate(singles, start):
                if self.check_size and len(entry) >= LARGE_ENTRY_BYTES and (excess := self.check_size(entry)):
                    self.findings.problem(file, place(position) + excess[0], excess[1])
                elif batch := self._decoded([entry]):
                    yield position, batch
                else:
                    # No entry may be left out in silence, even if only `decode` finds fault with it.
                    found = mismatches(entry, self.declared, place(position), self.causes)
                    for path, message in chain([next(found, (place(position), "cannot be read"))], found):
                        self.findings.problem(file, path, message)
            start += len(singles)

    def _decoded(self, entries: list[Raw]) -> list[EntryT] | None:
        try:
            return (self.decode or decoder(GenericAlias(list, self.declared)).decode)(b"[%b]" % b",".join(entries))
        except (msgspec.DecodeError, RecursionError):
            return None
