from datetime import datetime, timedelta
from typing import Any, Self

from django.db import models
from django.urls import reverse
from django.utils import timezone

from competitions.accounts.models import User
from competitions.catalog.formatting import day_text
from competitions.catalog.models import (
    Phase,
    ScoringSetup,
    ShownOnBoards,
    StoredFile,
    Subset,
    lock_competition,
    new_secret,
)
from competitions.catalog.time_zones import at_offset
from competitions.participants.models import Team


class Visibility(models.TextChoices):
    PUBLIC = "public", "Public"
    ANONYMOUS = "anonymous", "Anonymous: ranked without names"
    PRIVATE = "private", "Private: left off leaderboards"


class Status(models.TextChoices):
    QUEUED = "queued"
    SCORING = "scoring"
    SCORED = "scored"
    REJECTED = "rejected"
    FAILED = "failed"
    CANCELLED = "cancelled"


class Origin(models.TextChoices):
    UPLOADED = "uploaded", "Uploaded"
    IMPORTED = "imported", "Imported, and scored here"
    REPORTED = "reported", "Reported"


PENDING = [Status.QUEUED, Status.SCORING]
# The uploads that cost quota, in a phase that has one.
COUNTED = (models.Q(status__in=[*PENDING, Status.SCORED]) | models.Q(spent_quota=True)) & models.Q(
    origin=Origin.UPLOADED
)
# The submissions that have files to score: a program has them once its run has written output.
HAS_ANSWERS = models.Q(is_program=False) | models.Q(run__has_output=True)
# How long after a deadline an upload that began before it may end.
GRACE = timedelta(minutes=15)


class Method(ShownOnBoards):
    team = models.ForeignKey(Team, models.PROTECT, related_name="methods")
    name = models.CharField(max_length=100)
    description = models.TextField(max_length=5000, blank=True)
    authors = models.CharField(max_length=500, blank=True)
    paper_url = models.URLField("paper link", max_length=500, blank=True)
    code_url = models.URLField("code link", max_length=500, blank=True)
    visibility = models.CharField(max_length=20, choices=Visibility, default=Visibility.PUBLIC)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["team", "name"],
                name="one_method_per_name",
                violation_error_message="Your team has a method of this name already.",
            )
        ]

    def __str__(self) -> str:
        return self.name

    def save(self, **options: Any) -> None:
        """Finals depend on the visibility at their phase's deadline, so that is recorded before it changes."""
        with lock_competition(self.competition_id):
            if before := Method.objects.filter(pk=self.pk).exclude(visibility=self.visibility).first():
                phases = Phase.objects.filter(task__competition=self.competition_id).select_related("setup")
                kept = [
                    DeadlineVisibility(
                        phase=phase, reopenings=phase.reopenings, method=self, visibility=before.visibility
                    )
                    for phase in phases
                    if phase.has_closed_by(timezone.now())
                ]
                DeadlineVisibility.objects.bulk_create(kept, ignore_conflicts=True)
            super().save(**options)

    @property
    def competition_id(self) -> int:
        return self.team.competition_id


class SubmissionQuerySet(models.QuerySet["Submission"]):
    def binding(self) -> Self:
        """Those that tie a team's members to it: they cost quota, or once showed a score on the test set."""
        return self.filter(COUNTED | models.Q(evaluations__status=Status.SCORED), phase__is_trial=False)


class Submission(ShownOnBoards):
    """What was uploaded. `status` follows its evaluation under the phase's setup, or its run until that has output."""

    phase = models.ForeignKey(Phase, models.PROTECT, related_name="submissions")
    team = models.ForeignKey(Team, models.PROTECT, related_name="submissions")
    method = models.ForeignKey(Method, models.PROTECT, related_name="submissions")
    submitted_by = models.ForeignKey(User, models.PROTECT, related_name="submissions")
    files = models.ManyToManyField(StoredFile, related_name="+")
    digest = models.CharField("SHA-256", max_length=64, db_index=True)
    limits = models.JSONField(default=dict, help_text="The task's at the time, so that rescoring refuses no more.")
    started_at = models.DateTimeField(help_text="When the upload began, which is what deadlines go by.")
    received_at = models.DateTimeField()
    status = models.CharField(max_length=20, choices=Status, default=Status.QUEUED)
    is_program = models.BooleanField(default=False)
    spent_quota = models.BooleanField(default=False, help_text="It counts whatever its status: a closed run began.")
    uses_grant = models.BooleanField(default=False, help_text="It counts against granted extras, not the quota.")
    is_final = models.BooleanField(default=False)
    disqualification = models.CharField("reason for disqualification", max_length=300, blank=True)
    facts = models.JSONField(default=dict, help_text="Its answers to the fact sheet, by key.")
    # Only an uploaded entry uses quota or can be its team's final. On any other, `is_final` lists it on the private
    # split, `received_at` is the date that its table gave, and `started_at` is the time of the import.
    origin = models.CharField(max_length=10, choices=Origin, default=Origin.UPLOADED)
    partial_date = models.CharField(
        max_length=7, blank=True, db_default="", help_text="As 2019 or 2019-03, if its table gave no more."
    )
    utc_offset = models.SmallIntegerField(default=0, db_default=0, help_text="In minutes, if its table gave one.")
    reported_scores = models.JSONField(default=dict, help_text="By column key. They stand in for files.")
    import_key = models.CharField(max_length=64, blank=True, help_text="Tells its row in a later import.")

    objects = SubmissionQuerySet.as_manager()

    class Meta:
        indexes = [
            models.Index(fields=["team", "phase", "started_at"], name="submission_quota"),
            models.Index(fields=["phase", "origin"], name="submission_origin"),
            # It holds all that ranking needs of an entry, so that a long board does not read the wide rows.
            models.Index(
                fields=["phase", "id", "method", "team", "received_at", "origin"],
                condition=models.Q(status="scored", disqualification=""),
                name="submission_listable",
            ),
        ]

    def __str__(self) -> str:
        return f"Submission {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("submission", args=[self.pk])

    @property
    def competition_id(self) -> int:
        return self.team.competition_id

    @property
    def is_pending(self) -> bool:
        return self.status in PENDING

    @property
    def stated_at(self) -> datetime:
        """An imported entry's date as its table gave it, whatever the competition's zone."""
        return at_offset(self.received_at, self.utc_offset)

    @property
    def date_text(self) -> str:
        return day_text(self.stated_at, self.partial_date)

    @property
    def is_reported(self) -> bool:
        return self.origin == Origin.REPORTED

    @property
    def is_organizers(self) -> bool:
        """Whether an organizer entered it, and so may edit or remove it."""
        return self.origin != Origin.UPLOADED or self.team.is_baseline

    def reported_metrics(self, setup: ScoringSetup) -> dict[str, dict[str, float]]:
        """A published score belongs to neither side of a split, so both show it."""
        scores = self.reported_scores
        values = {column.key: scores[column.key] for column in setup.columns if column.key in scores}
        return dict.fromkeys(Subset.values if setup.has_split else [Subset.PUBLIC.value], values)


