"""Reads a table of old entries, or the index of an archive of their files. Every problem is located."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from pathlib import PurePosixPath
from typing import Any

from django import forms
from django.core.exceptions import ValidationError

from competitions.catalog.models import Competition, FactField, FactKind, Phase, Subset
from competitions.leaderboards.exports import spreadsheet_text
from competitions.organizing.history.cells import (
    BLANKS,
    FACTORS,
    SCORE_PREFIX,
    DateReader,
    ScoreReader,
    StatedDate,
    shows_fractions,
)
from competitions.participants.forms import OneLineField
from competitions.submissions.facts import PREFIX, SpelledChoiceField, form_field, yes_no_field
from competitions.submissions.forms import PROGRAM, RESULTS, EncodingField
from competitions.submissions.methods import MethodForm
from competitions.submissions.models import Status, Visibility
from evaluation.findings import Findings, counted, first_few, quoted
from evaluation.formats.file_kinds import ARCHIVE_NAME
from evaluation.formats.files import InputFile, Source, open_files
from evaluation.formats.table import DELIMITERS, TEXT_SUFFIXES, Row, Table, heading_key, shown
from evaluation.formats.table_conversion import open_tables
from evaluation.limits import Limits
from evaluation.registry import protocol_class

MOST_ROWS = 20_000
# So many entries that were scored here tell each column's scale.
SAMPLED_ENTRIES = 50
ARCHIVE_LIMITS = Limits(upload_megabytes=50_000, unpacked_megabytes=50_000, unpacked_files=250_000)
SUFFIXES = (*TEXT_SUFFIXES, ".xlsx")
# A heading's unit and direction, as in "CER (%) ↓".
DECORATION = re.compile(r"[%↑↓()\[\]]")


def _one_of(values: Sequence[str]) -> forms.Field:
    return SpelledChoiceField({value: value for value in values}, values, required=False)


FIELDS: dict[str, forms.Field] = {
    "team": OneLineField(max_length=100),
    "method": OneLineField(max_length=100),
    "affiliation": OneLineField(max_length=200, required=False),
    **{name: MethodForm.base_fields[name] for name in ("description", "authors", "paper_url", "code_url")},
    "visibility": _one_of(Visibility.values),
    "status": _one_of(Status.values),
    "kind": _one_of([RESULTS, PROGRAM]),
    "encoding": EncodingField(),
    "disqualification": forms.CharField(max_length=300, required=False),
    **{name: forms.CharField(required=False) for name in ("folder", "runtime")},
    **{name: yes_no_field(required=False) for name in ("anonymous", "baseline", "ranked", "final", "files_removed")},
}
OTHER_HEADINGS = {
    "method": ["method name", "model", "system"],
    "team": ["team name", "participant", "group"],
    "date": ["received_at", "submitted_at", "submission date", "year"],
    "paper_url": ["paper", "paper link", "link", "url"],
    "code_url": ["code", "code link"],
    "folder": ["file", "files", "filename", "path"],
}
# Rubric's own downloads have these, and an import has no use for them.
UNUSED = ["id", "rank", "sha256", "origin", "original", "submission", "view"]
UNUSED += ["interval_low", "interval_high", "best_rank", "worst_rank"]


@dataclass
class IndexRow:
    """`values` has the cleaned cell for each of FIELDS. With no files, its scores are reported."""

    line: int
    phase: Phase
    date: StatedDate
    values: dict[str, Any]
    facts: dict[str, Any]
    scores: dict[str, float] = field(default_factory=dict)
    # By the name within the row's folder.
    files: dict[str, InputFile] = field(default_factory=dict)


class Index:
    """Raises Refusal."""

    def __init__(self, source: Source, findings: Findings) -> None:
        is_archive = ARCHIVE_NAME.search(source.name)
        suffixes, limits = ((), ARCHIVE_LIMITS) if is_archive else (SUFFIXES, Limits())
        with open_files([source], suffixes, limits, findings) as self.members:
            file = _index_file(self.members) or findings.refuse(source.name, "", "has no index.csv or index.xlsx")
            self.table, self.header = _table_with_header(file, findings)
        self.root, self.findings = file.name.removesuffix(PurePosixPath(file.name).name), findings
        self._plain_header = self.header._replace(cells=[DECORATION.sub("", cell) for cell in self.header.cells])
        self._by_name = {member.name: member for member in self.members}
        self._used: set[int | None] = set()
        self._at = {
            name: self._column(name, *OTHER_HEADINGS.get(name, [])) for name in [*FIELDS, "date", "task", "phase"]
        }
        for name in ("team", "date"):
            if self._at[name] is None:
                self.table.refuse(self.header.line, f'has no column "{name}"; every entry needs one')

    def read(self, competition: Competition, phase: Phase | None, date_order: str, percentages: str) -> list[IndexRow]:
        """The rows that are to become entries."""
        if len(rows := list(self.table.rows(self.header.end))) not in range(1, MOST_ROWS + 1):
            self.table.refuse(
                self.header.line, f"has {counted(len(rows), 'row')} below it; expected 1 to {MOST_ROWS:,}"
            )
        dates = DateReader((self._text(row, self._at["date"]) for row in rows), date_order)
        facts = {
            fact.key: (self._fact_column(fact), form_field(fact, required=False))
            for fact in competition.fact_fields.exclude(kind=FactKind.PDF)
        }
        entries = []
        for target, its_rows in self._by_phase(rows, competition, phase):
            read_scores = self._score_reader(target, its_rows, percentages)
            for row in its_rows:
                before = self.findings.problem_count
                values = {name: self._cell(row, self._at[name], FIELDS[name].clean) for name in FIELDS}
                if values["status"] in (Status.REJECTED, Status.FAILED, Status.CANCELLED) or values["files_removed"]:
                    continue
                answers = {key: self._cell(row, at, _fact_reader(fact)) for key, (at, fact) in facts.items()}
                entry = IndexRow(
                    row.line, target, self._cell(row, self._at["date"], dates.read), values, _given(answers)
                )
                if len(row.cells) > len(self.header.cells):
                    self.table.problem(row.line, "has more cells than the header; put one that has a comma in quotes")
                elif values["folder"]:
                    entry.files = self._files(row, values["folder"])
                else:
                    entry.scores = read_scores(row)
                if self.findings.problem_count == before:
                    entries.append(entry)
        self.findings.refuse_if_any()
        for fact in competition.fact_fields.filter(kind=FactKind.PDF):
            at = self._fact_column(fact)
            if any(self._text(row, at) for row in rows):
                self.findings.warn(f"Skipped the answers to {quoted(fact.label)}: a table cannot bring a PDF.")
        self._warn(rows, len(rows) - len(entries))
        return entries

    def _by_phase(
        self, rows: list[Row], competition: Competition, chosen: Phase | None
    ) -> Iterator[tuple[Phase, list[Row]]]:
        groups: dict[tuple[str, ...], list[Row]] = {}
        for row in rows:
            groups.setdefault(tuple(self._text(row, self._at[name]) for name in ("task", "phase")), []).append(row)
        every = Phase.objects.filter(task__competition=competition).select_related("task", "setup", "continues__setup")
        for (task, phase), group in groups.items():
            if chosen and len(groups) > 1:
                self.table.refuse(self.header.line, "names several tasks or phases, so choose none for the import")
            named = [each for each in every if _is_named(each.task, task) and _is_named(each, phase)]
            fitting = [chosen] if chosen else [each for each in named if phase or not each.is_trial]
            if len(fitting) != 1:
                known = ", ".join(f"{each.task.slug}/{each.slug}" for each in every) or "none"
                found = f"task {shown(task)} and phase {shown(phase)} fit {counted(len(fitting), 'phase')}"
                self.table.problem(group[0].line, f"{found}; choose one for the import, or name one of: {known}")
            elif not fitting[0].active_setup:
                self.table.problem(group[0].line, f"is for {fitting[0]}, which has no truth yet; upload that first")
            elif not fitting[0].is_trial:
                yield fitting[0], group

    def _score_reader(self, phase: Phase, rows: list[Row], percentages: str) -> Callable[[Row], dict[str, float]]:
        setup = phase.active_setup
        assert setup, "_by_phase has checked that."
        known = setup.evaluations.exclude(scored=None).values_list("metrics", flat=True)[:SAMPLED_ENTRIES]
        public = [metrics.get(Subset.PUBLIC, {}) for metrics in known]
        ranked, marks, readers = setup.ranked_metrics, set[str](), {}
        is_outside_scorer = protocol_class(setup.protocol).takes_example
        for column in setup.columns:
            at = self._column(SCORE_PREFIX + column.key, column.key, column.full_label)
            if at is not None and at not in self._at.values():
                scored = [values[column.key] for values in public if values.get(column.key)]
                is_fraction = shows_fractions(column, scored, is_outside_scorer=is_outside_scorer)
                heading, cells = self.header.cells[at], (self._text(row, at) for row in rows)
                reader = ScoreReader(column, heading, cells, is_fraction, percentages, marks)
                readers[column.key] = at, reader.read
                if reader.is_converted:
                    self.findings.warn(f"The scores under {quoted(heading)} were multiplied by {FACTORS[percentages]}.")

        def read(row: Row) -> dict[str, float]:
            before = self.findings.problem_count
            scores = _given({key: self._cell(row, at, convert) for key, (at, convert) in readers.items()})
            if ranked.isdisjoint(scores) and self.findings.problem_count == before:
                expected = " or ".join(quoted(each.full_label) for each in setup.columns if each.key in ranked)
                self.table.problem(row.line, f"has no file, and no score to rank it by; expected one under {expected}")
            return scores

        return read

    def _files(self, row: Row, cell: str) -> dict[str, InputFile]:
        path = self.root + PurePosixPath(cell.replace("\\", "/")).as_posix()
        if file := self._by_name.get(path):
            return {PurePosixPath(path).name: file}
        # The members are sorted, and "0" follows "/".
        start, end = (bisect_left(self.members, path + mark, key=attrgetter("name")) for mark in "/0")
        found = {file.name.removeprefix(path + "/"): file for file in self.members[start:end]}
        if not found:
            self.table.problem(
                row.line, f"names {quoted(cell)}, which is no file or folder beside the index in its zip"
            )
        return found

    def _column(self, *headings: str) -> int | None:
        found = self.table.column(self._plain_header, [DECORATION.sub("", heading) for heading in headings])
        self._used.add(found)
        return found

    def _fact_column(self, fact: FactField) -> int | None:
        return self._column(PREFIX + fact.key, fact.key, fact.label)

    def _text(self, row: Row, at: int | None) -> str:
        """Without the apostrophe that a download puts before what looks like a formula, or a dash for no link."""
        text = "" if at is None else row.cell(at)
        if text.casefold() in BLANKS and at in (self._at["paper_url"], self._at["code_url"]):
            return ""
        return text[1:] if text.startswith("'") and spreadsheet_text(text[1:]) == text else text

    def _cell(self, row: Row, at: int | None, convert: Callable[[str], Any]) -> Any:
        """None where the table has no such column, or the cell has a problem."""
        if at is None:
            return None
        try:
            return convert(self._text(row, at))
        except ValidationError as error:
            found = f"found {shown(row.cell(at))} under {quoted(self.header.cells[at])}"
            self.table.problem(row.line, f"{found}. {error.messages[0]}")
            return None

    def _warn(self, rows: list[Row], skipped: int) -> None:
        if skipped:
            self.findings.warn(f"Skipped {counted(skipped, 'row')} of trials, or rejected, failed or cancelled.")
        spare = [(at, cell) for at, cell in enumerate(self.header.cells) if at not in self._used]
        filled = [cell for at, cell in spare if cell.lower() not in UNUSED and any(row.cell(at) for row in rows)]
        if filled:
            self.findings.warn(f"Skipped {counted(len(filled), 'unknown column')}: {first_few(filled, 20)}.")


def _index_file(files: list[InputFile]) -> InputFile | None:
    """The table that lies highest in the archive, if it is alone there or is named index."""
    depth = min(file.name.count("/") for file in files)
    tables = [file for file in files if file.suffix in SUFFIXES and file.name.count("/") == depth]
    return tables[0] if len(tables) == 1 else next((file for file in tables if file.stem.lower() == "index"), None)


def _table_with_header(file: InputFile, findings: Findings) -> tuple[Table, Row]:
    keys, found = set(map(heading_key, ["method", *OTHER_HEADINGS["method"]])), []
    for table in open_tables(file, findings, DELIMITERS):
        headers = [row for row in table.head if len(row.cells) > 2 and keys & set(map(heading_key, row.cells))]
        found += [(table, header) for header in headers[:1]]
    if len(found) > 1:
        findings.refuse(file.name, "", f"has {len(found)} sheets of entries; save and import each by itself")
    expected = 'has no header; expected a row with "team", "method", "date", and either scores or "file"'
    return found[0] if found else findings.refuse(file.name, "", expected)


def _is_named(row: Any, cell: str) -> bool:
    return cell.casefold() in ("", row.slug.casefold(), row.title.casefold())


def _fact_reader(field: forms.Field) -> Callable[[str], Any]:
    """A number may have a decimal comma, except where that could as well separate thousands."""
    if not isinstance(field, forms.FloatField):
        return field.clean
    return lambda cell: field.clean(re.sub(r",(?!\d{3}$)|(?<=^0),", ".", cell))


def _given(values: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value not in (None, "")}
