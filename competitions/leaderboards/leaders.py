"""Who leads the public boards of many competitions, and how many teams each has."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import or_
from typing import Any, TypeVar

from django.db.models import Count, Exists, F, OuterRef, Q, QuerySet, Subquery, Value
from django.utils import timezone

from competitions.catalog.columns import rankings_of
from competitions.catalog.models import BoardRows, Competition, Phase, Subset
from competitions.leaderboards.boards import BEST_FIRST, Board
from competitions.leaderboards.caching import cached_each
from competitions.leaderboards.models import Score
from competitions.leaderboards.rows import MASKED, Names
from competitions.participants.access import BoardVisibility, listed_entries, public_visibility
from competitions.participants.models import Membership, Team, TeamStatus
from competitions.participants.schedule import Schedule
from competitions.submissions.models import Origin, Submission, Visibility

ItemT = TypeVar("ItemT")
# SQLite joins at most 500 queries into one, and nests conditions 1,000 deep.
BOARDS_A_QUERY = 200
FIELDS = (
    *BEST_FIRST,
    *("submission__method", "submission__method__visibility", "submission__method__name"),
    *("submission__team", "submission__team__name", "submission__team__is_baseline", "submission__origin"),
)


@dataclass(frozen=True)
class Leader:
    names: Names
    score: str
    metric: str
    is_tied: bool
    is_reported: bool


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
        board.phase.pk: Lead(board.phase, leader, _note(board, leader))
        for competition, leaders in cached_each(keys, find).items()
        for board, leader in zip(boards[competition], leaders, strict=True)
        if leader
    }


def team_counts(schedules: Sequence[Schedule]) -> dict[int, int]:
    """By competition id. Baselines, imported names, organizers' teams and those left with no entry do not take part."""
    has_members = Exists(Membership.objects.filter(team=OuterRef("pk"), left_at=None))
    teams = Team.objects.filter(
        has_members | Exists(Submission.objects.binding().filter(team=OuterRef("pk"))),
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


def _note(board: Board, leader: Leader) -> str:
    frozen_at = board.visibility.frozen_at
    is_part = board.phase.has_split and board.visibility.subset == Subset.PUBLIC
    is_frozen = frozen_at and frozen_at <= timezone.now()
    notes = {"public split": is_part, "frozen": is_frozen, "reported, not checked here": leader.is_reported}
    return ", ".join(note for note, holds in notes.items() if holds)


def _leaders(boards: list[Board]) -> dict[int, Leader]:
    """Building a query costs more than running it, so boards that differ only in their phase share one."""
    alike, queries = defaultdict(list), []
    for board in boards:
        if board.visibility.subset == Subset.PUBLIC and not board.phase.continues_id:
            alike[board.visibility, board.ranking.metric].append(board.phase.pk)
        else:
            queries.append(_best_scores(board))
    for (visibility, ranking), phases in alike.items():
        queries += _best_public_scores(phases, visibility, ranking)
    rows = defaultdict(list)
    for first, *others in _batches(queries):
        for row in first.union(*others, all=True):
            rows[row["board"]].append(row)
    return {board.phase.pk: _leader(board, rows[board.phase.pk]) for board in boards if rows[board.phase.pk]}


def _best_scores(board: Board) -> QuerySet[Any, Any]:
    scores = board.ranked_scores()
    rows: QuerySet[Any, Any] = scores.filter(sort_key=_least_key(scores)).values(*FIELDS, board=Value(board.phase.pk))
    return rows


def _best_public_scores(phases: list[int], visibility: BoardVisibility, ranking: str) -> Iterator[QuerySet[Any, Any]]:
    """As `_best_scores`, for the public split of phases that continue no other."""
    is_listed = listed_entries(visibility, through="submission__")
    scores = Score.objects.filter(is_listed, subset=Subset.PUBLIC, ranking=ranking)
    best = _least_key(scores.filter(setup=OuterRef("setup"), submission__phase=OuterRef("pk")))
    found = Phase.objects.filter(pk__in=phases).values_list("pk", "setup", best)
    tops = [Q(submission__phase=phase, setup=setup, sort_key=key) for phase, setup, key in found if key is not None]
    for batch in _batches(tops):
        yield scores.filter(reduce(or_, batch)).values(*FIELDS, board=F("submission__phase"))


def _least_key(scores: QuerySet[Score]) -> Subquery:
    return Subquery(scores.order_by("sort_key").values("sort_key")[:1])


def _batches(items: list[ItemT]) -> list[list[ItemT]]:
    return [items[start : start + BOARDS_A_QUERY] for start in range(0, len(items), BOARDS_A_QUERY)]


def _leader(board: Board, rows: list[dict[str, Any]]) -> Leader:
    first = min(rows, key=lambda row: [row[name] for name in BEST_FIRST])
    is_named = first["submission__method__visibility"] == Visibility.PUBLIC
    names = Names(first["submission__method__name"], first["submission__team__name"]) if is_named else MASKED
    # As on the board, where each baseline has a row of its own, and so have a team's anonymous methods.
    by_team = board.phase.task.board_rows == BoardRows.TEAM and not first["submission__team__is_baseline"]
    owner = ("submission__team", "submission__method__visibility") if by_team else ("submission__method",)
    is_tied = any(row[name] != first[name] for row in rows for name in owner)
    score = 0 - first["sort_key"] if board.metric.higher_is_better else first["sort_key"]
    is_reported = first["submission__origin"] == Origin.REPORTED
    return Leader(names, board.metric.formatted(score), board.ranking.label, is_tied, is_reported)
