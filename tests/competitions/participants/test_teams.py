import re
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier
from urllib.parse import urljoin

import pytest
from django.db import connection

from competitions.catalog.models import Competition
from competitions.participants import teams
from competitions.participants.models import Team
from competitions.submissions import quotas
from competitions.submissions.refusals import NotAccepted
from tests.competitions.cast import api_of, browser_of, make_cast, make_phase, make_team, make_user, truth_file
from tests.competitions.submissions.uploads import broken_file

API = "/api/v1/competitions/signs"


def post(user, path, **body):
    return api_of(user).post(f"{API}/{path}", body, content_type="application/json")


def team_of(user):
    return Team.objects.filter(memberships__user=user, memberships__left_at=None).first()


@pytest.mark.parametrize(("registration", "status"), [("open", "approved"), ("approval", "pending")])
def test_joining_is_one_click_under_the_username(cast, registration, status):
    Competition.objects.update(registration=registration)
    browser = browser_of(cast.outsider)
    name = browser.get("/c/signs/join/").context["form"]["name"].value()
    assert browser.post("/c/signs/join/", {"name": name}).url == "/c/signs/"
    assert (team_of(cast.outsider).name, team_of(cast.outsider).status) == ("outsider", status)


@pytest.mark.parametrize(("still_organizes", "status"), [(True, "approved"), (False, "pending")])
def test_only_a_present_organizer_joins_without_approval(cast, still_organizes, status):
    Competition.objects.update(registration="approval")
    if not still_organizes:
        cast.competition.organizers.remove(cast.organizer)
        teams.remember_organizer(cast.organizer, [cast.competition])
    page = browser_of(cast.organizer).get("/c/signs/join/").text
    assert ("An organizer approves each new team" in page) == (status == "pending")
    team = post(cast.organizer, "join").json()
    assert (team["status"], team["has_organizer"]) == (status, True)


def test_default_name_steps_around_a_taken_one(cast):
    make_team(cast.competition, "Outsider")
    reply = api_of(cast.outsider).post(f"{API}/join", content_type="application/json")
    assert (reply.status_code, reply.json()["name"]) == (201, "outsider 2")


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        (" home \u00a0TEAM", "has joined already"),
        ("Home\u200b team", "invisible"),
        ("Home\0", "invisible"),
        ("x" * 101, "at most 100 characters"),
    ],
)
def test_name_that_imitates_another_or_does_not_fit_is_refused(cast, name, reason):
    assert reason in post(cast.outsider, "join", name=name).json()["detail"]
    assert reason in browser_of(cast.outsider).post("/c/signs/join/", {"name": name}).text
    assert team_of(cast.outsider) is None


def test_terms_must_be_accepted_on_every_way_in(cast):
    Competition.objects.update(terms="No test-set training.")
    code = cast.team.invitation_code
    for path in ("join", f"invitations/{code}"):
        assert post(cast.outsider, path).json() == {"detail": "accept_terms: Accept the terms to take part."}
    for path in ("join/", f"team/invitation/{code}/"):
        assert "Accept the terms" in browser_of(cast.outsider).post(f"/c/signs/{path}", {"name": "New"}).text
    assert team_of(cast.outsider) is None
    assert post(cast.outsider, f"invitations/{code}", accept_terms=True).json()["members"] == [
        "participant",
        "outsider",
    ]


def test_competition_by_invitation_needs_its_link(cast):
    Competition.objects.update(registration="invitation")
    browser = browser_of(cast.outsider)
    for path in ("/c/signs/join/", "/c/signs/join/outdated/"):
        assert "By invitation only" in browser.post(path, {"name": "New"}).text
    assert post(cast.outsider, "join", code="outdated").status_code == 409
    browser.post(f"/c/signs/join/{cast.competition.invitation_code}/", {"name": "New"})
    assert team_of(cast.outsider).is_registered


def test_new_invitation_link_stops_the_old_one_and_removes_nobody(cast):
    old = cast.team.invitation_path
    browser_of(cast.participant).post("/c/signs/team/renew/")
    assert browser_of(cast.outsider).post(old, {"sent": 1}).status_code == 404
    browser_of(cast.outsider).post(team_of(cast.participant).invitation_path, {"sent": 1})
    assert team_of(cast.outsider) == team_of(cast.participant) == cast.team


