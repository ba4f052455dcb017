"""The part of a bundle's plan that says which leaderboards an overall ranking counts."""

from typing import cast

from competitions.catalog.models import OverallRanking, Phase
from competitions.organizing.bundles.manifest import MANIFEST_NAME, OverallEntry
from competitions.organizing.bundles.rows import RowChange, located
from evaluation.findings import refuse


class OverallPlan:
    def __init__(self, change: RowChange, entry: OverallEntry) -> None:
        self.change = change
        self.row = cast(OverallRanking, change.row)
        self.boards = entry.boards
        stored = [] if change.is_new else list(map(str, self.row.boards.all()))
        if stored and sorted(stored) != sorted(entry.boards):
            change.wording["boards"] = [f"boards: {', '.join(stored)} → {', '.join(entry.boards)}"]

    def save(self) -> None:
        """After the tasks, whose phases it names. Raises Refusal."""
        ranked = Phase.objects.filter(task__competition=self.row.competition, is_trial=False).select_related("task")
        phases = {f"{phase.task.slug}/{phase.slug}": phase for phase in ranked}
        metrics = {}
        for name in self.boards:
            parts = name.split("/", 2)
            if not (phase := phases.get("/".join(parts[:2]))):
                refuse(MANIFEST_NAME, f"{self.change.place}.boards", f"has {name}; expected: {', '.join(phases)}")
            metrics[phase] = "".join(parts[2:])
        with located(f"{self.change.place}.boards"):
            self.row.check_boards(metrics)
        self.row.set_boards(metrics)
