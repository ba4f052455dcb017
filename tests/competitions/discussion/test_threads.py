"""Asking, answering and moderating, through the pages."""

from datetime import timedelta

import pytest
from bs4 import BeautifulSoup
from django.db import connection
from django.db.models import F
from django.test.utils import CaptureQueriesContext

from competitions.accounts.users import close_account
from competitions.discussion import posting
from competitions.discussion.models import Post, Subscription, Thread
from competitions.organizing.admin.base import admin_url
from competitions.organizing.deleting import delete
from competitions.participants import teams
from competitions.participants.access import Viewer
from tests.competitions.cast import browser_of, make_team, make_user
from tests.competitions.organizing.admin.desk import Desk

LIST = "/questions/signs/"


def texts(user, address, selector):
    page = BeautifulSoup(browser_of(user).get(address).content, "lxml")
    return [" ".join(found.get_text().split()) for found in page.select(selector)]


def titles(user, query=""):
    return texts(user, LIST + query, ".threads h2")


def decide(cast, thread, decision, post=None):
    address = thread.get_absolute_url() + (f"{post.number}/" if post else "") + "moderate/"
    assert browser_of(cast.organizer).post(address, {"decision": decision}).status_code == 302


def test_question_is_answered_and_nobody_is_named_unless_they_sign(cast):
    address = browser_of(cast.participant).post(LIST + "ask/", {"title": "Case?", "body": "Is **Park** park?"}).url
    browser_of(cast.rival).post(address, {"body": "Same here", "shows_team": "on", "is_answer": "on"})
    browser_of(cast.organizer).post(address, {"body": "Yes", "is_answer": "on"})
    browser_of(cast.participant).post(address, {"body": "Thanks"})
    assert texts(None, address, ".post header strong") == ["Participant 1", "Rival team", "Organizer", "Participant 1"]
    assert texts(None, address, ".prose strong, .answer .prose") == ["Park", "Yes"]
    assert texts(None, LIST, ".threads .badge") == ["Answered"]
    assert texts(None, LIST, ".threads .muted")[0].startswith("3 replies")


@pytest.mark.parametrize("signer", ["participant", "rival"])
def test_numbers_do_not_tell_which_participant_signed(cast, ask, reply, signer):
    thread, newcomer = ask(), make_user("newcomer")
    make_team(cast.competition, "New team", newcomer)
    reply(thread, getattr(cast, signer), shows_team=True)
    reply(thread, newcomer)
    reply(thread, cast.rival)
    assert texts(None, thread.get_absolute_url(), ".post header strong")[2:] == ["Participant 3", "Participant 4"]


def test_organizer_learns_who_wrote_but_no_address(cast, ask):
    thread = ask(make_user("someone@example.org"))
    assert texts(cast.organizer, thread.get_absolute_url(), ".post footer") == ["For organizers: written by someone"]


def test_post_loads_nothing_from_another_host(ask):
    thread = ask(body="![plot](https://example.org/a.png) ![b](//example.org/b.png) <img src=https://example.org/c>")
    assert texts(None, thread.get_absolute_url(), ".post img") == []


def test_post_makes_its_readers_fetch_nothing_from_this_site(ask, settings):
    thread = ask(body=f"![Data](/c/signs/downloads/1/) ![Report]({settings.SITE_URL}/admin/) ![Near](../1/)")
    assert texts(None, thread.get_absolute_url(), ".prose :is(a, img)") == ["Data", "Report", "Near"]


def test_private_question_is_for_the_current_team_and_the_organizers(cast, ask):
    mate = make_user("mate")
    cast.team.memberships.create(competition=cast.competition, user=mate)
    address = ask(is_private=True).get_absolute_url()
    readers = [cast.participant, mate, cast.organizer, cast.rival, cast.outsider]
    assert [browser_of(user).get(address).status_code for user in readers] == [200, 200, 200, 404, 404]
    assert [len(titles(user, "?search=park")) for user in readers] == [1, 1, 1, 0, 0]
    for signed_out in (address, LIST + "999/"):
        assert browser_of(None).get(signed_out).url == f"/accounts/login/?next={signed_out}"
    teams.leave(cast.participant, cast.competition)
    assert browser_of(cast.participant).get(address).status_code == 404
    teams.leave(mate, cast.competition)
    assert not cast.competition.teams.filter(pk=cast.team.pk).exists()
    assert [browser_of(user).get(address).status_code for user in readers[:3]] == [404, 404, 200]