def test_invitation_to_a_waiting_team_does_not_approve_it(cast):
    Team.objects.update(status="pending")
    assert post(cast.outsider, f"invitations/{cast.team.invitation_code}").json()["status"] == "pending"


@pytest.mark.parametrize("verdict", [{"status": "declined"}, {"disqualification": "Used the test set"}])
def test_barred_team_can_be_neither_entered_nor_escaped(cast, verdict):
    Team.objects.filter(pk=cast.team.pk).update(**verdict)
    assert post(cast.outsider, f"invitations/{cast.team.invitation_code}").status_code == 409
    for path in ("team/leave", "join", f"invitations/{cast.rival_team.invitation_code}"):
        assert post(cast.participant, path).status_code == 409
    assert (team_of(cast.participant), team_of(cast.outsider)) == (cast.team, None)


def test_renaming_keeps_a_verdict_that_came_meanwhile(cast):
    Team.objects.update(status="declined")
    teams.change_details(cast.team, name="Renamed", affiliation="")
    assert (team_of(cast.participant).name, team_of(cast.participant).status) == ("Renamed", "declined")


def test_team_changes_its_details_but_cannot_take_a_rivals_name(cast):
    changed = api_of(cast.participant).patch(f"{API}/team", {"affiliation": "Lab"}, content_type="application/json")
    assert (changed.json()["name"], changed.json()["affiliation"]) == ("Home team", "Lab")
    assert "has joined already" in browser_of(cast.participant).post("/c/signs/team/", {"name": "rival team"}).text


def test_leaving_before_any_submission_frees_the_person_and_the_name(cast):
    browser_of(cast.participant).post("/c/signs/team/leave/")
    assert post(cast.outsider, "join", name="Home team").status_code == 201
    assert post(cast.participant, f"invitations/{cast.rival_team.invitation_code}").status_code == 201


def test_leaving_never_resets_a_quota(cast):
    cast.change_phase(total_quota=1)
    cast.submit()
    assert post(cast.participant, "team/leave").status_code == 204
    for path in ("join", f"invitations/{cast.rival_team.invitation_code}"):
        assert 'former team "Home team" has submitted' in post(cast.participant, path).json()["detail"]
    browser = browser_of(cast.participant)
    browser.post(browser.get("/c/signs/join/").url)
    with pytest.raises(NotAccepted, match="used its quota"):
        cast.submit()


def test_teammate_is_bound_too_and_needs_an_invitation_to_return(cast):
    invitation = f"invitations/{cast.team.invitation_code}"
    post(cast.outsider, invitation)
    cast.submit()
    post(cast.outsider, "team/leave")
    assert [post(cast.outsider, path).status_code for path in ("join", "team/rejoin", invitation)] == [409, 409, 201]


def test_submission_after_someone_left_does_not_bind_them(cast):
    post(cast.outsider, f"invitations/{cast.team.invitation_code}")
    post(cast.outsider, "team/leave")
    cast.submit()
    assert post(cast.outsider, "join").status_code == 201


def test_members_see_usernames_without_addresses_and_others_see_neither(cast):
    post(cast.rival, "team/leave")
    post(cast.rival, f"invitations/{cast.team.invitation_code}")
    for reply in (browser_of(cast.participant).get("/c/signs/team/"), api_of(cast.participant).get(f"{API}/team")):
        assert "rival" in reply.text and "@example.org" not in reply.text
    assert "rival" not in browser_of(cast.outsider).get(cast.team.invitation_path).text
    assert api_of(cast.outsider).get(f"{API}/team").status_code == 404
    assert api_of(None).get(f"{API}/team").status_code == 401


def test_parallel_requests_put_a_person_in_one_team(transactional_db):
    cast = make_cast()
    paths = ["join", f"invitations/{cast.team.invitation_code}", f"invitations/{cast.rival_team.invitation_code}"] * 3
    start = Barrier(len(paths))

    def enter(path):
        try:
            client = api_of(cast.outsider)
            start.wait(30)
            return client.post(f"{API}/{path}", {}, content_type="application/json").status_code
        finally:
            connection.close()

    with ThreadPoolExecutor(len(paths)) as pool:
        assert sorted(pool.map(enter, paths)) == [201] + [409] * 8
    assert cast.outsider.memberships.count() == 1
    assert not Team.objects.filter(memberships=None).exists()


