"""A ranking across tasks, and the leaderboards that it counts."""

from collections.abc import Sequence
from operator import attrgetter

from django.core.exceptions import ValidationError
from django.db import models
from django.urls import reverse
from django.utils import timezone

from competitions.catalog.models.competitions import Competition, ShownOnBoards
from competitions.catalog.models.phases import Phase
from competitions.catalog.models.tasks import BoardRows
from evaluation.protocol import Metric


class Mean(models.TextChoices):
    RANK = "rank", "Mean rank"
    SCORE = "score", "Mean score"


class MissingTask(models.TextChoices):
    WORST = "worst", "Counts as the task's worst score, or as one rank below its last"
    ZERO = "zero", "Counts as a score of 0"
    UNRANKED = "unranked", "Leaves the row without a rank"


class OverallRanking(ShownOnBoards):
    competition = models.ForeignKey(Competition, models.CASCADE, related_name="overall_rankings")
    title = models.CharField(max_length=200)
    slug = models.SlugField("short name")
    mean = models.CharField("ranked by", max_length=20, choices=Mean, default=Mean.RANK)
    missing = models.CharField("a missing task", max_length=20, choices=MissingTask, default=MissingTask.WORST)
    rows = models.CharField("each task counts", max_length=20, choices=BoardRows, default=BoardRows.TEAM)
    position = models.PositiveSmallIntegerField(default=0)

    class Meta:
        ordering = ["position", "pk"]
        constraints = [models.UniqueConstraint(fields=["competition", "slug"], name="one_overall_ranking_per_slug")]

    def __str__(self) -> str:
        return self.title

    def get_absolute_url(self) -> str:
        return reverse("overall", args=[self.competition.slug, self.slug])

    def closed_last(self) -> Phase | None:
        """The counted phase whose deadline fixed the rows. None until all of them have closed."""
        phases = [counted.phase for counted in self.boards.select_related("phase__setup")]
        if not all(phase.has_closed_by(timezone.now()) for phase in phases):
            return None
        return max(phases, key=attrgetter("deadline"), default=None)

    def clean(self) -> None:
        if self.missing == MissingTask.ZERO and self.mean == Mean.RANK:
            raise ValidationError({"missing": "A mean of ranks has no score of 0. Choose another rule."})

    def why_unfit(self, metrics: Sequence[Metric]) -> str:
        """Why it cannot rank by these metrics, if so."""
        lower = [metric.full_label for metric in metrics if not metric.higher_is_better]
        if self.mean == Mean.SCORE and 0 < len(lower) < len(metrics):
            return f"Lower is better for {lower[0]}, and higher for another task, so only ranks can be averaged."
        if self.missing == MissingTask.ZERO and lower:
            return f"Lower is better for {lower[0]}, so a score of 0 would reward a missing task."
        return ""

    def check_boards(self, metrics: dict[Phase, str]) -> None:
        """`metrics` are as in `CountedBoard`. Raises ValidationError."""
        if len({phase.task_id for phase in metrics}) != len(metrics) or len(metrics) < 2:
            raise ValidationError("Count at least two tasks, each by one leaderboard.")
        columns = []
        for phase, metric in metrics.items():
            # A phase with no truth has no columns yet.
            if setup := phase.active_setup:
                offered = phase.task.rankings or [ranking.metric for ranking in setup.rankings]
                if metric and metric not in offered:
                    raise ValidationError(f'"{phase}" is not ranked by {metric}; expected: {", ".join(offered)}.')
                columns += [column for column in setup.columns if column.key == (metric or offered[0])]
        if reason := self.why_unfit(columns):
            raise ValidationError(reason)

    def set_boards(self, metrics: dict[Phase, str]) -> None:
        """Needs the competition's lock."""
        self.boards.all().delete()
        CountedBoard.objects.bulk_create(
            CountedBoard(ranking=self, phase=phase, metric=metric) for phase, metric in metrics.items()
        )


class CountedBoard(models.Model):
    ranking = models.ForeignKey(OverallRanking, models.CASCADE, related_name="boards")
    phase = models.ForeignKey(Phase, models.CASCADE, related_name="+")
    metric = models.CharField(max_length=100, blank=True, help_text="A ranking's key. Empty: the task's first.")

    class Meta:
        ordering = ["phase__task__position", "phase__task_id"]

    def __str__(self) -> str:
        """As a bundle names it."""
        return f"{self.phase.task.slug}/{self.phase.slug}/{self.metric}".removesuffix("/")
