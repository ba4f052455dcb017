"""The columns and rankings that a phase shows."""

from collections.abc import Mapping, Sequence

from competitions.catalog.models import ScoringSetup, Task
from evaluation.protocol import Metric, Ranking

# Few digits: a program could signal what it saw through its running time.
PROGRAM_SPEED = Metric(
    "seconds_per_1000_images", "Seconds per 1,000 images", decimals=2, significant=True, higher_is_better=False
)


def columns_of(task: Task, setup: ScoringSetup) -> list[Metric]:
    return [*setup.columns, PROGRAM_SPEED] if task.takes_programs else setup.columns


def rankings_of(task: Task, setup: ScoringSetup) -> list[Ranking]:
    """The organizer's choice among the protocol's rankings, or else all of them."""
    declared = {ranking.metric: ranking for ranking in setup.rankings}
    return [declared[key] for key in task.rankings if key in declared] or setup.rankings


def at_precision(values: Mapping[str, float], columns: Sequence[Metric], *, exact: bool) -> dict[str, float]:
    """Exact digits let people decode labels, so only organizers get them."""
    present = [column for column in columns if column.key in values]
    return {column.key: values[column.key] if exact else column.rounded(values[column.key]) for column in present}
