"""Mail to those who follow a thread."""

import re

import pytest

from competitions.accounts.users import close_account
from competitions.catalog.models import Email
from competitions.discussion import posting
from competitions.discussion.moderation import moderate
from competitions.jobs.models import Job
from tests.competitions.cast import browser_of, drain


@pytest.fixture
def delivered(settings, mailoutbox):
    settings.SENDS_MAIL = True

    def deliver():
        mailoutbox.clear()
        drain()
        return list(mailoutbox)

    return deliver


def test_organizers_hear_of_a_question_and_its_asker_of_the_answer(cast, mail_server, ask, reply):
    reply(ask(), cast.organizer)
    drain()
    assert mail_server.recipients == ["organizer@example.org", "participant@example.org"]


def test_mail_quotes_the_post_names_nobody_and_is_not_stored(cast, delivered, ask):
    ask(body="One\nTwo", is_private=True)
    [mail] = delivered()
    assert mail.subject == "[Signs] Is case ignored?"
    assert mail.body.startswith("Participant 1 asks in private:\n\n> One\n> Two\n")
    assert Email.objects.get().body == ""


def test_link_stops_mail_without_a_sign_in_until_the_thread_is_followed_again(cast, delivered, ask, reply):
    thread = ask()
    link, stranger = re.search(r"/unsubscribe/\S+", delivered()[0].body)[0], browser_of(None)
    assert "Stop the mail" in stranger.get(link).text
    assert "no more mail" in stranger.post(link).text
    reply(thread, cast.organizer)
    reply(thread, cast.participant)
    assert [mail.to for mail in delivered()] == [["participant@example.org"]]
    browser_of(cast.organizer).post(thread.get_absolute_url() + "follow/")
    reply(thread, cast.participant)
    assert [mail.to for mail in delivered()] == [["organizer@example.org"]]


CHANGES = {
    "made private": lambda cast, post: moderate(post.thread, "private", actor=cast.organizer),
    "thread hidden": lambda cast, post: moderate(post.thread, "hide", actor=cast.organizer),
    "post hidden": lambda cast, post: moderate(post, "hide", actor=cast.organizer),
    "post deleted": lambda cast, post: posting.delete(post),
    "unpublished": lambda cast, post: type(cast.competition).objects.update(published=False),
    "unfollowed": lambda cast, post: cast.rival.subscriptions.update(is_active=False),
    "account deleted": lambda cast, post: close_account(cast.rival),
}


@pytest.mark.parametrize("change", CHANGES)
def test_queued_mail_is_dropped_if_its_reader_has_lost_the_post(cast, delivered, ask, reply, change):
    thread = ask()
    reply(thread, cast.rival)
    delivered()
    post = reply(thread, cast.participant)
    assert Email.objects.filter(recipient=cast.rival).count() == 1
    CHANGES[change](cast, post)
    assert ["rival@example.org"] not in [mail.to for mail in delivered()]
    assert not Job.objects.exists()


def test_team_cannot_pass_for_the_organizers(cast, delivered, ask):
    cast.competition.teams.filter(memberships__user=cast.participant).update(name="Organizer")
    ask(shows_team=True)
    assert delivered()[0].body.startswith("The team “Organizer” asks:")
