import socket

import pytest

from competitions.catalog.mailing import tell_organizers_of_failure
from competitions.catalog.models import Email
from competitions.jobs.models import Job
from competitions.jobs.queueing import claim_next
from competitions.workers.handlers.score import give_up
from tests.competitions.cast import drain, make_team, make_user
from tests.competitions.organizing.admin.desk import audit_actions, text_of


@pytest.fixture
def outbox(settings, mailoutbox):
    settings.SENDS_MAIL = True
    return mailoutbox


def test_each_participant_gets_a_message_of_their_own(cast, desk, outbox):
    make_team(cast.competition, "Waiting", cast.outsider, status="pending")
    desk.fill(cast.competition, "mail", subject="Deadline\nBcc: x@example.org", body="A day more")
    drain()
    assert sorted(mail.recipients() for mail in outbox) == [["participant@example.org"], ["rival@example.org"]]
    assert {(mail.subject, mail.body) for mail in outbox} == {("[Signs] Deadline Bcc: x@example.org", "A day more")}
    assert audit_actions(cast.competition) == ["Mailed participants"]


@pytest.mark.parametrize(("audience", "name"), [("submitted", "participant"), ("silent", "rival")])
def test_mail_can_go_to_teams_with_or_without_an_entry(cast, desk, outbox, audience, name):
    cast.submit()
    desk.fill(cast.competition, "mail", audience=audience, subject="Hello", body="News")
    drain()
    assert [mail.to for mail in outbox] == [[f"{name}@example.org"]]


def test_a_team_is_told_once_of_its_approval(cast, desk, outbox):
    team = make_team(cast.competition, "Waiting", cast.outsider, status="pending")
    desk.post(team, "decide", approve=""), desk.post(team, "decide", approve="")
    drain()
    assert [(mail.to, mail.subject) for mail in outbox] == [
        (["outsider@example.org"], "[Signs] Your team is registered")
    ]


def test_many_failures_make_one_mail_to_the_organizers(cast, outbox):
    cast.queue(), cast.queue()
    give_up(claim_next("scoring"), "Broken"), give_up(claim_next("scoring"), "Broken")
    drain()
    assert [mail.to for mail in outbox] == [["organizer@example.org"]]


def test_mail_waits_while_the_server_is_away(cast, desk, outbox, settings):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
        settings.EMAIL_HOST, settings.EMAIL_PORT = not_listening.getsockname()
        desk.fill(cast.competition, "mail", subject="Hello", body="News")
        drain()
    assert "Mail: 2 waiting. The mail server did not take" in text_of(desk.open(cast.competition, "control"))


def test_with_no_mail_server_the_addresses_are_offered(cast, desk):
    assert "This site has no mail server" in text_of(desk.open(cast.competition, "mail"))
    assert "participant@example.org, rival@example.org" in text_of(desk.post(cast.competition, "addresses"))
    desk.post(make_team(cast.competition, "Waiting", cast.outsider, status="pending"), "decide", approve="")
    assert (Email.objects.count(), Job.objects.count()) == (0, 0)


@pytest.mark.parametrize(("is_active", "name"), [(True, "organizer"), (False, "operator")])
def test_superusers_hear_of_failures_once_the_only_organizer_is_blocked(cast, outbox, is_active, name):
    make_user("operator", is_staff=True, is_superuser=True)
    cast.competition.organizers.update(is_active=is_active)
    tell_organizers_of_failure(cast.competition)
    drain()
    assert [mail.recipients() for mail in outbox] == [[f"{name}@example.org"]]
