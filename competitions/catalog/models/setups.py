import uuid
from functools import cached_property

import msgspec
from django.db import models

from competitions.accounts.models import User
from competitions.catalog.models.files import StoredFile
from evaluation.formats.files import is_corrections
from evaluation.protocol import Metric, Ranking

UPGRADING = (
    "The scoring rules have been upgraded, and every entry is being rescored. Until that is done, the leaderboard "
    "keeps its earlier scores, and per-sample results are not shown. New entries are scored under the new rules, "
    "and join the leaderboard afterwards."
)
PAUSED = (
    "Scoring is paused after an upgrade of this site, and the organizers have been told. "
    "Uploads are kept, and will be scored when it goes on. Until then, per-sample results are not shown."
)


class Subset(models.TextChoices):
    """With no split, every sample is public."""

    PUBLIC = "public"
    PRIVATE = "private"


class TruthVersion(models.Model):
    phase = models.ForeignKey("catalog.Phase", models.CASCADE, related_name="truth_versions")
    number = models.PositiveIntegerField()
    files = models.ManyToManyField(StoredFile, related_name="+")
    digest = models.CharField(max_length=64)
    dropped_samples = models.JSONField(default=list, help_text="Of earlier versions. Answers for them are ignored.")
    note = models.CharField(max_length=300, blank=True)
    uploaded_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["number"]
        constraints = [models.UniqueConstraint(fields=["phase", "number"], name="one_truth_per_number")]

    def __str__(self) -> str:
        return f"Truth version {self.number}"

    @property
    def has_corrections(self) -> bool:
        return any(is_corrections(file.name) for file in self.files.all())


class ScoringSetup(models.Model):
    """All that a score depends on. It never changes, so every number can be reproduced."""

    phase = models.ForeignKey("catalog.Phase", models.CASCADE, related_name="setups")
    cache_key = models.UUIDField(default=uuid.uuid4, unique=True)
    truth = models.ForeignKey(TruthVersion, models.CASCADE, related_name="setups")
    protocol = models.CharField(max_length=100)
    protocol_version = models.PositiveIntegerField()
    options = models.JSONField(default=dict)
    limits = models.JSONField(default=dict, help_text="Those under which the truth is read.")
    private_list = models.ForeignKey(StoredFile, models.PROTECT, null=True, related_name="+")
    private_share = models.FloatField(default=0)
    split_seed = models.CharField(max_length=40, blank=True)
    example = models.ForeignKey(
        StoredFile, models.PROTECT, null=True, related_name="+", help_text="A submission, as secret as the truth."
    )
    # What follows is derived once, so that pages need not load the protocol or the truth.
    example_report = models.ForeignKey(
        StoredFile, models.PROTECT, null=True, related_name="+", help_text="What the scorer made of the example."
    )
    declared_columns = models.JSONField(default=list)
    declared_rankings = models.JSONField(default=list)
    sample_count = models.PositiveIntegerField(default=0)
    summary = models.JSONField(default=list, help_text="Pairs of label and value, for organizers.")
    warnings = models.JSONField(default=list, help_text="For organizers.")
    fingerprints = models.JSONField(default=list, help_text="Two setups with one in common have the same truth.")
    created_at = models.DateTimeField(auto_now_add=True)
    # The metrics that an organizer has ranked by, besides the protocol's own rankings.
    added_rankings = models.JSONField(default=dict, help_text="By metric, whether all earlier entries are ranked.")
    # These change once another version of the protocol is installed.
    successor = models.ForeignKey(
        "self", models.SET_NULL, null=True, related_name="predecessors", help_text="Its like under that version."
    )
    upgrade_fault = models.TextField(blank=True, help_text="Why it has none. For organizers.")

    def __str__(self) -> str:
        return f"Setup {self.pk}"

    @property
    def has_split(self) -> bool:
        return bool(self.private_list_id or self.private_share)

    @property
    def split_label(self) -> str:
        if self.private_list:
            return f"private samples listed in {self.private_list.name}"
        return f"{self.private_share * 100:g}% private" if self.private_share else "no split"

    @property
    def upgrade_notice(self) -> str:
        """What everyone is told while the setup is in use."""
        return PAUSED if self.upgrade_fault else UPGRADING if self.successor_id else ""

    @cached_property
    def columns(self) -> list[Metric]:
        return msgspec.convert(self.declared_columns, list[Metric])

    @cached_property
    def rankings(self) -> list[Ranking]:
        return msgspec.convert(self.declared_rankings, list[Ranking])

    @property
    def ranked_metrics(self) -> set[str]:
        """Those for which an entry gets a row in the table of scores."""
        return {*(ranking.metric for ranking in self.rankings), *self.added_rankings}

    def unranked(self, metrics: list[str]) -> list[str]:
        return [
            column.key for column in self.columns if column.key in metrics and column.key not in self.ranked_metrics
        ]
