"""A ranking across tasks, worked out from the leaderboards as the reader sees them: no hidden entry or digit counts."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from math import isnan
from operator import attrgetter

from msgspec import Struct

from competitions.catalog.columns import rankings_of
from competitions.catalog.models import CountedBoard, Mean, MissingTask, OverallRanking, Subset
from competitions.catalog.sql import id_list
from competitions.leaderboards.boards import Board
from competitions.leaderboards.caching import cached_latest
from competitions.leaderboards.divisions import division_or_404
from competitions.leaderboards.overall_standings import OverallStandings, mean_metric, overall_standings
from competitions.leaderboards.rows import MASKED, PUBLIC
from competitions.participants.access import Viewer, board_visibility
from competitions.submissions.models import Submission
from evaluation.protocol import Metric

HIDDEN = "It appears once each of the leaderboards that it counts is public, and has the ranking that it goes by."
MISSING_RULES: dict[tuple[str, str], str] = {
    (Mean.RANK, MissingTask.WORST): "A missing task counts as one rank below the last in that task.",
    (Mean.SCORE, MissingTask.WORST): "A missing task counts as the worst score in that task.",
    (Mean.SCORE, MissingTask.ZERO): "A missing task counts as a score of 0.",
}
FIELDS = ("pk", "method__name", "team__name", "method__visibility", "team__is_baseline", "origin")
ROWS_PER_READ = 1000
CELL_COLUMNS = ("rank", "score", "submission", "method", "origin")


class Cell(Struct, gc=False):
    """A row's best entry in one task. Without `submission` the task is missing, and this is what it counts as."""

    rank: int | None
    score: float | None
    text: str
    submission: int | None = None
    method: str | None = None
    origin: str | None = None


class OverallRow(Struct, gc=False):
    """`method` is None in a team's row, whose entries may be of several methods."""

    team: str
    method: str | None
    anonymous: bool
    baseline: bool
    cells: tuple[Cell, ...]
    rank: int | None
    mean: float | None
    mean_text: str

    @property
    def name(self) -> str:
        return self.method or self.team


@dataclass(frozen=True)
class OverallRows:
    """Like a query set, it reads the names of only those rows that are asked for."""

    standings: OverallStandings
    boards: list[Board]
    mean: Metric

    def __len__(self) -> int:
        return len(self.standings.ranks)

    def __iter__(self) -> Iterator[OverallRow]:
        for start in range(0, len(self), ROWS_PER_READ):
            yield from self[start : start + ROWS_PER_READ]

    def __getitem__(self, part: slice) -> list[OverallRow]:
        wanted = id_list(self.standings.submissions[part].ravel().tolist())
        entries = {entry[0]: entry[1:] for entry in Submission.objects.filter(pk__in=wanted).values_list(*FIELDS)}
        columns = (values[part].tolist() for values in vars(self.standings).values())
        rows = []
        for rank, mean, is_one_method, submissions, ranks, scores in zip(*columns, strict=True):
            cells, names = [], []
            for board, submission, task_rank, score in zip(self.boards, submissions, ranks, scores, strict=True):
                cells.append(cell := Cell(task_rank or None, *_shown(board.metric, score)))
                # An organizer may have removed an entry since it was ranked.
                if submission in entries:
                    method, team, visibility, is_baseline, origin = entries[submission]
                    if visibility != PUBLIC and not board.visibility.privileged:
                        method, team, is_baseline = MASKED.method, MASKED.team, False
                    cell.submission, cell.method, cell.origin = submission, method, origin
                    names.append((team, method if is_one_method else None, visibility != PUBLIC, is_baseline))
            if names:
                rows.append(OverallRow(*names[0], tuple(cells), rank or None, *_shown(self.mean, mean)))
        return rows


def _shown(metric: Metric, value: float) -> tuple[float | None, str]:
    return (None, "") if isnan(value) else (value, metric.formatted(value))


@dataclass(frozen=True)
class OverallTable:
    ranking: OverallRanking
    boards: list[Board]
    # Why there is no table.
    problem: str = ""

    @cached_property
    def rows(self) -> OverallRows | list[OverallRow]:
        """Best first, and then those with no rank."""
        if self.problem:
            return []
        ranking, boards = self.ranking, self.boards
        seen, division = [board.visibility for board in boards], boards[0].division
        view = "overall", ranking.pk, [(each.subset, each.privileged) for each in seen], division and division.slug
        standings = cached_latest(ranking.competition, view, seen, partial(overall_standings, ranking, boards))
        return OverallRows(standings, boards, mean_metric(ranking, boards))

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
