"""Nobody who has had access to a competition's truth is ranked in it."""

import json
from datetime import timedelta

import pytest
from allauth.account.models import EmailAddress
from django.utils import timezone

from competitions.accounts.models import User
from competitions.accounts.users import close_account
from competitions.catalog.models import AuditEntry, Competition
from competitions.participants import teams
from competitions.participants.models import FormerOrganizer, Team
from competitions.submissions.models import Submission
from competitions.submissions.refusals import NotAccepted
from tests.competitions.cast import api_of, browser_of, make_user
from tests.competitions.migrating import before
from tests.competitions.organizing.admin.desk import Desk, text_of

API = "/api/v1/competitions/signs"
NOT_RANKED = "left off the leaderboards"


@pytest.fixture
def operator(db):
    return Desk(make_user("operator", is_staff=True, is_superuser=True))


def join(user):
    return api_of(user).post(f"{API}/join", {}, "application/json")


def ranked_teams(reader=None):
    return [row["team"] for row in api_of(reader).get(f"{API}/tasks/words/leaderboard").json()["items"]]


def organizer(cast, operator):
    return cast.organizer


def superuser(cast, operator):
    return User.objects.get(username="operator")


def removed_organizer(cast, operator):
    operator.fill(cast.competition, usernames="")
    return cast.organizer


def organizer_without_the_checkbox(cast, operator):
    operator.fill(cast.organizer, is_staff=None)
    return cast.organizer


def former_superuser(cast, operator):
    operator.fill(cast.outsider, is_staff="on", is_superuser="on")
    operator.fill(cast.outsider, is_staff=None, is_superuser=None)
    return cast.outsider


def organizer_under_a_new_account(cast, operator):
    EmailAddress.objects.create(user=cast.organizer, email="chair@example.org", verified=True)
    close_account(cast.organizer)
    EmailAddress.objects.create(user=cast.outsider, email="chair@example.org", verified=True)
    return cast.outsider


@pytest.fixture(
    params=[
        *[organizer, superuser, removed_organizer],
        *[organizer_without_the_checkbox, former_superuser, organizer_under_a_new_account],
    ]
)
def knows_truth(request, cast, operator):
    return request.param(cast, operator)


def test_own_team_is_scored_and_not_ranked(cast, knows_truth):
    cast.submit("123")
    assert NOT_RANKED in browser_of(knows_truth).get("/c/signs/join/").text
    assert join(knows_truth).json()["has_organizer"]
    entry = cast.submit(by=knows_truth)
    assert entry.status == "scored"
    assert ranked_teams() == ranked_teams(knows_truth) == ["Home team"]
    assert browser_of(None).get(entry.get_absolute_url()).status_code == 404
    for address in ("/c/signs/", "/c/signs/team/", entry.get_absolute_url()):
        assert NOT_RANKED in browser_of(knows_truth).get(address).text


def test_invitation_to_a_ranked_team_is_refused(cast, knows_truth):
    page = browser_of(knows_truth).get(cast.team.invitation_path).text
    assert "cannot be in a ranked team" in page and "Join the team" not in page
    reply = api_of(knows_truth).post(f"{API}/invitations/{cast.team.invitation_code}", {}, "application/json")
    assert (reply.status_code, cast.team.members.count()) == (409, 1)


def test_organizers_team_has_a_participants_quota(cast):
    cast.change_phase(total_quota=1)
    join(cast.organizer)
    cast.submit(by=cast.organizer)
    with pytest.raises(NotAccepted, match="used its quota"):
        cast.submit(by=cast.organizer)


def test_organizers_team_takes_organizers_alone(cast, operator):
    code = join(cast.organizer).json()["invitation_code"]
    assert teams.accept_invitation(superuser(cast, operator), cast.competition, code=code).has_organizer
    with pytest.raises(teams.Refused, match="takes no participants"):
        teams.accept_invitation(cast.outsider, cast.competition, code=code)


def test_organizer_of_another_competition_is_ranked(cast):
    User.objects.filter(pk=cast.outsider.pk).update(is_staff=True)
    Competition.objects.create(title="Other", slug="other").organizers.add(cast.outsider)
    join(cast.outsider)
    cast.submit(by=cast.outsider)
    assert ranked_teams() == ["outsider"]


def test_nobody_is_moved_between_a_ranked_team_and_an_organizers_one(cast, operator):
    join(cast.organizer)
    own = Team.objects.get(name="organizer")
    assert "Organizers' team: not ranked" in text_of(operator.open(own))
    for team, to, reason in [(own, cast.team, "cannot be in a ranked team"), (cast.team, own, "takes no participants")]:
        page = operator.open(team, "move", member=team.members.get().pk)
        assert reason in text_of(operator.send(page, to=to.pk))
        assert team.members.count() == 1


