from datetime import datetime

from django.db import models
from django.utils import timezone

from competitions.catalog.models.competitions import ShownOnBoards
from competitions.catalog.models.files import ImageSet
from competitions.catalog.models.setups import ScoringSetup
from competitions.catalog.models.tasks import Task


class BoardMode(models.TextChoices):
    LIVE = "live", "Live"
    FROZEN = "frozen", "Frozen at a time, until the reveal"
    HIDDEN = "hidden", "Hidden until the reveal"


class DetailsAudience(models.TextChoices):
    ORGANIZERS = "organizers", "Organizers only"
    OWNERS = "owners", "Each entry's own team"
    EVERYONE = "everyone", "Everyone"


class Phase(ShownOnBoards):
    task = models.ForeignKey(Task, models.CASCADE, related_name="phases")
    title = models.CharField(max_length=200)
    slug = models.SlugField("short name")
    position = models.PositiveSmallIntegerField(default=0)
    opens_at = models.DateTimeField("opens at (UTC)", null=True, blank=True, help_text="Empty: once it has truth.")
    closes_at = models.DateTimeField("closes at (UTC)", null=True, blank=True, help_text="Empty: never.")
    daily_quota = models.PositiveIntegerField(default=3, null=True, blank=True, help_text="A team's, in any 24 hours.")
    total_quota = models.PositiveIntegerField(default=20, null=True, blank=True, help_text="Empty: no limit.")
    board = models.CharField("leaderboard", max_length=20, choices=BoardMode, default=BoardMode.LIVE)
    freeze_at = models.DateTimeField("freeze at (UTC)", null=True, blank=True)
    reveal_at = models.DateTimeField(
        "reveal at (UTC)",
        null=True,
        blank=True,
        help_text="Ends a frozen or hidden board, and shows the private split.",
    )
    final_count = models.PositiveSmallIntegerField(
        "finals", default=1, help_text="How many entries a team may pick for the private split."
    )
    details = models.CharField(
        "per-sample results",
        max_length=20,
        choices=DetailsAudience,
        default=DetailsAudience.ORGANIZERS,
        help_text="They give away the truth.",
    )
    continues = models.ForeignKey(
        "self",
        models.RESTRICT,
        null=True,
        blank=True,
        related_name="continuations",
        help_text="Makes this a post-competition phase: it opens after that phase, with its truth and its entries.",
    )
    is_trial = models.BooleanField(
        "trial phase", default=False, help_text="Free runs on a small public sample, which show everything. Not ranked."
    )
    images = models.ForeignKey(ImageSet, models.RESTRICT, null=True, blank=True, related_name="phases")
    setup = models.ForeignKey(ScoringSetup, models.SET_NULL, null=True, editable=False, related_name="+")
    next_setup = models.ForeignKey(ScoringSetup, models.SET_NULL, null=True, editable=False, related_name="+")

    class Meta:
        ordering = ["position", "pk"]
        constraints = [
            models.UniqueConstraint(fields=["task", "slug"], name="one_phase_per_slug"),
            models.CheckConstraint(
                condition=~models.Q(board=BoardMode.FROZEN, freeze_at=None),
                name="frozen_board_has_a_time",
                violation_error_message="A frozen leaderboard needs the time at which it freezes.",
            ),
        ]

    def __str__(self) -> str:
        return f"{self.task}: {self.title}"

    @property
    def competition_key(self) -> int:
        return self.task.competition_id

    @property
    def original(self) -> "Phase":
        """The phase that holds the truth, the setup and the images."""
        return self.continues or self

    @property
    def active_setup(self) -> ScoringSetup | None:
        return self.original.setup

    @property
    def has_split(self) -> bool:
        return bool(self.active_setup and self.active_setup.has_split)

    @property
    def is_revealed(self) -> bool:
        """Whether every score may be shown. A live board with no split has nothing to wait for."""
        if self.continues and not self.continues.is_revealed:
            return False
        return not self.withholds_scores or (self.reveal_at is not None and self.reveal_at <= timezone.now())

    @property
    def withholds_scores(self) -> bool:
        """Whether it has scores that wait for a reveal."""
        return self.board != BoardMode.LIVE or (self.has_split and not self.continues)

    @property
    def has_shown_secrets(self) -> bool:
        return self.withholds_scores and self.is_revealed

    @property
    def deadline(self) -> datetime | None:
        """A split phase ends at its reveal at the latest, since private scores could steer later entries."""
        reveal = self.reveal_at if self.has_split and not self.continues else None
        return min(filter(None, [self.closes_at, reveal]), default=None)

    def has_opened_by(self, moment: datetime) -> bool:
        if self.continues and not (self.continues.has_closed_by(moment) and self.continues.is_revealed):
            return False
        return self.active_setup is not None and (self.opens_at is None or self.opens_at <= moment)

    def has_closed_by(self, moment: datetime) -> bool:
        return self.deadline is not None and self.deadline < moment

    def is_open_at(self, moment: datetime) -> bool:
        return self.has_opened_by(moment) and not self.has_closed_by(moment)

    @property
    def is_open(self) -> bool:
        return self.is_open_at(timezone.now())
