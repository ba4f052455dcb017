"""The plots under a leaderboard."""

from collections.abc import Callable
from itertools import combinations
from typing import NamedTuple

from competitions.leaderboards.boards import FULL_VIEW, Board
from competitions.leaderboards.rows import Row, rows_at
from evaluation.protocol import Metric
from evaluation.reports import charts
from evaluation.reports.charts import Axis, Chart, Estimate, Point, Series

INTERVAL_ROWS = 12
SCATTER_ROWS = 100


class Plot(NamedTuple):
    title: str
    draw: Callable[[str], Chart]


def plots_of(board: Board) -> dict[str, Plot]:
    """By the name that their URLs use."""
    plots = {"intervals": Plot("Leading scores and their intervals", lambda title: _intervals(title, board))}
    if pair := contrast(board):
        upward, across = pair
        heading = f"{upward.full_label} against {across.full_label}"
        plots["contrast"] = Plot(heading, lambda title: _scatter(title, board, upward, across))
    return plots | {"history": Plot("Best score over time", lambda title: _history(title, board))}


def plot_file(board: Board, plot: Plot, *, dark: bool) -> bytes:
    footnote = f"{FULL_VIEW}. † Anonymous to others." if board.visibility.privileged else ""
    division = f"{board.division.label}. " if board.division else ""
    return plot.draw(plot.title).as_file(dark=dark, footnote=(division + footnote).strip())


def contrast(board: Board) -> tuple[Metric, Metric] | None:
    """The last ranking's column and its namesake in a later group (OOV and IV), or else the first two rankings'.

    Where an entry may send only some parts, they are the first two that one of the leading entries has both of.
    """
    columns = {column.key: column for column in board.all_columns}
    ranked = [columns[ranking.metric] for ranking in board.rankings]
    later = board.all_columns[board.all_columns.index(ranked[-1]) + 1 :]
    namesakes = (column for column in later if column.on_leaderboard and column.label == ranked[-1].label)
    if namesake := next(namesakes, None):
        return ranked[-1], namesake
    rows = rows_at(board, board.top(INTERVAL_ROWS)) if len(ranked) > 1 else []
    pairs = (pair for pair in combinations(ranked, 2) if any(len(row.metrics(pair)) == 2 for row in rows))
    return next(pairs, None)


def _intervals(title: str, board: Board) -> Chart:
    rows = rows_at(board, board.top(INTERVAL_ROWS))
    estimates = [Estimate(_name(row), row.score, row.interval, _note(row)) for row in rows]
    return charts.intervals(title, estimates, x=Axis(board.metric.full_label))


def _scatter(title: str, board: Board, upward: Metric, across: Metric) -> Chart:
    points = []
    for row in rows_at(board, board.top(SCATTER_ROWS)):
        x, y = row.value(across), row.value(upward)
        if x is not None and y is not None:
            points.append(Point(x, y, _name(row)))
    x_axis, y_axis = Axis(across.full_label), Axis(upward.full_label)
    return charts.scatter(title, [Series("Methods", points)], x=x_axis, y=y_axis, diagonal=across.label == upward.label)


def _history(title: str, board: Board) -> Chart:
    scores = board.ranked_scores()
    by_time = list(scores.order_by("submission__received_at", "submission_id").values_list("pk", "sort_key"))
    records, best = [], float("inf")
    for score_id, sort_key in by_time:
        if sort_key < best:
            records.append((score_id, 1))
            best = sort_key
    rows = rows_at(board, records)
    points = [Point(row.received_at.timestamp(), row.score, _name(row), _note(row)) for row in rows]
    if points:
        # The last record has stood at least until the latest entry.
        for latest in scores.filter(pk=by_time[-1][0]).values_list("submission__received_at", flat=True):
            points.append(Point(latest.timestamp(), points[-1].y))
    label = board.metric.full_label + (", with reported scores" if any(row.is_reported for row in rows) else "")
    x_axis, y_axis = Axis("Submitted (UTC)", is_time=True), Axis(label)
    return charts.lines(title, [Series("Best score", points)], x=x_axis, y=y_axis, steps=True)


def _name(row: Row) -> str:
    name = f"Reported: {row.names.method}" if row.is_reported else row.names.method
    return f"† {name}" if row.is_unmasked else name


def _note(row: Row) -> str:
    return f"{_name(row)}: {row.score_text}"
