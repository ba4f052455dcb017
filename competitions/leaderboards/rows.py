"""A board's rows. Names are masked as they are fetched, so nothing later (search, order, export) can give one away."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

import msgspec
import numpy as np
from django.db.models import Case, F, TextField, Value, When
from django.db.models.functions import Cast, Concat, Left

from competitions.catalog.columns import at_precision
from competitions.catalog.formatting import day_text
from competitions.catalog.sql import id_list
from competitions.catalog.time_zones import at_offset, in_zone
from competitions.leaderboards.boards import Board
from competitions.leaderboards.fetching import FLOAT, INTEGER, NestedNumber, arrays_of
from competitions.leaderboards.models import Score
from competitions.leaderboards.standings import Places
from competitions.submissions.facts import Answer, answer_text, answers_to
from competitions.submissions.models import Method, Origin, Visibility
from evaluation.arrays import Floats
from evaluation.protocol import Metric

SUMMARY_LENGTH = 300
# Metrics and times come as text, which is parsed only where it is needed, and faster than by the database layer.
METRICS_TEXT = Cast("evaluation__metrics", TextField())
RECEIVED_TEXT = Cast("submission__received_at", TextField())
FACTS_TEXT = Cast("submission__facts", TextField())
SEARCHED_TEXT = Concat("name", Value(" "), "team__name", Value(" "), "team__affiliation", Value(" "), "authors")
ENTRY_FIELDS = (
    "pk",
    "submission_id",
    "submission__team_id",
    "submission__phase_id",
    METRICS_TEXT,
    "low",
    "high",
    RECEIVED_TEXT,
)
FIELDS = (
    *ENTRY_FIELDS,
    # The visibility, and then the fields of `Names`.
    "submission__method__visibility",
    "submission__method__name",
    "submission__team__name",
    "submission__team__affiliation",
    "submission__method__authors",
    Left("submission__method__description", SUMMARY_LENGTH + 1),
    "submission__method__paper_url",
    "submission__method__code_url",
    "submission__team__is_baseline",
)
# The last of `Names`, and the last three of `Row`.
OPTIONAL_FIELDS = FACTS_TEXT, "submission__origin", "submission__partial_date", "submission__utc_offset"
VISIBILITY_AT, ORIGIN_AT = len(ENTRY_FIELDS), len(FIELDS) + 1
PUBLIC = Visibility.PUBLIC.value
REPORTED = Origin.REPORTED.value
METRICS = msgspec.json.Decoder(dict[str, dict[str, float]])


class Names(msgspec.Struct, frozen=True, gc=False):
    method: str
    team: str
    affiliation: str = ""
    authors: str = ""
    summary: str = ""
    paper_url: str = ""
    code_url: str = ""
    is_baseline: bool = False
    # The answers to the fact sheet, as JSON. They could tell who is behind an anonymous method.
    facts: str = "{}"


MASKED = Names("Anonymous method", "Anonymous")


class Row(msgspec.Struct, gc=False):
    """Never show `team_id` or the exact values. `metrics` and `interval` round them as the reader's rights require."""

    board: Board
    rank: int
    score_id: int
    submission_id: int
    team_id: int
    phase_id: int
    exact_metrics: str
    exact_low: float | None
    exact_high: float | None
    received_text: str
    is_anonymous: bool
    names: Names
    origin: str = Origin.UPLOADED.value
    partial_date: str = ""
    utc_offset: int = 0

    @property
    def received_at(self) -> datetime:
        # Django's connections are in UTC. Postgres says so in its text, and SQLite does not.
        return datetime.fromisoformat(self.received_text).replace(tzinfo=UTC)

    @property
    def stated_at(self) -> datetime:
        # Exports read this of every row, and few have an offset.
        return at_offset(self.received_at, self.utc_offset) if self.utc_offset else self.received_at

    @property
    def date_text(self) -> str:
        local = in_zone(self.received_at) if self.origin == Origin.UPLOADED else self.stated_at
        return day_text(local, self.partial_date)

    @property
    def is_original(self) -> bool:
        """Whether a post-competition board has this entry from the competition itself."""
        return self.phase_id != self.board.phase.pk

    @property
    def is_reported(self) -> bool:
        return self.origin == REPORTED

    @property
    def facts(self) -> dict[str, Answer]:
        fields = self.board.fact_fields
        return answers_to(fields, msgspec.json.decode(self.names.facts)) if fields else {}

    def fact_cells(self) -> list[str]:
        answers = self.facts
        return [answer_text(answers.get(fact.key)) for fact in self.board.fact_columns]

    @property
    def is_unmasked(self) -> bool:
        """Whether it shows names that the public does not see."""
        return self.is_anonymous and self.board.visibility.privileged

    def metrics(self, columns: Sequence[Metric]) -> dict[str, float]:
        return at_precision(self._exact_values(), columns, exact=self.board.visibility.privileged)

    def cells(self) -> list[str]:
        """The text of each of the board's columns, which is empty where the entry has no value."""
        values = self._exact_values()
        return [column.formatted(values[column.key]) if column.key in values else "" for column in self.board.columns]

    @property
    def score(self) -> float:
        return self.metrics([self.board.metric])[self.board.metric.key]

    @property
    def score_text(self) -> str:
        return self.board.metric.formatted(self.score)

    def value(self, column: Metric) -> float | None:
        return self.metrics([column]).get(column.key)

    @property
    def interval(self) -> tuple[float, float] | None:
        if self.exact_low is None or self.exact_high is None:
            return None
        if self.board.visibility.privileged:
            return self.exact_low, self.exact_high
        return self.board.metric.rounded(self.exact_low), self.board.metric.rounded(self.exact_high)

    def _exact_values(self) -> dict[str, float]:
        return METRICS.decode(self.exact_metrics)[self.board.visibility.subset]


