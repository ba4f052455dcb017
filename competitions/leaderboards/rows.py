"""A board's rows. Names are masked as a row is made, so nothing later (search, order, export) can give one away."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

import msgspec
from django.db.models import QuerySet, TextField
from django.db.models.functions import Cast, Left

from competitions.catalog.columns import at_precision
from competitions.leaderboards.boards import Board
from competitions.leaderboards.models import Score
from competitions.submissions.models import Visibility
from evaluation.protocol import Metric

SUMMARY_LENGTH = 300
FIELDS = (
    "pk",
    "submission_id",
    "submission__team_id",
    "submission__phase_id",
    # As text, which is parsed only for the rows that are shown, and much faster than by the database layer.
    Cast("evaluation__metrics", TextField()),
    "low",
    "high",
    "submission__received_at",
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
VISIBILITY_AT = FIELDS.index("submission__method__visibility")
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


MASKED = Names("Anonymous method", "Anonymous")


class Row(msgspec.Struct, gc=False):
    """`team_id` and the exact values are never shown: `metrics` and `interval` give what the sight allows."""

    board: Board
    rank: int
    score_id: int
    submission_id: int
    team_id: int
    phase_id: int
    exact_metrics: str
    exact_low: float | None
    exact_high: float | None
    received_at: datetime
    is_anonymous: bool
    names: Names

    @property
    def is_original(self) -> bool:
        """Whether a post-competition board has this entry from the competition itself."""
        return self.phase_id != self.board.phase.pk

    def metrics(self, columns: Sequence[Metric]) -> dict[str, float]:
        return at_precision(self._exact_values(), columns, exact=self.board.sight.privileged)

    def cells(self) -> list[str]:
        """The text of each of the board's columns, which is empty where the entry has no value."""
        values = self._exact_values()
        return [column.formatted(values[column.key]) if column.key in values else "" for column in self.board.columns]

    @property
    def score(self) -> float:
        return self.metrics([self.board.metric])[self.board.metric.key]

    def value(self, column: Metric) -> float | None:
        return self.metrics([column]).get(column.key)

    @property
    def interval(self) -> tuple[float, float] | None:
        if self.exact_low is None or self.exact_high is None:
            return None
        if self.board.sight.privileged:
            return self.exact_low, self.exact_high
        return self.board.metric.rounded(self.exact_low), self.board.metric.rounded(self.exact_high)

    def _exact_values(self) -> dict[str, float]:
        return METRICS.decode(self.exact_metrics)[self.board.sight.subset]


def all_rows(board: Board) -> list[Row]:
    # Apart, since the database is slow to carry wide rows through its sorting.
    return _rows(board, board.places, board.table)


def rows_at(board: Board, places: Sequence[tuple[int, int]]) -> list[Row]:
    """The rows of some of the pairs from `Board.top`."""
    return _rows(board, places, Score.objects.filter(pk__in=[score_id for score_id, _ in places]))


def _rows(board: Board, places: Sequence[tuple[int, int]], scores: QuerySet[Score]) -> list[Row]:
    fields = {found[0]: found for found in scores.values_list(*FIELDS)}
    return [_row(board, rank, fields[score_id]) for score_id, rank in places]


def _row(board: Board, rank: int, fields: Sequence[Any]) -> Row:
    visibility, *names = fields[VISIBILITY_AT:]
    is_anonymous = visibility != Visibility.PUBLIC
    shown = MASKED if is_anonymous and not board.sight.privileged else Names(*names)
    return Row(board, rank, *fields[:VISIBILITY_AT], is_anonymous, shown)  # type: ignore[call-arg]
