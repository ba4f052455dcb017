"""A ranking across tasks, worked out from the leaderboards as the reader sees them: no hidden entry or digit counts."""

from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from operator import attrgetter
from typing import IO

from msgspec import Struct, msgpack, structs

from competitions.catalog.columns import rankings_of
from competitions.catalog.models import BoardRows, CountedBoard, Mean, MissingTask, OverallRanking, Subset
from competitions.leaderboards.boards import BEST_FIRST, Board
from competitions.leaderboards.caching import cached_download
from competitions.leaderboards.divisions import division_or_404
from competitions.leaderboards.rows import MASKED, PUBLIC
from competitions.participants.access import Viewer, board_visibility
from competitions.submissions.finals import unnamed_at_deadline
from evaluation.protocol import Metric

MEAN_RANK = Metric("mean_rank", "Mean rank", decimals=2, higher_is_better=False)
HIDDEN = "It appears once each of the leaderboards that it counts is public, and has the ranking that it goes by."
MISSING_RULES: dict[tuple[str, str], str] = {
    (Mean.RANK, MissingTask.WORST): "A missing task counts as one rank below the last in that task.",
    (Mean.SCORE, MissingTask.WORST): "A missing task counts as the worst score in that task.",
    (Mean.SCORE, MissingTask.ZERO): "A missing task counts as a score of 0.",
}
FIELDS = ("method", "team", "method__visibility", "team__is_baseline", "method__name", "team__name", "origin")
CELL_COLUMNS = ("rank", "score", "submission", "method", "origin")


class Cell(Struct, gc=False, array_like=True):
    """A row's best entry in one task. Without `submission` the task is missing, and this is what it counts as."""

    rank: int | None = None
    score: float | None = None
    text: str = ""
    submission: int | None = None
    method: str | None = None
    origin: str | None = None


class OverallRow(Struct, gc=False, array_like=True):
    """`method` is None in a team's row, whose entries may be of several methods."""

    team: str
    method: str | None
    anonymous: bool
    baseline: bool
    cells: tuple[Cell, ...]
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
    # Why there is no table.
    problem: str = ""

    @cached_property
    def rows(self) -> list[OverallRow]:
        """Best first, and then those with no rank. Cached on disk, since each revision's can take megabytes."""
        if self.problem:
            return []

        def write(file: IO[bytes]) -> None:
            file.write(msgpack.encode(_ranked_rows(self.ranking, self.boards)))

        seen, division = [board.visibility for board in self.boards], self.boards[0].division
        view = "overall", self.ranking.pk, [(each.subset, each.privileged) for each in seen], division and division.slug
        with cached_download(self.ranking.competition, view, seen, write) as file:
            return msgpack.decode(file.read(), type=list[OverallRow])

    @property
    def csv_header(self) -> list[str]:
        by_task = [f"{board.phase.task.slug}.{column}" for board in self.boards for column in CELL_COLUMNS]
        return ["rank", "team", "method", f"mean_{self.ranking.mean}", *by_task, "anonymous", "baseline"]

    def csv_rows(self) -> Iterator[list[object]]:
        values_of = attrgetter(*CELL_COLUMNS)
        for row in self.rows:
            by_task = [value for cell in row.cells for value in values_of(cell)]
            yield [row.rank, row.team, row.method, row.mean, *by_task, row.anonymous, row.baseline]

    @property
    def rule(self) -> str:
        ranking = self.ranking
        averaged = "ranks among these rows" if ranking.mean == Mean.RANK else "scores"
        missing = MISSING_RULES.get((ranking.mean, ranking.missing), "A row that misses a task gets no rank.")
        return (
            f"Each {ranking.rows}'s best entry in each task counts, and rows go by the mean of their {averaged}. "
            f"{missing} Equal means share a rank. A task counts once it has an entry."
        )


def overall_table(viewer: Viewer, ranking: OverallRanking, *, subset: str = "", division: str = "") -> OverallTable:
    """`subset` applies to the tasks that have a split. Raises Http404 for an unknown division."""
    related = ranking.boards.select_related("phase__task__competition", "phase__setup", "phase__continues__setup")
    found = [_board(viewer, counted, subset) for counted in related]
    boards = [board for board in found if board]
    if not boards or len(boards) < len(found):
        return OverallTable(ranking, [], HIDDEN)
    if reason := ranking.why_unfit([board.metric for board in boards]):
        return OverallTable(ranking, [], reason)
    if division:
        chosen = division_or_404(boards[0].fact_fields, division)
        boards = [board.within(chosen) for board in boards]
    return OverallTable(ranking, boards)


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
    metric = MEAN_RANK if ranking.mean == Mean.RANK else _mean_score(boards)
    counted = attrgetter("rank" if ranking.mean == Mean.RANK else "score")
    for row in rows:
        values = [counted(row.cells[task]) for task in begun]
        if None not in values:
            # In binary, 0.1 + 0.2 and 0.15 + 0.15 differ, which could break a tie.
            row.mean = metric.rounded(float(sum(map(Decimal, map(str, values))) / len(values)))
            row.mean_text = metric.formatted(row.mean)
    ranked = [row for row in rows if row.mean is not None]
    ranked.sort(key=attrgetter("mean"), reverse=metric.higher_is_better)
    first_places: dict[float | None, int] = {}
    for place, row in enumerate(ranked, 1):
        row.rank = first_places.setdefault(row.mean, place)
    return ranked + [row for row in rows if row.mean is None]


def _mean_score(boards: list[Board]) -> Metric:
    """It has more digits than the scores. With none more, means of 1.5, 2 and 2.5 errors would share a rank."""
    finest = max((board.metric for board in boards), key=attrgetter("significant", "decimals"))
    return structs.replace(finest, decimals=finest.decimals + len(str(len(boards) - 1)))


def _best_entries(ranking: OverallRanking, boards: list[Board]) -> list[OverallRow]:
    """Each baseline has a row, and so has each anonymous method.

    If that shared a row with another method of its team, naming the one would unmask the other. It keeps its row
    if it is named after the last deadline, or a team could choose its rank once it knows the scores.
    """
    last = ranking.closed_last()
    kept_apart = unnamed_at_deadline(last) if last else set()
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
            stands_alone = is_anonymous or is_baseline or method_id in kept_apart or ranking.rows == BoardRows.METHOD
            owner = stands_alone, method_id if stands_alone else team_id
            if owner not in rows:
                is_marked = is_baseline and team != MASKED.team
                cells = tuple(Cell() for _ in boards)
                rows[owner] = OverallRow(team, method if stands_alone else None, is_anonymous, is_marked, cells)
            cell = rows[owner].cells[task]
            if not cell.submission:
                entered += 1
                cell.rank = first_places.setdefault(sort_key, entered)
                cell.score = metric.rounded(-sort_key if metric.higher_is_better else sort_key)
                cell.text = metric.formatted(cell.score)
                cell.submission, cell.method, cell.origin = submission, method, origin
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
