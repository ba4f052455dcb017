"""A competition with its lock, its audit log and its mail."""

import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any
from urllib.parse import quote
from zoneinfo import ZoneInfo

from django.conf import settings
from django.db import models, transaction
from django.urls import reverse

from competitions.accounts.models import User
from competitions.catalog.credits import Person, is_website, people_in, validate_bibtex, validate_contact
from competitions.catalog.time_zones import validate_zone, zone_named

if TYPE_CHECKING:
    from competitions.catalog.models.runtimes import Runtime


class Registration(models.TextChoices):
    OPEN = "open", "Open to everyone"
    APPROVAL = "approval", "By an organizer's approval"
    INVITATION = "invitation", "By invitation link"


def default_registration() -> str:
    # Without verified addresses, one person could open many accounts to multiply the quota.
    return Registration.OPEN if settings.VERIFIES_MAIL else Registration.APPROVAL


def new_secret() -> str:
    return secrets.token_urlsafe(18)


class Competition(models.Model):
    title = models.CharField(max_length=200)
    slug = models.SlugField("short name", unique=True, help_text="Part of the competition's address.")
    summary = models.CharField(max_length=300, blank=True, help_text="One sentence, for the list of competitions.")
    description = models.TextField(blank=True, help_text="Markdown.")
    logo = models.ForeignKey("catalog.StoredFile", models.PROTECT, null=True, blank=True, related_name="+")
    event = models.ForeignKey("catalog.Event", models.SET_NULL, null=True, blank=True, related_name="competitions")
    organized_by = models.TextField(
        blank=True, help_text="Shown to everyone. One person a line: given name and surname, a comma, the affiliation."
    )
    contact = models.CharField(
        max_length=200, blank=True, validators=[validate_contact], help_text="A mail or web address. Shown to everyone."
    )
    citation = models.TextField(
        blank=True,
        validators=[validate_bibtex],
        help_text="The BibTeX of the competition's paper. Empty: an entry for this website.",
    )
    terms = models.TextField(blank=True, help_text="Markdown. Each participant accepts them on joining.")
    organizers = models.ManyToManyField(User, related_name="organized_competitions", blank=True)
    published = models.BooleanField(default=False, help_text="Until then, only organizers see the competition.")
    time_zone = models.CharField(max_length=60, default="UTC", validators=[validate_zone])
    registration = models.CharField(max_length=20, choices=Registration, default=default_registration)
    invitation_code = models.CharField(max_length=40, default=new_secret, editable=False)
    allow_private_methods = models.BooleanField(default=True, help_text="They are scored, and left off leaderboards.")
    allow_anonymous_methods = models.BooleanField(default=True, help_text="They are ranked without their names.")
    allow_questions = models.BooleanField(
        default=True, help_text="In the Questions tab, and mailed to you. Turned off, earlier threads stay readable."
    )
    created_at = models.DateTimeField(auto_now_add=True)
    revision = models.CharField(max_length=40, default=new_secret, editable=False)
    # Those of a bundle that is being imported, whose scorers are tried before anything is saved.
    unsaved_runtimes: "Sequence[Runtime]" = ()

    class Meta:
        ordering = ["-created_at"]

    def __str__(self) -> str:
        return self.title

    def save(self, **options: Any) -> None:
        self.revision = new_secret()
        if options.get("update_fields"):
            options["update_fields"] = [*options["update_fields"], "revision"]
        super().save(**options)

    def get_absolute_url(self) -> str:
        return reverse("competition", args=[self.slug])

    def own_runtimes(self) -> "dict[str, Runtime]":
        saved = [] if self._state.adding else self.runtimes.select_related("archive")
        return {runtime.name: runtime for runtime in (*saved, *self.unsaved_runtimes)}

    @property
    def zone(self) -> ZoneInfo:
        return zone_named(self.time_zone)

    @property
    def named_organizers(self) -> list[Person]:
        return people_in(self.organized_by)

    @property
    def contact_url(self) -> str:
        return self.contact if is_website(self.contact) else f"mailto:{quote(self.contact, safe='@+')}"

    @property
    def logo_url(self) -> str:
        """A new logo has a new address, so browsers can keep it."""
        return reverse("logo", args=[self.slug], query={"version": self.logo_id}) if self.logo_id else ""


@contextmanager
def lock_competition(competition_id: int) -> Iterator[None]:
    """A transaction for anything that changes a quota or a leaderboard. Keep it short.

    It holds the competition's row, which is the only lock and so cannot deadlock, and gives the competition a new
    revision, which outdates cached leaderboards at the moment of the commit.
    """
    with transaction.atomic():
        Competition.objects.filter(pk=competition_id).update(revision=new_secret())
        yield


class ShownOnBoards(models.Model):
    """Saving or deleting one outdates cached leaderboards. Bulk updates need `lock_competition` around them."""

    # A foreign key's column, or a property that reaches one.
    competition_id: Any

    class Meta:
        abstract = True

    def save(self, **options: Any) -> None:
        with lock_competition(self.competition_id):
            super().save(**options)

    def delete(self, *args: Any, **options: Any) -> tuple[int, dict[str, int]]:
        with lock_competition(self.competition_id):
            return super().delete(*args, **options)


class AuditEntry(models.Model):
    competition = models.ForeignKey(Competition, models.CASCADE, related_name="audit_entries")
    actor = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    action = models.CharField(max_length=60)
    detail = models.TextField(blank=True)
    created_at = models.DateTimeField("time", auto_now_add=True)

    class Meta:
        ordering = ["-pk"]
        verbose_name_plural = "audit log"

    def __str__(self) -> str:
        return self.action


class Email(models.Model):
    """One mail to one person. The address is looked up on sending, so a deleted account gets nothing."""

    competition = models.ForeignKey(Competition, models.CASCADE, related_name="emails")
    recipient = models.ForeignKey(User, models.CASCADE, related_name="+")
    subject = models.TextField()
    body = models.TextField()
    created_at = models.DateTimeField(auto_now_add=True)
    sent_at = models.DateTimeField(null=True)
    fault = models.TextField(blank=True, help_text="Why it was not delivered. For organizers.")

    def __str__(self) -> str:
        return self.subject


def audit(competition_id: int, actor: User | None, action: str, detail: str = "") -> None:
    AuditEntry.objects.create(competition_id=competition_id, actor=actor, action=action, detail=detail)


def former_text(label: object, text: object) -> str:
    """For the audit log, which keeps whole what was overwritten or deleted."""
    return f"{label} was empty" if text in (None, "") else f"{label} was:\n{text}"
