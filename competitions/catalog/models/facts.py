from django.core.exceptions import ValidationError
from django.db import models
from django.db.models.fields.json import KT
from django.db.models.lookups import Exact

from competitions.catalog.models.competitions import Competition, ShownOnBoards


class FactKind(models.TextChoices):
    TEXT = "text", "Text"
    CHOICE = "choice", "One of several choices"
    YES_NO = "yes_no", "Yes or no"
    NUMBER = "number", "Number"
    PDF = "pdf", "A PDF file"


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
    has_divisions = models.BooleanField(
        "each answer is a division",
        default=False,
        help_text="A division has a ranking of its own, anonymous entries included. After the deadline, only an "
        "organizer can move an entry to another.",
    )
    organizers_only = models.BooleanField(
        "for organizers only", default=False, help_text="Only they and the entry's own team see the answer."
    )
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
            # Answers that were given in confidence stay so.
            in_confidence = FactField.objects.filter(pk=self.pk, organizers_only=True).exists()
            names = ["key", "kind", "organizers_only"] if in_confidence else ["key", "kind"]
            return dict.fromkeys(names, "Entries have answered it, so this is settled.")
        return {}

    def clean(self) -> None:
        if (self.kind == FactKind.CHOICE) != bool(self.choices):
            raise ValidationError({"choices": "A field of several choices needs them, and no other kind has any."})
        if self.has_divisions and (reason := self._why_no_divisions()):
            raise ValidationError({"has_divisions": reason})
        stored = FactField.objects.filter(pk=self.pk, has_divisions=True).first() if self.has_divisions else None
        for choice in stored.choices if stored else []:
            entries = self.competition.teams.alias(facts=models.F("submissions__facts"))
            if choice not in self.choices and entries.filter(Exact(KT(f"facts__{self.key}"), choice)).exists():
                raise ValidationError({"choices": f'The division "{choice}" has entries. Move them to another first.'})

    def _why_no_divisions(self) -> str:
        if self.kind not in (FactKind.CHOICE, FactKind.YES_NO):
            return "Only a field of several choices, or of yes or no, can have divisions."
        if self.organizers_only:
            return "A division's ranking shows each entry's answer, so it cannot be for organizers only."
        # In a query, Django takes a key such as 2019 for a position in a list, and splits one at two underscores.
        is_plain = self.key[:1].isalpha() and "__" not in self.key
        return "" if is_plain else "Its key must start with a letter, and have no two underscores in a row."