def rows_at(board: Board, places: Places) -> list[Row]:
    if not places:
        return []
    # Fetched after ranking, since the database is slow to sort wide rows.
    scores = Score.objects.filter(pk__in=id_list(score_id for score_id, _ in places))
    # Most boards have no fact sheet and no imported entry, and each field that is fetched takes time.
    optional = OPTIONAL_FIELDS if board.fact_fields or board.has_imports else ()
    fields = {found[0]: found for found in scores.values_list(*FIELDS, *optional)}
    # An organizer may have removed an entry since it was ranked.
    return [_row(board, rank, fields[score_id]) for score_id, rank in places if score_id in fields]


def all_names(board: Board, *, searched: bool = False) -> dict[int, str]:
    """By method id: its name or, with `searched`, all the names that a search looks in."""
    methods = Method.objects.filter(team__competition=board.phase.task.competition_id)
    text, masked = (SEARCHED_TEXT, f"{MASKED.method} {MASKED.team}") if searched else (F("name"), MASKED.method)
    if_public = Case(When(visibility=PUBLIC, then=text), default=Value(masked))
    return dict(methods.values_list("pk", text if board.visibility.privileged else if_public))


def all_facts(board: Board) -> dict[int, dict[str, Answer]]:
    """By score id. An entry whose names are masked is absent."""
    scores = board.table if board.visibility.privileged else board.table.filter(submission__method__visibility=PUBLIC)
    return {score_id: msgspec.json.decode(text) for score_id, text in scores.values_list("pk", FACTS_TEXT)}


def exact_values(board: Board, column: Metric) -> Floats:
    """One column of the board's standings, with NaN where an entry has no value. Never show them."""
    wanted, value = board.standings.submissions, NestedNumber("metrics", board.visibility.subset.value, column.key)
    submissions, values = arrays_of(board.setup.evaluations.all(), ("submission", INTEGER), (value, FLOAT))
    _, rows, found = np.intersect1d(wanted, submissions, assume_unique=True, return_indices=True)
    in_order = np.full(len(wanted), np.nan)
    in_order[rows] = values[found]
    return in_order


def _row(board: Board, rank: int, fields: Sequence[Any]) -> Row:
    is_anonymous = fields[VISIBILITY_AT] != PUBLIC
    is_masked = is_anonymous and not board.visibility.privileged
    names = MASKED if is_masked else Names(*fields[VISIBILITY_AT + 1 : ORIGIN_AT])
    return Row(board, rank, *fields[:VISIBILITY_AT], is_anonymous, names, *fields[ORIGIN_AT:])  # type: ignore[call-arg]
