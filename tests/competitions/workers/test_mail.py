"""Letters, against a real mail server."""

from datetime import timedelta

import pytest
from django.utils import timezone

from competitions.accounts.models import User
from competitions.catalog.mailing import send_letters
from competitions.catalog.models import Letter
from competitions.jobs.models import Job
from tests.competitions.cast import drain

TEMPORARY = [
    *[("HELO", 421), ("MAIL", 451), ("RCPT", 450), ("RCPT", 421), ("RCPT", 452), ("RCPT", 552), ("DATA", 451)],
    # The site's own settings are at fault, and the operator can mend them.
    *[("HELO", 554), ("MAIL", 553), ("RCPT", 530)],
]


@pytest.fixture
def letters(cast, mail_server):
    send_letters(cast.competition, User.objects.filter(username="rival"), subject="Hello", body="News")
    return Letter.objects.all()


@pytest.mark.parametrize(("command", "code"), TEMPORARY)
def test_letter_waits_out_a_passing_refusal_and_arrives_once(letters, mail_server, command, code):
    with mail_server.answering(**{command: f"{code} Not now"}):
        drain()
    assert str(code) in Job.objects.get().note
    Job.objects.update(available_at=timezone.now() - timedelta(minutes=1))
    drain()
    assert (mail_server.recipients, letters.get().fault, Job.objects.count()) == (["rival@example.org"], "", 0)
    assert letters.get().sent_at


@pytest.mark.parametrize(("command", "code"), [("RCPT", 550), ("RCPT", 553), ("DATA", 554), ("DATA", 552)])
def test_letter_that_is_refused_for_good_is_given_up_at_once(letters, mail_server, command, code):
    with mail_server.answering(**{command: f"{code} Never"}):
        drain()
    assert (str(code) in letters.get().fault, letters.get().sent_at, Job.objects.count()) == (True, None, 0)


def test_letter_is_given_up_in_the_end_without_keeping_the_address(letters, mail_server):
    letters.update(created_at=timezone.now() - timedelta(days=5))
    with mail_server.answering(RCPT="450 <rival@example.org> is over quota"):
        drain()
    assert letters.get().fault == "The mail server did not take the message: it answered 450 to the address"
