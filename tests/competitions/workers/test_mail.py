"""Emails, against a real mail server."""

from datetime import timedelta

import pytest
from django.utils import timezone

from competitions.accounts.models import User
from competitions.catalog.mailing import send_emails
from competitions.catalog.models import Email
from competitions.jobs.models import Job
from tests.competitions.cast import drain

TEMPORARY = [
    *[("HELO", 421), ("MAIL", 451), ("RCPT", 450), ("RCPT", 421), ("RCPT", 452), ("RCPT", 552), ("DATA", 451)],
    # The site's own settings are at fault, and the operator can mend them.
    *[("HELO", 554), ("MAIL", 553), ("RCPT", 530)],
]


@pytest.fixture
def emails(cast, mail_server):
    send_emails(cast.competition, User.objects.filter(username="rival"), subject="Hello", body="News")
    return Email.objects.all()


@pytest.mark.parametrize(("command", "code"), TEMPORARY)
def test_email_waits_out_a_passing_refusal_and_arrives_once(emails, mail_server, command, code):
    with mail_server.answering(**{command: f"{code} Not now"}):
        drain()
    assert str(code) in Job.objects.get().note
    Job.objects.update(available_at=timezone.now() - timedelta(minutes=1))
    drain()
    assert (mail_server.recipients, emails.get().fault, Job.objects.count()) == (["rival@example.org"], "", 0)
    assert emails.get().sent_at


@pytest.mark.parametrize(("command", "code"), [("RCPT", 550), ("RCPT", 553), ("DATA", 554), ("DATA", 552)])
def test_email_that_is_refused_for_good_is_given_up_at_once(emails, mail_server, command, code):
    with mail_server.answering(**{command: f"{code} Never"}):
        drain()
    assert (str(code) in emails.get().fault, emails.get().sent_at, Job.objects.count()) == (True, None, 0)


def test_email_is_given_up_in_the_end_without_keeping_the_address(emails, mail_server):
    emails.update(created_at=timezone.now() - timedelta(days=5))
    with mail_server.answering(RCPT="450 <rival@example.org> is over quota"):
        drain()
    assert emails.get().fault == "The mail server did not take the message: it answered 450 to the address"