def test_someone_with_no_registered_team_writes_only_in_private(cast, ask):
    outsider = browser_of(cast.outsider)
    own = outsider.post(LIST + "ask/", {"title": "May I enter?", "body": "Alone"}).url
    assert (titles(None), titles(cast.outsider)) == ([], ["May I enter?"])
    assert outsider.post(own, {"body": "More"}).status_code == 302
    assert "Only registered teams" in outsider.post(ask().get_absolute_url(), {"body": "Buy"}).text


def test_pinned_come_first_then_the_latest_and_pages_keep_the_search(cast, ask, reply):
    threads = [ask(cast.organizer, title=f"Été {number}") for number in range(27)]
    ask(title="Other")
    decide(cast, threads[3], "pin")
    reply(threads[5], cast.rival)
    assert titles(None)[:3] == ["Été 3", "Été 5", "Other"]
    assert 'href="?search=%C3%A9T%C3%89&amp;page=2"' in browser_of(None).get(LIST + "?search=éTÉ").text
    assert titles(None, "?search=éTÉ&page=2") == ["Été 1", "Été 0"]


def test_search_needs_every_word_and_skips_hidden_posts(cast, ask, reply):
    thread = ask()
    post = reply(thread, cast.rival, "The label is 100% Mosman")
    assert [len(titles(None, f"?search={words}")) for words in ("case mosman", "case gate", "0%25", "1%25")] == [
        1,
        0,
        1,
        0,
    ]
    decide(cast, thread, "hide", post)
    assert (titles(None, "?search=mosman"), len(titles(cast.organizer, "?search=mosman"))) == ([], 1)


def test_long_thread_is_paged_with_no_query_for_each_post(cast, ask, reply):
    thread, browser = ask(), browser_of(cast.organizer)

    def queries():
        with CaptureQueriesContext(connection) as captured:
            browser.get(thread.get_absolute_url())
            browser.get(LIST)
        return len(captured)

    few = queries()
    last = [reply(thread, cast.organizer, f"Note {number}") for number in range(50)][-1]
    ask()
    assert queries() == few
    assert texts(None, last.get_absolute_url(), ".post .prose") == ["Note 49"]


def test_moderation_takes_effect_once_and_is_logged(cast, ask, reply):
    thread = ask()
    first, second = reply(thread, cast.rival, "First"), reply(thread, cast.rival, "Second")
    for decision, post in [("mark", first), ("mark", second), ("lock", None), ("lock", None), ("nonsense", None)]:
        decide(cast, thread, decision, post)
    assert texts(None, thread.get_absolute_url(), ".answer .prose") == ["Second"]
    refusal = browser_of(cast.rival).post(thread.get_absolute_url(), {"body": "Typed with care"}).text
    assert "have locked" in refusal and "Typed with care" in refusal
    assert "have locked" in browser_of(cast.rival).post(f"{thread.get_absolute_url()}2/edit/", {"body": "X"}).text
    decide(cast, thread, "hide", second)
    assert texts(None, LIST, ".threads .badge") == ["Locked"]
    decide(cast, thread, "private")
    assert (titles(cast.rival), len(titles(cast.participant))) == ([], 1)
    logged = list(cast.competition.audit_entries.values_list("action", flat=True))
    assert logged == ["Made a thread private", "Hid a post", "Locked a thread", *["Marked an answer"] * 2]


def test_editing_is_shown_and_takes_the_mark_off_a_participants_answer(cast, ask, reply):
    thread = ask()
    address = thread.get_absolute_url()
    decide(cast, thread, "mark", reply(thread, cast.rival))
    browser_of(cast.rival).post(address + "2/edit/", {"body": "It is not."})
    browser_of(cast.participant).post(address + "1/edit/", {"title": "Accents?"})
    assert texts(None, address, ".post .prose") == ["In words such as Park.", "It is not."]
    assert (texts(None, address, ".answer"), titles(None, "?search=accents")) == ([], ["Accents?"])
    assert [text[:6] for text in texts(None, address, ".post > p")] == ["Edited"] * 2


