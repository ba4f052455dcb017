"""A bundle's leaderboards, as the options of one task."""

from collections.abc import Sequence

from competitions.organizing.bundles.codabench.schema import YAML_NAME, Column, Leaderboard, items
from evaluation.findings import first_few, refuse

MOST_DECIMALS = 9


def is_hidden(boards: Sequence[Leaderboard]) -> bool:
    return boards[0].hidden or all(column.hidden for column in boards[0].columns)


def columns_option(boards: Sequence[Leaderboard], notes: list[str]) -> list[str]:
    """The ranked one first. Hidden ones are left out: they often hold a private score, and teams see every column."""
    if not (boards and boards[0].columns):
        refuse(YAML_NAME, "leaderboards", "has no column that a scorer reports")
    shown: dict[str, Column] = {}
    for board in boards:
        for column in sorted(board.columns, key=lambda column: (column.index != board.primary_index, column.index)):
            if is_hidden(boards) or not (board.hidden or column.hidden):
                shown.setdefault(column.key, column)
    if hidden := [column.key for board in boards for column in board.columns if column.key not in shown]:
        notes.append(f"Hidden columns are left out ({first_few(hidden)}). To show one later, add it to the task.")
    if len(boards) > 1:
        notes.append("There is one leaderboard for a task. It has the columns of all, and is ranked as the first.")
    return list(map(_column, shown.values()))


def computed_option(boards: Sequence[Leaderboard]) -> list[str]:
    """In the bundle's order, since one may follow from another."""
    formulas = []
    for board in boards:
        for column in sorted(board.columns, key=lambda column: column.index):
            keys = [each.key for each in board.columns if str(each.index) in items(column.computation_indexes)]
            if column.computation and keys:
                formulas.append(":".join([column.key, column.computation, *keys]))
    return formulas


def _column(column: Column) -> str:
    label = " ".join((column.title or column.key).replace(":", " ").split())
    direction = "lower" if column.sorting == "asc" else "higher"
    return f"{column.key}:{label}:{direction}:{min(column.precision, MOST_DECIMALS)}"