class FactFile(models.Model):
    """The PDF that answers a field of the fact sheet. `Submission.facts` has its name."""

    submission = models.ForeignKey(Submission, models.CASCADE, related_name="fact_files", db_index=False)
    key = models.SlugField(db_index=False)
    file = models.ForeignKey(StoredFile, models.PROTECT, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["submission", "key"], name="one_file_per_fact")]

    def __str__(self) -> str:
        return f"{self.key} of submission {self.submission_id}"


class AtDeadline(models.Model):
    """A record of the state at a deadline. Reopening the phase raises its `reopenings`, which voids the record."""

    phase = models.ForeignKey(Phase, models.CASCADE, related_name="+", db_index=False)
    reopenings = models.PositiveSmallIntegerField()

    class Meta:
        abstract = True


class Final(AtDeadline):
    """An entry by which its team is ranked on the private split."""

    team = models.ForeignKey(Team, models.CASCADE, related_name="+")
    submission = models.ForeignKey(Submission, models.CASCADE, related_name="+")
    ranking = models.CharField(
        max_length=100,
        blank=True,
        help_text="Empty: all. A board that was revealed before finals were recorded may have one for each ranking.",
    )

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["phase", "reopenings", "team", "submission", "ranking"], name="one_record_per_final"
            )
        ]

    def __str__(self) -> str:
        return f"Final {self.submission_id}"


class DeadlineVisibility(AtDeadline):
    """A method's visibility at a phase's deadline, kept only if it has changed since. Finals are chosen by it."""

    method = models.ForeignKey(Method, models.CASCADE, related_name="+")
    visibility = models.CharField(max_length=20, choices=Visibility)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["phase", "reopenings", "method"], name="one_visibility_per_deadline")
        ]

    def __str__(self) -> str:
        return f"Method {self.method_id} was {self.visibility}"


class ProgramRun(models.Model):
    """The one run of a submitted program. Its output is kept, so that rescoring does not run it again."""

    submission = models.OneToOneField(Submission, models.PROTECT, related_name="run")
    environment = models.TextField(max_length=2000, blank=True)
    resources = models.TextField(max_length=2000, blank=True)
    expected_seconds = models.FloatField("expected seconds for 1,000 images", null=True, blank=True)
    runtime = models.CharField(max_length=100, blank=True)
    alias_seed = models.CharField(max_length=40, default=new_secret, editable=False)
    cause = models.CharField(max_length=40, blank=True, help_text="How it ended, from a fixed list.")
    note = models.TextField(blank=True, db_default="", help_text="Why it waits, or who stopped it, for its team.")
    log = models.TextField(blank=True)
    details = models.TextField(blank=True, db_default="", help_text="How it failed. As secret as the log.")
    output = models.ManyToManyField(StoredFile, related_name="+")
    has_output = models.BooleanField(default=False)
    seconds_per_1000_images = models.FloatField(null=True)

    def __str__(self) -> str:
        return f"Run of submission {self.submission_id}"


class Evaluation(models.Model):
    """A submission's outcome under one setup."""

    submission = models.ForeignKey(Submission, models.PROTECT, related_name="evaluations")
    setup = models.ForeignKey(ScoringSetup, models.PROTECT, related_name="evaluations")
    status = models.CharField(max_length=20, choices=Status, default=Status.QUEUED)
    metrics = models.JSONField(default=dict, help_text="Exact values, by subset and column key.")
    warnings = models.JSONField(default=list)
    errors = models.JSONField(default=list, help_text="Each has file, where and message.")
    fault = models.TextField(blank=True, help_text="Why scoring failed. For organizers alone.")
    scored = models.ForeignKey(
        StoredFile, models.PROTECT, null=True, related_name="+", help_text="The packed tallies and details."
    )
    finished_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["submission", "setup"], name="one_evaluation_per_setup")]

    def __str__(self) -> str:
        return f"Evaluation {self.pk}"


class QuotaGrant(models.Model):
    """Extra submissions, which a team can use once its daily or total quota is spent."""

    team = models.ForeignKey(Team, models.PROTECT, related_name="grants")
    phase = models.ForeignKey(Phase, models.PROTECT, related_name="grants")
    extra = models.PositiveSmallIntegerField("extra submissions", default=1)
    reason = models.CharField(max_length=300)
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"{self.extra} more for {self.team}"
