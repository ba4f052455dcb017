"""The columns and rankings that a phase shows."""

from collections.abc import Mapping, Sequence

from msgspec import structs

from competitions.catalog.models import ScoringSetup, Task
from evaluation.protocol import Metric, Ranking


class Duration(Metric, frozen=True):
    def formatted(self, value: float) -> str:
        """12, and not 1.2e+01."""
        return format(self.rounded(value), ",g")


# Few digits: a program could signal what it saw through its running time.
PROGRAM_SPEED = Duration(
    "seconds_per_1000_images", "Seconds per 1,000 images", decimals=2, significant=True, higher_is_better=False
)


def columns_of(task: Task, setup: ScoringSetup) -> list[Metric]:
    """A program's time comes before the breakdowns' columns, of which there may be many."""
    columns = setup.columns
    # An ingestion program needs no samples, and without them there is no time for each.
    if task.takes_programs and setup.sample_count:
        columns = sorted([*columns, PROGRAM_SPEED], key=lambda column: column.is_breakdown)
    return [
        structs.replace(column, on_leaderboard=task.shown_columns.get(column_choice(column), column.on_leaderboard))
        for column in columns
    ]


def column_choice(column: Metric) -> str:
    """Its key in `Task.shown_columns`. A breakdown's columns depend on the truth, so they are chosen together."""
    return column.key.partition(".")[0] if column.is_breakdown else column.key


def possible_rankings(rankings: Sequence[Ranking], metrics: Sequence[Metric]) -> dict[str, Ranking]:
    """By metric: the protocol's own rankings, and then one for each other metric that can rank."""
    declared = {ranking.metric: ranking for ranking in rankings}
    others = [metric for metric in metrics if metric.can_rank and metric.key not in declared]
    return declared | {metric.key: Ranking(metric.key, metric.full_label) for metric in others}


def rankings_of(task: Task, setup: ScoringSetup) -> list[Ranking]:
    """The organizer's choice, or else the protocol's. A new ranking is left out until every entry is in it."""
    ready = possible_rankings(setup.rankings, [each for each in setup.columns if setup.added_rankings.get(each.key)])
    return [ready[key] for key in task.rankings if key in ready] or setup.rankings


def at_precision(values: Mapping[str, float], columns: Sequence[Metric], *, exact: bool) -> dict[str, float]:
    """Exact digits let people decode labels, so only organizers get them."""
    return {
        column.key: value if exact else column.rounded(value)
        for column in columns
        if (value := values.get(column.key)) is not None
    }
