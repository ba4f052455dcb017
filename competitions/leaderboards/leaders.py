"""Who leads the public boards of many competitions, and how many teams each has."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.db.models import Count, QuerySet, Subquery, Value
from django.utils import timezone

from competitions.catalog.columns import rankings_of
from competitions.catalog.models import BoardRows, Competition, Phase, Subset
from competitions.leaderboards.boards import BEST_FIRST, Board
from competitions.leaderboards.caching import cached_each
from competitions.leaderboards.rows import MASKED, Names
from competitions.participants.access import public_visibility
from competitions.participants.models import Team, TeamStatus
from competitions.participants.schedule import Schedule
from competitions.submissions.models import Visibility

# SQLite joins at most 500 queries into one.
BOARDS_A_QUERY = 200
FIELDS = (
    *BEST_FIRST,
    *("submission__method", "submission__method__visibility", "submission__method__name"),
    *("submission__team", "submission__team__name"),
)


@dataclass(frozen=True)
class Leader:
    names: Names
    score: str
    metric: str
    is_tied: bool


@dataclass(frozen=True)
class Lead:
    phase: Phase
    leader: Leader
    # What keeps it from being the last word.
    note: str


def leads_in(schedules: Sequence[Schedule]) -> dict[int, Lead]:
    """By the id of each open phase whose board the public sees, if that has a row. Organizers get the same."""
    boards = {each.competition: list(filter(None, map(_public_board, each.phases))) for each in schedules}

    def find(competitions: set[Competition]) -> dict[Competition, list[Leader | None]]:
        found = _leaders([board for each in competitions for board in boards[each]])
        return {each: [found.get(board.phase.pk) for board in boards[each]] for each in competitions}

    keys = {each: ("leaders", [(board.phase.pk, board.visibility) for board in boards[each]]) for each in boards}
    return {
        board.phase.pk: Lead(board.phase, leader, _note(board))
        for competition, leaders in cached_each(keys, find).items()
        for board, leader in zip(boards[competition], leaders, strict=True)
        if leader
    }


def team_counts(schedules: Sequence[Schedule]) -> dict[int, int]:
    """By competition id. Baselines, imported names and organizers' teams do not take part."""
    teams = Team.objects.filter(
        competition__in=[schedule.competition.pk for schedule in schedules],
        status=TeamStatus.APPROVED,
        disqualification="",
        is_baseline=False,
        is_imported=False,
        has_organizer=False,
    )
    return dict(teams.values_list("competition").annotate(Count("pk")))


def _public_board(phase: Phase) -> Board | None:
    visibility, setup = public_visibility(phase), phase.active_setup
    rankings = rankings_of(phase.task, setup) if setup and phase.is_open else []
    return Board(phase, setup, visibility, rankings[0]) if setup and visibility and rankings else None


def _note(board: Board) -> str:
    frozen_at = board.visibility.frozen_at
    is_part = board.phase.has_split and board.visibility.subset == Subset.PUBLIC
    notes = {"public split": is_part, "frozen": frozen_at and frozen_at <= timezone.now()}
    return ", ".join(note for note, holds in notes.items() if holds)


def _leaders(boards: list[Board]) -> dict[int, Leader]:
    rows = defaultdict(list)
    for start in range(0, len(boards), BOARDS_A_QUERY):
        first, *others = map(_best_scores, boards[start : start + BOARDS_A_QUERY])
        for row in first.union(*others, all=True):
            rows[row["board"]].append(row)
    return {board.phase.pk: _leader(board, rows[board.phase.pk]) for board in boards if rows[board.phase.pk]}


def _best_scores(board: Board) -> QuerySet[Any, dict[str, Any]]:
    scores = board.ranked_scores()
    best = Subquery(scores.order_by("sort_key").values("sort_key")[:1])
    rows: QuerySet[Any, Any] = scores.filter(sort_key=best).values(*FIELDS, board=Value(board.phase.pk))
    return rows


def _leader(board: Board, rows: list[dict[str, Any]]) -> Leader:
    first = min(rows, key=lambda row: [row[name] for name in BEST_FIRST])
    is_named = first["submission__method__visibility"] == Visibility.PUBLIC
    names = Names(first["submission__method__name"], first["submission__team__name"]) if is_named else MASKED
    # As on the board, where a team's anonymous methods have a row of their own.
    by_team = board.phase.task.board_rows == BoardRows.TEAM
    owner = ("submission__team", "submission__method__visibility") if by_team else ("submission__method",)
    is_tied = any(row[name] != first[name] for row in rows for name in owner)
    score = 0 - first["sort_key"] if board.metric.higher_is_better else first["sort_key"]
    return Leader(names, board.metric.formatted(score), board.ranking.label, is_tied)
