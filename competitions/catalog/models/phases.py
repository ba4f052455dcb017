from collections.abc import Iterator
from datetime import datetime
from typing import Any

from django.core.exceptions import ValidationError
from django.db import models
from django.utils import timezone

from competitions.catalog.models.competitions import ShownOnBoards, lock_competition
from competitions.catalog.models.files import ImageSet
from competitions.catalog.models.setups import ScoringSetup
from competitions.catalog.models.tasks import Task


class BoardMode(models.TextChoices):
    """Ordered from the one that shows most to the one that shows least."""

    LIVE = "live", "Live"
    FROZEN = "frozen", "Frozen at a time, until the reveal"
    HIDDEN = "hidden", "Hidden until the reveal"


class DetailsAudience(models.TextChoices):
    """Ordered from the narrowest to the widest."""

    ORGANIZERS = "organizers", "Organizers only"
    OWNERS = "owners", "Each entry's own team"
    EVERYONE = "everyone", "Everyone"


class State(models.TextChoices):
    """A competition takes the first of these states that any of its phases has."""

    OPEN = "open", "Open"
    UPCOMING = "upcoming", "Upcoming"
    POST_COMPETITION = "post-competition", "Open for late entries"
    CLOSED = "closed", "Closed"


class Phase(ShownOnBoards):
    task = models.ForeignKey(Task, models.CASCADE, related_name="phases")
    title = models.CharField(max_length=200)
    slug = models.SlugField("short name")
    position = models.PositiveSmallIntegerField(default=0)
    opens_at = models.DateTimeField(null=True, blank=True, help_text="Empty: once it has truth.")
    closes_at = models.DateTimeField(null=True, blank=True, help_text="Empty: at the reveal, or never.")
    daily_quota = models.PositiveIntegerField(default=3, null=True, blank=True, help_text="A team's, in any 24 hours.")
    total_quota = models.PositiveIntegerField(default=20, null=True, blank=True, help_text="Empty: no limit.")
    board = models.CharField("leaderboard", max_length=20, choices=BoardMode, default=BoardMode.LIVE)
    freeze_at = models.DateTimeField(null=True, blank=True, help_text="For a frozen board.")
    reveal_at = models.DateTimeField(
        null=True,
        blank=True,
        help_text="Shows a frozen or hidden board, and the private split. The phase must have closed by then.",
    )
    final_count = models.PositiveSmallIntegerField(
        "finals",
        default=1,
        help_text="How many entries a team may pick for the private split. "
        "With no pick, or 0, its best on the public split counts.",
    )
    # Recorded finals carry this number, so a reopening voids them.
    reopenings = models.PositiveSmallIntegerField(default=0, editable=False)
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
    offers_truth = models.BooleanField(
        "let participants score the trial themselves",
        default=False,
        help_text="The command rubric try then fetches this trial's truth files and the task's options, with any "
        "scorer, just as you uploaded them. Otherwise it runs a program on the trial's inputs, and gives no score.",
    )
    example_sample = models.CharField(
        max_length=300,
        blank=True,
        help_text="The name of one sample, whose picture and truth the task's page then shows to everyone.",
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

    def save(self, **options: Any) -> None:
        with lock_competition(self.competition_id):
            row, now = Phase.objects.filter(pk=self.pk), timezone.now()
            stored = row.first()
            self.reopenings = stored.reopenings if stored else 0
            super().save(**options)
            if stored and stored.has_closed_by(now) and not row.get().has_closed_by(now):
                self.reopenings += 1
                row.update(reopenings=self.reopenings)

    def clean(self) -> None:
        """Call it after any change of the dates or the board mode. It refuses a setting that would have no effect."""
        if self.continues and self.is_trial:
            raise ValidationError(
                {"is_trial": "A trial shows everything, so it needs a public sample as its own truth."}
            )
        if self.offers_truth and not self.is_trial:
            raise ValidationError({"offers_truth": "Only a trial's truth can be offered."})
        stored = Phase.objects.filter(pk=self.pk).first()
        if problems := dict(self._late_change_problems(stored) if stored else []) | dict(self.schedule_problems()):
            raise ValidationError(problems)

    def schedule_problems(self) -> Iterator[tuple[str, str]]:
        """Each setting that the others leave without effect, by its field, with the reason."""
        if self.is_trial and self.board != BoardMode.LIVE:
            yield "board", "A trial shows its scores at once, so it cannot be frozen or hidden."
        if self.freeze_at and self.board != BoardMode.FROZEN:
            yield "freeze_at", "Only a frozen leaderboard has a freeze time."
        elif self.freeze_at and self.deadline and self.deadline < self.freeze_at:
            yield "freeze_at", "The freeze cannot come after the phase has closed."
        if self.reveal_at and not self.can_be_revealed:
            yield "reveal_at", "Only a frozen or hidden leaderboard, or a private split, has a reveal time."
        elif self.reveal_at and self.closes_at and self.reveal_at < self.closes_at:
            yield "reveal_at", "The reveal ends the phase, so it cannot come before the closing time."
        last = "closes_at" if self.closes_at else "reveal_at"
        if self.opens_at and self.deadline and self.deadline <= self.opens_at:
            yield last, "The phase must close after it opens."
        follows_at = self.continues and (self.continues.reveal_at or self.continues.closes_at)
        if follows_at and follows_at > timezone.now():
            if self.opens_at and self.opens_at < follows_at:
                yield "opens_at", "It cannot open before the phase that it continues is closed and revealed."
            if self.deadline and self.deadline <= follows_at:
                yield last, "It must close after the phase that it continues is closed and revealed."

    def _late_change_problems(self, stored: "Phase") -> Iterator[tuple[str, str]]:
        now = timezone.now()
        if not (stored.has_closed_by(now) and self.has_closed_by(now)):
            return
        if stored.closes_at and not self.closes_at:
            yield "reveal_at", "The reveal has ended the phase. To reopen it, clear this time or move it on."
        if self.has_split and not self.continues and self.final_count != stored.final_count:
            yield "final_count", "Finals were fixed at the deadline."

    def settled_fields(self) -> dict[str, str]:
        """The settings that can no longer change, each with the reason."""
        if not self.pk:
            return {}
        if self.submissions.exists():
            return dict.fromkeys(["continues", "is_trial"], "The phase has submissions, so this is settled.")
        if self.continuations.exists():
            return dict.fromkeys(["continues", "is_trial"], "Another phase continues this one, so this is settled.")
        return {"continues": "A phase with truth of its own cannot continue another."} if self.setup_id else {}

    def close_by(self, moment: datetime) -> None:
        """Bring the closing time forward to this moment, and a later freeze with it. It does not save."""
        self.closes_at = min(self.closes_at or moment, moment)
        self.freeze_at = self.freeze_at and min(self.freeze_at, self.closes_at)

    @property
    def competition_id(self) -> int:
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
    def ranks_finals(self) -> bool:
        return self.has_split and not (self.continues_id or self.is_trial)

    @property
    def takes_picks(self) -> bool:
        """Whether teams pick their own finals."""
        return self.ranks_finals and self.final_count > 0

    @property
    def has_closed_set(self) -> bool:
        """Whether only organizers may ever see its images and the names of its samples."""
        return not (self.original.is_trial or self.task.takes_files)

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
    def can_be_revealed(self) -> bool:
        """Whether a reveal would show anything, whether a rescoring that is under way is switched to or discarded."""
        loses_split = self.board == BoardMode.LIVE and self.next_setup and not self.next_setup.has_split
        return self.withholds_scores and not (self.is_trial or loses_split)

    @property
    def has_shown_secrets(self) -> bool:
        return self.withholds_scores and self.is_revealed

    @property
    def deadline(self) -> datetime | None:
        """A phase ends at its reveal at the latest, or it would show the scores of later entries at once."""
        reveal = self.reveal_at if self.withholds_scores else None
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

    @property
    def state(self) -> State:
        if self.is_open:
            return State.POST_COMPETITION if self.continues else State.OPEN
        return State.CLOSED if self.has_closed_by(timezone.now()) else State.UPCOMING

    @property
    def awaits_reveal(self) -> bool:
        """Whether "Reveal now" would show anything."""
        has_scores = self.continues.is_revealed if self.continues else self.setup is not None
        return has_scores and not (self.is_trial or self.is_revealed)