def test_rejected_upload_does_not_keep_anyone_from_a_colleagues_team(cast):
    assert cast.submit(files=[broken_file()]).status == "rejected"
    browser, path = browser_of(cast.participant), cast.rival_team.invitation_path
    assert "you will leave Home team" in browser.get(path).text
    assert "already" in browser.post(path, {"csrfmiddlewaretoken": "x"}).text
    browser.post(path, {"leaving": ""})
    assert team_of(cast.participant) == cast.rival_team


def test_trial_does_not_tie_anyone(cast):
    cast.submit(phase=make_phase(cast.task, "trial", is_trial=True, truth=[truth_file({"1": "a", "4": "b"})]))
    post(cast.participant, "team/leave")
    assert post(cast.participant, "join", name="Second").status_code == 201


def test_entry_that_once_had_a_score_ties_its_team(cast):
    cast.team.submissions.filter(pk=cast.submit().pk).update(status="rejected")
    assert teams.binding_team(cast.participant, cast.competition) == cast.team


def test_invitation_tells_a_tied_person_so_and_leaves_them_in_their_team(cast):
    cast.submit()
    browser, path = browser_of(cast.participant), cast.rival_team.invitation_path
    page = browser.get(path).text
    assert "you cannot move to another" in page and "Leave and join" not in page
    browser.post(path, {"leaving": ""})
    assert team_of(cast.participant) == cast.team


def test_new_team_brings_no_new_hourly_limit(cast, monkeypatch):
    monkeypatch.setattr(quotas, "UNCOUNTED_AN_HOUR", 1)
    cast.submit(files=[broken_file()])
    post(cast.participant, "team/leave")
    assert post(cast.participant, "join", name="Second").status_code == 201
    with pytest.raises(NotAccepted, match="in an hour"):
        cast.submit()


def test_link_that_removes_a_member_named_with_dots_leads_to_them(cast):
    post(make_user(".."), f"invitations/{cast.team.invitation_code}")
    browser = browser_of(cast.participant)
    [link] = re.findall(r'href="([^"]+/remove/)"', browser.get("/c/signs/team/").text)
    # It resolves dots as a browser does.
    browser.post(urljoin("http://testserver/c/signs/team/", link))
    assert [member.user for member in cast.team.members] == [cast.participant]


def test_member_removes_a_later_one_whose_link_then_fails(cast):
    invitation = f"invitations/{cast.team.invitation_code}"
    post(cast.outsider, invitation)
    assert api_of(cast.outsider).delete(f"{API}/team/members/participant").status_code == 409
    assert "/remove/" not in browser_of(cast.outsider).get("/c/signs/team/").text
    browser, path = browser_of(cast.participant), "/c/signs/team/members/@outsider/remove/"
    assert path in browser.get("/c/signs/team/").text
    assert "Remove outsider?" in browser.get(path).text
    browser.post(path)
    assert [member.user for member in cast.team.members] == [cast.participant]
    assert "no longer valid" in post(cast.outsider, invitation).json()["detail"]


def test_removal_frees_nobody_from_a_quota_or_a_verdict(cast):
    post(cast.outsider, f"invitations/{cast.team.invitation_code}")
    cast.submit()
    Team.objects.filter(pk=cast.team.pk).update(disqualification="Copied")
    assert api_of(cast.participant).delete(f"{API}/team/members/outsider").status_code == 409
    Team.objects.filter(pk=cast.team.pk).update(disqualification="")
    assert api_of(cast.participant).delete(f"{API}/team/members/outsider").status_code == 200
    assert post(cast.outsider, "join").status_code == 409


def test_name_of_a_team_that_all_have_left_is_free_unless_it_has_an_entry(cast):
    cast.submit(files=[broken_file()])
    cast.submit(by=cast.rival)
    for user in (cast.participant, cast.rival):
        post(user, "team/leave")
    assert post(cast.participant, "join", name="Rival team").status_code == 409
    assert post(cast.participant, "join", name="Home team").status_code == 201
    assert Team.objects.get(pk=cast.team.pk).name == "Home team (former)"


def test_correction_brings_no_second_quota_to_someone_who_has_moved(cast):
    cast.change_phase(total_quota=1)
    left, stayed = (cast.submit(by=user, files=[broken_file()]) for user in (cast.participant, cast.rival))
    post(cast.participant, "team/leave")
    assert set(quotas.admitted([left, stayed])) == {left.pk, stayed.pk}
    post(cast.participant, "join", name="Second")
    assert set(quotas.admitted([left, stayed])) == {stayed.pk}
