from django.core.exceptions import ValidationError
from django.db import models

from competitions.catalog.models.competitions import Competition, ShownOnBoards


class FactKind(models.TextChoices):
    TEXT = "text", "Text"
    CHOICE = "choice", "One of several choices"
    YES_NO = "yes_no", "Yes or no"
    NUMBER = "number", "Number"


class FactField(ShownOnBoards):
    """A question of the competition's fact sheet. An entry's answers are in `Submission.facts`, by key."""

    competition = models.ForeignKey(Competition, models.CASCADE, related_name="fact_fields")
    label = models.CharField(max_length=200)
    key = models.SlugField(help_text="Its name in the API, on the command line and in exports.")
    kind = models.CharField(max_length=20, choices=FactKind, default=FactKind.TEXT)
    choices = models.JSONField(default=list, blank=True)
    help_text = models.CharField(max_length=300, blank=True)
    required = models.BooleanField(default=False)
    on_leaderboard = models.BooleanField("show as a column of the leaderboards", default=False)
    position = models.PositiveSmallIntegerField(default=0)

    class Meta:
        ordering = ["position", "pk"]
        verbose_name = "fact sheet field"
        constraints = [models.UniqueConstraint(fields=["competition", "key"], name="one_fact_per_key")]

    def __str__(self) -> str:
        return self.label

    def settled_fields(self) -> dict[str, str]:
        """The settings that can no longer change, each with the reason."""
        if self.pk and self.competition.teams.filter(submissions__facts__has_key=self.key).exists():
            return dict.fromkeys(["key", "kind"], "Entries have answered it, so this is settled.")
        return {}

    def clean(self) -> None:
        if (self.kind == FactKind.CHOICE) != bool(self.choices):
            raise ValidationError({"choices": "A field of several choices needs them, and no other kind has any."})