def test_deleted_question_leaves_no_text(cast, ask):
    browser_of(cast.participant).post(ask().get_absolute_url() + "1/delete/")
    assert titles(None) == []
    assert list(Post.objects.values_list("body", "search_text", "thread__title")) == [
        ("", "deleted question\n", "Deleted question")
    ]


def test_rate_limit_says_how_long_to_wait_and_leaves_no_empty_thread(cast, ask):
    for _ in range(10):
        ask()
    browser, question = browser_of(cast.participant), {"title": "One more", "body": "Text"}
    Post.objects.update(created_at=F("created_at") - timedelta(minutes=4))
    assert "again in 6\xa0minutes" in browser.post(LIST + "ask/", question).text
    assert Thread.objects.count() == 10
    Post.objects.update(created_at=F("created_at") - timedelta(minutes=6))
    assert browser.post(LIST + "ask/", question).status_code == 302


@pytest.mark.parametrize(
    ("typed", "stored"),
    [("    code\r\nnext\r\n", "    code\nnext"), (" \r\n ", None), ("x" * 10_001, None), ("a\0b", None)],
    ids=["indented", "blank", "long", "nul"],
)
def test_text_is_stored_as_typed_or_refused(cast, typed, stored):
    browser_of(cast.participant).post(LIST + "ask/", {"title": "Title", "body": typed})
    assert Post.objects.values_list("body", flat=True).first() == stored


def test_deleted_account_leaves_its_public_posts_unsigned(cast, ask):
    address = ask(shows_team=True).get_absolute_url()
    ask(cast.outsider)
    close_account(cast.participant)
    close_account(cast.outsider)
    assert texts(None, address, ".post header strong") == ["Participant 1"]
    assert (Thread.objects.count(), Subscription.objects.get().user) == (1, cast.organizer)


def test_threads_go_with_their_competition(cast, ask, settings):
    settings.SENDS_MAIL = True
    ask(is_private=True)
    delete(cast.competition, competition_id=cast.competition.pk)
    assert (Thread.objects.count(), Post.objects.count()) == (0, 0)


def test_questions_turned_off_take_nothing_new_and_keep_what_was_written(cast, ask):
    thread = ask()
    Desk(cast.organizer).fill(cast.competition, allow_questions=None)
    browser, question = browser_of(cast.participant), {"title": "Late", "body": "Typed with care"}
    assert browser.get(LIST + "ask/").url == LIST
    for address in (LIST + "ask/", thread.get_absolute_url()):
        page = browser.post(address, question).text
        assert "takes no questions here" in page and "Typed with care" in page
    browser_of(cast.organizer).post(thread.get_absolute_url(), {"body": "Yes"})
    assert texts(None, thread.get_absolute_url(), ".prose") == ["In words such as Park.", "Yes"]
    assert (Thread.objects.count(), titles(None)) == (1, ["Is case ignored?"])
    tab = f"nav a[href='{LIST}']"
    assert texts(None, "/c/signs/", tab) == ["Questions"]
    thread.delete()
    assert texts(None, "/c/signs/", tab) == []


def test_drawn_text_follows_an_edit_and_is_erased_with_its_post(cast, ask, reply):
    thread = ask()
    post = reply(thread, cast.rival, "$x$")
    posting.edit(Viewer(cast.rival, cast.competition), post, body="$y$ <b>")
    assert texts(None, thread.get_absolute_url(), "#post-2 :is(.prose, math)") == ["y <b>", "y"]
    posting.delete(post)
    assert Post.objects.values_list("body", "search_text", "html").get(number=2) == ("", "", "")


def test_overview_counts_the_questions_that_wait_for_an_organizer(cast, ask, reply):
    reply(ask(is_private=True), cast.participant)
    reply(ask(), cast.organizer)
    posting.delete(ask().posts.get())
    decide(cast, ask(), "hide")
    page = browser_of(cast.organizer).get(admin_url(cast.competition, "control")).text
    assert "No organizer has replied to 1 question." in page