def promotions(cast, operator):
    """What the admin says to making the participant an organizer, and a superuser."""
    return [
        text_of(operator.fill(cast.competition, usernames="organizer\nparticipant")),
        text_of(operator.fill(cast.participant, is_staff="on", is_superuser="on")),
    ]


def has_access(user):
    return User.objects.get(pk=user.pk).is_staff or user.organized_competitions.exists()


def test_member_of_a_ranked_team_is_not_shown_the_truth(cast, operator):
    assert all('is in the team "Home team" of Signs' in page for page in promotions(cast, operator))
    assert not has_access(cast.participant)


@pytest.mark.parametrize("phase", [{}, {"board": "hidden", "closes_at": timezone.now()}], ids=["open", "unrevealed"])
def test_leaving_a_team_with_entries_does_not_open_the_way(cast, operator, phase):
    cast.submit()
    teams.leave(cast.participant, cast.competition)
    cast.change_phase(daily_quota=None, **phase)
    assert all('was in the team "Home team" of Signs' in page for page in promotions(cast, operator))
    assert not has_access(cast.participant)


def test_past_winner_can_become_an_organizer_and_keeps_the_rank_but_cannot_rejoin(cast, operator):
    cast.submit()
    teams.leave(cast.participant, cast.competition)
    cast.change_phase(closes_at=timezone.now())
    promotions(cast, operator)
    assert has_access(cast.participant)
    assert api_of(cast.participant).post(f"{API}/team/rejoin").status_code == 409
    assert join(cast.participant).json()["has_organizer"]
    assert ranked_teams() == ["Home team"]


def test_team_whose_member_got_access_in_a_shell_cannot_submit_until_they_leave(cast):
    teams.accept_invitation(cast.outsider, cast.competition, code=cast.team.invitation_code)
    User.objects.filter(pk=cast.outsider.pk).update(is_staff=True, is_superuser=True)
    with pytest.raises(NotAccepted, match="outsider has had access"):
        cast.submit()
    assert "Your team cannot submit: outsider" in browser_of(cast.participant).get("/c/signs/team/").text
    teams.leave(cast.outsider, cast.competition)
    assert cast.submit().status == "scored"


def allow_ranking(desk, team):
    sent = {"action": "allow_ranking", "_selected_action": team.pk}
    return desk.client.post("/admin/participants/team/", sent, follow=True).text


@pytest.mark.parametrize("role", [superuser, former_superuser])
def test_organizer_allows_a_team_to_be_ranked(cast, operator, role):
    user, desk = role(cast, operator), Desk(cast.organizer)
    join(user)
    team = cast.submit("123", by=user).team
    assert (ranked_teams(), "Allow ranking" in text_of(desk.open(team))) == ([], True)
    allow_ranking(desk, team)
    assert (ranked_teams(), "Allow ranking" in text_of(desk.open(team))) == ([user.username], False)
    assert cast.submit(by=user).status == "scored"
    entry = AuditEntry.objects.get(action="Allowed a team to be ranked")
    assert (entry.actor, entry.detail) == (cast.organizer, f"{user}: {user}")


def test_nobody_allows_their_own_team_to_be_ranked(cast, operator):
    user = superuser(cast, operator)
    join(user)
    team = cast.submit(by=user).team
    assert "another organizer must decide" in allow_ranking(operator, team)
    teams.leave(user, cast.competition)
    assert "another organizer must decide" in allow_ranking(operator, team)
    assert ranked_teams() == []


def test_nobody_reinstates_their_own_ranked_team_or_its_entries(cast):
    entry, desk = cast.submit(), Desk(cast.organizer)
    cast.competition.organizers.add(cast.participant)
    User.objects.filter(pk=cast.participant.pk).update(is_staff=True)
    for row in (entry, cast.team):
        desk.fill(row, "disqualify", reason="Has seen the truth.")
        assert "another organizer must decide" in Desk(cast.participant).post(row, "reinstate").text
        assert ranked_teams() == []
        desk.post(row, "reinstate")
        assert ranked_teams() == ["Home team"]


def test_team_is_not_ranked_while_its_member_is_listed_as_an_organizer(cast, operator):
    join(cast.organizer)
    team = cast.submit(by=cast.organizer).team
    assert "Remove them under Settings first" in allow_ranking(operator, team)
    assert ranked_teams() == []
    allow_ranking(operator, cast.competition.teams.get(memberships__user=removed_organizer(cast, operator)))
    assert ranked_teams() == ["organizer"]


