"""What an organizer does can be undone, is confirmed first, or says why not."""

import pytest
from django import forms

from competitions.catalog.models import Competition, Phase, Task
from competitions.organizing import moderation
from competitions.organizing.admin.base import admin_url, list_url
from competitions.organizing.admin.forms import LinesField
from competitions.participants.models import Team
from competitions.submissions.models import QuotaGrant
from competitions.submissions.quotas import allowance
from tests.competitions.cast import api_of, browser_of, make_team
from tests.competitions.organizing.admin.desk import text_of


def statuses():
    return dict(Team.objects.values_list("name", "status"))


def decline(cast, desk, teams):
    data = {"action": "decline", "index": 0, "_selected_action": [team.pk for team in teams]}
    return desk.client.post(list_url(Team, cast.competition), data, follow=True)


def test_declining_registered_teams_asks_first_and_spares_baselines(cast, desk):
    waiting = make_team(cast.competition, "Waiting", status="pending")
    baselines, before = moderation.baseline_team(cast.competition), statuses()
    question = decline(cast, desk, [waiting, cast.team, baselines])
    assert "Decline 2 teams?" in text_of(question)
    assert statuses() == before
    desk.send(question, confirmed="")
    assert statuses() == before | {"Waiting": "declined", "Home team": "declined"}


def test_declining_waiting_teams_needs_no_question(cast, desk):
    waiting = make_team(cast.competition, "Waiting", status="pending")
    assert "baselines are left out" in text_of(
        decline(cast, desk, [waiting, moderation.baseline_team(cast.competition)])
    )
    assert (statuses()["Waiting"], statuses()["Baselines"]) == ("declined", "approved")


def grant(cast, extra):
    moderation.grant(cast.team, phase=cast.phase, extra=extra, reason="Outage", actor=cast.organizer)
    return admin_url(cast.team, "revoke", grant=QuotaGrant.objects.latest("pk").pk)


def test_revoking_a_grant_takes_back_what_is_unused(cast, desk):
    cast.change_phase(total_quota=0)
    address = grant(cast, 3)
    cast.submit()
    assert address in desk.open(cast.team).text
    desk.fill(address)
    assert allowance(cast.team, cast.phase).extras_left == 0
    assert "no unused extra submissions" in text_of(desk.fill(address))
    later = grant(cast, 2)
    assert allowance(cast.team, cast.phase).extras_left == 2
    desk.fill(later)
    assert [each.extra for each in QuotaGrant.objects.all()] == [1]


@pytest.mark.parametrize("name", ["phase", "task"])
def test_a_grant_goes_with_its_phase(cast, desk, name):
    grant(cast, 1)
    desk.fill(getattr(cast, name), "delete")
    assert (Phase.objects.count(), QuotaGrant.objects.count()) == (0, 0)


def test_former_short_names_lead_to_the_present_address(cast, desk):
    page = cast.competition.pages.create(title="Rules", slug="rules", body="Text")
    for row, slug in [(cast.competition, "a"), (cast.competition, "b"), (cast.task, "t"), (cast.phase, "p")]:
        desk.fill(row, slug=slug)
    desk.fill(page, slug="r")
    for old, new in {
        "/c/signs/": "/c/b/",
        "/c/a/pages/rules/": "/c/b/pages/r/",
        "/c/signs/words/leaderboard/?phase=test&subset=public": "/c/b/t/leaderboard/?phase=p&subset=public",
        "/c/b/t/leaderboard/embed/?phase=test": "/c/b/t/leaderboard/embed/?phase=p",
        "/api/v1/competitions/signs/tasks/words/leaderboard": "/api/v1/competitions/b/tasks/t/leaderboard",
    }.items():
        reply = api_of(None).get(old, follow=True)
        assert (reply.redirect_chain, reply.status_code) == ([(new, 307)], 200)
    for missing in ("/c/words/", "/c/b/nothing/", "/c/b/pages/nothing/"):
        assert browser_of(None).get(missing).status_code == 404


def test_a_former_short_name_tells_no_secret_and_can_be_taken_again(cast, desk):
    page = cast.competition.pages.create(title="Rules", slug="rules", body="Text", audience="registered")
    desk.fill(page, slug="secret")
    assert browser_of(None).get("/c/signs/pages/rules/").status_code == 404
    desk.fill(cast.competition, slug="secret")
    Competition.objects.update(published=False)
    assert browser_of(None).get("/c/signs/").status_code == 404
    assert desk.client.get("/c/signs/").headers["Location"] == "/c/secret/"
    Competition.objects.create(title="Other", slug="signs", published=True)
    assert "Other" in text_of(browser_of(None).get("/c/signs/"))


def test_cards_with_one_title_show_their_short_names(cast, desk):
    Competition.objects.create(title="Signs", slug="signs-copy").organizers.add(cast.organizer)
    listed = text_of(desk.open("/admin/"))
    assert ("Signs signs · created" in listed, "Signs signs-copy · created" in listed) == (True, True)
    assert "signs-copy" in text_of(desk.open("/"))
    assert "signs" not in text_of(browser_of(None).get("/"))
    assert "Test words/test" in text_of(desk.open(cast.competition, "control"))


@pytest.mark.parametrize(
    ("typed", "items"),
    [
        ("Arab\r\nLatn", ("Arab", "Latn")),
        ("Smith, J.\nJones, K.", ("Smith, J.", "Jones, K.")),
        ('"Smith, J."', ("Smith, J.",)),
        ("best = max(sum(a), sum(b))", ("best = max(sum(a), sum(b))",)),
    ],
)
def test_a_list_has_an_item_a_line(typed, items):
    field = LinesField()
    assert field.clean(typed) == field.clean(field.prepare_value(items)) == items


@pytest.mark.parametrize("typed", ["Arab, Latn", '"Arab", "Latn"', "a = mean(x), b = mean(y)"])
def test_one_line_with_commas_is_refused_with_the_cause(typed):
    with pytest.raises(forms.ValidationError, match="Commas do not separate items"):
        LinesField().clean(typed)


def test_a_list_option_names_the_commas(cast, desk):
    form = desk.open(admin_url(Task, "add", competition=cast.competition.pk, protocol="classification"))
    assert "Commas do not separate items" in text_of(desk.send(form, title="Kinds", option__classes="map, letter"))


def test_close_now_says_until_when_it_can_be_undone(cast, desk):
    assert "To reopen it, change its closing time." in text_of(desk.open(cast.phase, "close"))
    cast.change_phase(board="hidden")
    assert "Until you reveal its scores, you can reopen it" in text_of(desk.open(cast.phase, "close"))


def test_the_audit_log_keeps_a_text_that_was_overwritten_or_deleted(cast, desk):
    terms = "\n".join(f"Rule {number} <b>holds</b>." for number in range(40))
    Competition.objects.update(terms=terms)
    desk.fill(cast.competition, terms="No rules.")
    desk.fill(cast.competition.pages.create(title="Data", slug="data", body="Use no other data."), "delete")
    details = [entry.detail for entry in cast.competition.audit_entries.order_by("pk")]
    assert details == [f"Signs\nterms was:\n{terms}", "Data\nbody was:\nUse no other data."]
    assert "Rule 39 <b>holds</b>." in text_of(
        desk.open(list_url(cast.competition.audit_entries.model, cast.competition))
    )
