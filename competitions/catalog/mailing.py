"""Queueing mail. On a site with no mail server, nothing is queued."""

from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.urls import reverse
from django.utils import timezone

from competitions.accounts.models import User
from competitions.catalog.models import Competition, Email
from competitions.jobs.models import Priority
from competitions.jobs.queueing import enqueue

MAIL_JOB = "mail"


def reachable(users: QuerySet[User]) -> QuerySet[User]:
    return users.filter(is_active=True).exclude(email="").distinct()


def send_emails(competition: Competition, users: QuerySet[User], *, subject: str, body: str) -> list[Email]:
    """Each person gets a message of their own, and so sees no other address. Returns the queued messages."""
    if not settings.SENDS_MAIL:
        return []
    with transaction.atomic():
        emails = Email.objects.bulk_create(
            Email(competition=competition, recipient=user, subject=subject, body=body) for user in reachable(users)
        )
        enqueue(MAIL_JOB, [email.pk for email in emails], priority=Priority.NORMAL)
    return emails


def email_organizers(competition: Competition, *, subject: str, text: str, interval: timedelta | None = None) -> None:
    """A link to the overview follows the text. With `interval`, which needs the lock, it is not repeated that soon."""
    body = f"{text}\n\n{settings.SITE_URL}{reverse('admin:catalog_competition_control', args=[competition.pk])}"
    if not (interval and competition.emails.filter(body=body, created_at__gt=timezone.now() - interval).exists()):
        send_emails(competition, _in_charge(competition), subject=subject, body=body)


def _in_charge(competition: Competition) -> QuerySet[User]:
    """A superuser may block a competition's only organizer, and somebody must still hear of its failures."""
    organizers = competition.organizers.filter(is_active=True, is_staff=True)
    return organizers if organizers.exists() else User.objects.filter(is_staff=True, is_superuser=True)


def tell_organizers_of_failure(competition: Competition) -> None:
    """A broken scorer fails every entry, so at most one mail goes out an hour. Needs the competition's lock."""
    text = (
        f"Scoring failed for a submission to {competition.title}. Further failures in the next hour are not mailed. "
        "See them all with their causes, and try again, here:"
    )
    email_organizers(competition, subject="A submission could not be scored", text=text, interval=timedelta(hours=1))
