"""A ranking across tasks, worked out from the leaderboards as the reader sees them: no hidden entry or digit counts."""

from dataclasses import dataclass
from decimal import Decimal
from operator import attrgetter
from statistics import mean

from msgspec import Struct

from competitions.catalog.columns import rankings_of
from competitions.catalog.models import BoardRows, CountedBoard, Mean, MissingTask, OverallRanking, Subset
from competitions.leaderboards.boards import BEST_FIRST, Board
from competitions.leaderboards.caching import cached
from competitions.leaderboards.divisions import division_or_404
from competitions.leaderboards.rows import MASKED, PUBLIC
from competitions.participants.access import Viewer, board_visibility
from evaluation.protocol import Metric

MEAN_RANK = Metric("mean_rank", "Mean rank", decimals=2, higher_is_better=False)
HIDDEN = "It appears once each of the leaderboards that it counts is public, and has the ranking that it goes by."
MISSING_RULES: dict[tuple[str, str], str] = {
    (Mean.RANK, MissingTask.WORST): "A missing task counts as one rank below the last in that task.",
    (Mean.SCORE, MissingTask.WORST): "A missing task counts as the worst score in that task.",
    (Mean.SCORE, MissingTask.ZERO): "A missing task counts as a score of 0.",
}
FIELDS = ("method", "team", "method__visibility", "team__is_baseline", "method__name", "team__name", "origin")


class Cell(Struct, gc=False):
    """A row's best entry in one task. Without `submission` the task is missing, and this is what it counts as."""

    rank: int | None = None
    score: float | None = None
    text: str = ""
    submission: int | None = None
    method: str | None = None
    origin: str | None = None


class OverallRow(Struct):
    """`method` is None in a team's row, whose entries may be of several methods."""

    team: str
    method: str | None
    anonymous: bool
    baseline: bool
    cells: list[Cell]
    rank: int | None = None
    mean: float | None = None
    mean_text: str = ""

    @property
    def name(self) -> str:
        return self.method or self.team


@dataclass(frozen=True)
class OverallTable:
    ranking: OverallRanking
    boards: list[Board]
    # Best first, and then those with no rank. Empty if there is a problem.
    rows: list[OverallRow]
    # Why there is no table.
    problem: str = ""

    @property
    def rule(self) -> str:
        ranking = self.ranking
        averaged = "ranks among these rows" if ranking.mean == Mean.RANK else "scores"
        missing = MISSING_RULES.get((ranking.mean, ranking.missing), "A row that misses a task gets no rank.")
        return (
            f"Each {ranking.rows}'s best entry in each task counts, and rows go by the mean of their {averaged}. "
            f"{missing} Equal means share a rank. A task counts once it has an entry."
        )


def overall_table(viewer: Viewer, ranking: OverallRanking) -> OverallTable | None:
    """None while the viewer may not see it."""
    table = requested_table(viewer, ranking)
    return None if table.problem else table


def requested_table(viewer: Viewer, ranking: OverallRanking, *, subset: str = "", division: str = "") -> OverallTable:
    """`subset` applies to the tasks that have a split. Raises Http404 for an unknown division."""
    related = ranking.boards.select_related("phase__task__competition", "phase__setup", "phase__continues__setup")
    found = [_board(viewer, counted, subset) for counted in related]
    boards = [board for board in found if board]
    if not boards or len(boards) < len(found):
        return OverallTable(ranking, [], [], HIDDEN)
    if reason := ranking.why_unfit([board.metric for board in boards]):
        return OverallTable(ranking, [], [], reason)
    if division:
        chosen = division_or_404(boards[0].fact_fields, division)
        boards = [board.within(chosen) for board in boards]
    key = "overall", ranking.pk, [(board.visibility, board.division) for board in boards]
    return OverallTable(ranking, boards, cached(viewer.competition, key, lambda: _ranked_rows(ranking, boards)))


