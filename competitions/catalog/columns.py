"""The columns and rankings that a phase shows."""

from collections.abc import Mapping, Sequence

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
    if not task.takes_programs:
        return setup.columns
    return sorted([*setup.columns, PROGRAM_SPEED], key=lambda column: "." in column.key)


def rankings_of(task: Task, setup: ScoringSetup) -> list[Ranking]:
    """The organizer's choice among the protocol's rankings, or else all of them."""
    declared = {ranking.metric: ranking for ranking in setup.rankings}
    return [declared[key] for key in task.rankings if key in declared] or setup.rankings


def at_precision(values: Mapping[str, float], columns: Sequence[Metric], *, exact: bool) -> dict[str, float]:
    """Exact digits let people decode labels, so only organizers get them."""
    return {
        column.key: value if exact else column.rounded(value)
        for column in columns
        if (value := values.get(column.key)) is not None
    }