def test_allowing_a_team_covers_only_the_access_that_its_members_have_had(cast):
    teams.accept_invitation(cast.outsider, cast.competition, code=cast.team.invitation_code)
    User.objects.filter(pk=cast.outsider.pk).update(is_superuser=True)
    allow_ranking(Desk(cast.organizer), cast.team)
    assert cast.submit("123").status == "scored"
    User.objects.filter(pk=cast.participant.pk).update(is_superuser=True)
    with pytest.raises(NotAccepted, match="participant has had access"):
        cast.submit()


def test_upgrade_takes_teams_with_access_off_running_boards_and_leaves_published_ones(transactional_db):
    def ago(days):
        return timezone.now() - timedelta(days=days)

    with before("participants", "0004_organizers_teams") as apps:

        def add(model, **fields):
            rows = apps.get_model(model).objects
            # Creating a row sets its automatic times.
            row = rows.create(**fields)
            rows.filter(pk=row.pk).update(**fields)
            return row

        competition = add("catalog.Competition", title="Signs", slug="signs", created_at=ago(90))
        task = add("catalog.Task", competition=competition, slug="words")
        closed = add("catalog.Phase", task=task, slug="closed", board="hidden", closes_at=ago(50))
        revealed = add("catalog.Phase", task=task, slug="revealed", board="hidden", reveal_at=ago(50))
        # A live board with no split has nothing to reveal, whatever its time says.
        running = add("catalog.Phase", task=task, slug="running", closes_at=ago(-5), reveal_at=ago(50))
        user_type, _ = apps.get_model("contenttypes.ContentType").objects.get_or_create(
            app_label="accounts", model="user"
        )

        def entrant(name, *phases, left_at=None, **fields):
            user = add("accounts.User", username=name, date_joined=ago(99), **fields)
            team = add("participants.Team", competition=competition, name=name)
            add("participants.Membership", competition=competition, team=team, user=user, left_at=left_at)
            method = add("submissions.Method", team=team)
            times = {"started_at": ago(60), "received_at": ago(60)}
            for phase in phases:
                add("submissions.Submission", phase=phase, team=team, method=method, submitted_by=user, **times)
            return user

        def log(action, user, days):
            add(
                "catalog.AuditEntry", competition=competition, action=action, detail=user.username, created_at=ago(days)
            )

        def toggle_superuser(user, days):
            message = json.dumps([{"changed": {"fields": ["Organizer", "Superuser"]}}])
            about = {"content_type": user_type, "object_id": user.pk, "action_flag": 2, "change_message": message}
            add("admin.LogEntry", user=user, action_time=ago(days), **about)

        entrant("honest", running)
        entrant("superuser", running, is_superuser=True)
        competition.organizers.add(entrant("organizer", running), entrant("no entries"))
        competition.organizers.add(entrant("closed", closed), entrant("revealed", revealed))
        competition.organizers.add(entrant("both", closed, running))
        log("Removed an organizer", entrant("removed", running), 70)
        add("catalog.AuditEntry", competition=competition, actor=entrant("acted", running), action="Downloaded truth")
        for name, phase in [("left", running), ("winner", closed)]:
            user = entrant(name, phase, left_at=ago(20))
            competition.organizers.add(user)
            log("Added an organizer", user, 10)
        log("Removed an organizer", entrant("namesake", running), 100)
        toggle_superuser(entrant("promoted winner", closed, is_superuser=True), 10)
        toggle_superuser(entrant("demoted", running), 70)
        toggle_superuser(entrant("demoted long ago", running), 95)

    marked = {"superuser", "organizer", "removed", "acted", "left", "demoted", "no entries"}
    assert set(Team.objects.filter(has_organizer=True).values_list("name", flat=True)) == marked
    assert set(FormerOrganizer.objects.values_list("user__username", flat=True)) == {"removed", "acted", "demoted"}
    assert AuditEntry.objects.filter(action="Took a team off the leaderboards").count() == len(marked)
    noted = AuditEntry.objects.filter(action="Left a team's published results").values_list("detail", flat=True)
    assert {detail.split(":")[0] for detail in noted} == {"closed", "revealed", "both", "winner", "promoted winner"}
    disqualified = Submission.objects.exclude(disqualification="").values_list("team__name", "phase__slug")
    assert list(disqualified) == [("both", "running")]
