"""A report's scores, laid out for a page."""

from dataclasses import dataclass
from itertools import groupby

from competitions.catalog.columns import columns_of, rankings_of
from competitions.catalog.models import Phase
from competitions.submissions.reports import Summary
from evaluation.protocol import Metric


@dataclass(frozen=True)
class Headline:
    label: str
    value: str


@dataclass(frozen=True)
class ScoreTable:
    # Each heading with the number of columns under it. Empty where no column has a heading.
    groups: list[tuple[str, int]]
    columns: list[Metric]
    rows: list[tuple[str, list[str]]]


def headlines(phase: Phase, summary: Summary) -> list[Headline]:
    """The scores that the leaderboard ranks by."""
    setup = phase.active_setup
    if not setup:
        return []
    values = summary.private_metrics or summary.metrics
    split = " (private)" if summary.private_metrics else " (public)" if phase.has_split else ""
    columns = {column.key: column for column in setup.columns}
    return [
        Headline(ranking.label + split, columns[ranking.metric].formatted(values[ranking.metric]))
        for ranking in rankings_of(phase.task, setup)
        if ranking.metric in values
    ]


def score_table(phase: Phase, summary: Summary) -> ScoreTable | None:
    keys = summary.metrics.keys() | summary.private_metrics.keys()
    if not (phase.active_setup and keys):
        return None
    columns = [column for column in columns_of(phase.task, phase.active_setup) if column.key in keys]
    groups = [(group, len(list(members))) for group, members in groupby(column.group for column in columns)]
    subsets = {"Public" if phase.has_split else "All": summary.metrics, "Private": summary.private_metrics}
    rows = [(label, [_cell(column, values) for column in columns]) for label, values in subsets.items() if values]
    return ScoreTable(groups if any(column.group for column in columns) else [], columns, rows)


def _cell(column: Metric, values: dict[str, float]) -> str:
    return column.formatted(values[column.key]) if column.key in values else "–"