def _board(viewer: Viewer, counted: CountedBoard, subset: str) -> Board | None:
    phase, setup = counted.phase, counted.phase.active_setup
    visibility = board_visibility(viewer, phase, subset=Subset(subset) if subset and phase.has_split else None)
    if not (visibility and setup):
        return None
    offered = (ranking for ranking in rankings_of(phase.task, setup) if counted.metric in ("", ranking.metric))
    return next((Board(phase, setup, visibility, ranking) for ranking in offered), None)


def _ranked_rows(ranking: OverallRanking, boards: list[Board]) -> list[OverallRow]:
    rows = _best_entries(ranking, boards)
    begun = [task for task in range(len(boards)) if any(row.cells[task].submission for row in rows)]
    for task in begun:
        _fill_missing(ranking, boards[task].metric, [row.cells[task] for row in rows])
    finest = max((board.metric for board in boards), key=attrgetter("significant", "decimals"))
    metric, counted = (MEAN_RANK, attrgetter("rank")) if ranking.mean == Mean.RANK else (finest, attrgetter("score"))
    for row in rows:
        values = [counted(row.cells[task]) for task in begun]
        if None not in values:
            # In binary, 0.1 + 0.2 and 0.15 + 0.15 differ, which could break a tie.
            row.mean = metric.rounded(float(mean(Decimal(str(value)) for value in values)))
            row.mean_text = metric.formatted(row.mean)
    ranked = [row for row in rows if row.mean is not None]
    ranked.sort(key=attrgetter("mean"), reverse=metric.higher_is_better)
    first_places: dict[float | None, int] = {}
    for place, row in enumerate(ranked, 1):
        row.rank = first_places.setdefault(row.mean, place)
    return ranked + [row for row in rows if row.mean is None]


def _best_entries(ranking: OverallRanking, boards: list[Board]) -> list[OverallRow]:
    """Each baseline has a row, and so has each anonymous method.

    If that shared a row with another method of its team, naming the one would unmask the other.
    """
    rows: dict[tuple[bool, int], OverallRow] = {}
    fields = [f"submission__{name}" for name in FIELDS]
    for task, board in enumerate(boards):
        metric, entered = board.metric, 0
        first_places: dict[float, int] = {}
        scores = board.ranked_scores().order_by(*BEST_FIRST).values_list("sort_key", "submission", *fields)
        for sort_key, submission, method_id, team_id, visibility, is_baseline, method, team, origin in scores:
            is_anonymous = visibility != PUBLIC
            if is_anonymous and not board.visibility.privileged:
                method, team = MASKED.method, MASKED.team
            stands_alone = is_anonymous or is_baseline or ranking.rows == BoardRows.METHOD
            owner = stands_alone, method_id if stands_alone else team_id
            if owner not in rows:
                is_marked = is_baseline and team != MASKED.team
                cells = [Cell() for _ in boards]
                rows[owner] = OverallRow(team, method if stands_alone else None, is_anonymous, is_marked, cells)
            if not rows[owner].cells[task].submission:
                entered += 1
                score = metric.rounded(-sort_key if metric.higher_is_better else sort_key)
                rank = first_places.setdefault(sort_key, entered)
                rows[owner].cells[task] = Cell(rank, score, metric.formatted(score), submission, method, origin)
    return list(rows.values())


def _fill_missing(ranking: OverallRanking, metric: Metric, cells: list[Cell]) -> None:
    if ranking.missing == MissingTask.UNRANKED:
        return
    scores = [cell.score for cell in cells if cell.score is not None]
    worst = min(scores) if metric.higher_is_better else max(scores)
    for cell in (cell for cell in cells if not cell.submission):
        if ranking.mean == Mean.RANK:
            cell.rank = len(scores) + 1
        else:
            cell.score = worst if ranking.missing == MissingTask.WORST else 0.0
            cell.text = metric.formatted(cell.score)
