import pytest
from allauth.account.models import EmailAddress
from allauth.socialaccount.models import SocialAccount
from django.contrib.sessions.models import Session
from django.core.management import call_command
from django.utils.crypto import salted_hmac

from competitions.accounts.digests import accounts_of
from competitions.accounts.models import User
from competitions.accounts.users import close_account
from competitions.participants.models import Team
from competitions.submissions.quotas import allowance
from tests.competitions.accounts.visiting import sign_in, sign_up, turn_on_two_factor, who
from tests.competitions.cast import api_of, browser_of, make_user
from tests.competitions.migrating import before


def test_deleted_account_leaves_its_results_and_no_trace_of_the_person(cast, tmp_path):
    leaver = make_user("leaver")
    api = api_of(leaver)
    api.post("/api/v1/competitions/signs/join", {}, content_type="application/json")
    cast.change_phase(total_quota=3)
    submission = cast.submit(by=leaver)
    SocialAccount.objects.create(user=leaver, provider="sso", uid="leaver")
    browser, elsewhere, bystander = sign_in("leaver").client, sign_in("leaver").client, sign_in("rival").client
    turn_on_two_factor(browser)

    browser.post("/accounts/delete/", {"username": "leaver"})

    assert Session.objects.count() == 1
    assert (who(browser), who(elsewhere), who(bystander)) == ("", "", "rival")
    assert api.get("/api/v1/me").status_code == 401
    assert not leaver.authenticator_set.exists()
    call_command("dumpdata", output=tmp_path / "everything.json")
    assert "leaver" not in (tmp_path / "everything.json").read_text()
    team = Team.objects.get(submissions=submission)
    assert (list(team.members), allowance(team, cast.phase).left_in_all) == ([], 2)
    board = api_of(None).get("/api/v1/competitions/signs/tasks/words/leaderboard").json()
    assert [item["team"] for item in board["items"]] == [team.name]
    assert who(sign_up("leaver", "leaver@example.org").client) == "leaver"


def test_chosen_team_name_and_teammates_stay(cast):
    browser_of(cast.outsider).post(cast.team.invitation_path, {"sent": 1})
    sign_in("participant").client.post("/accounts/delete/", {"username": "participant"})
    assert [member.user for member in Team.objects.get(name="Home team").members] == [cast.outsider]


def test_deletion_needs_the_username_and_a_recent_password(member):
    assert "Your username is" in sign_in("member").client.post("/accounts/delete/", {"username": "yes"}).text
    assert "reauthenticate" in browser_of(member).post("/accounts/delete/", {"username": "member"}).url
    assert who(sign_in("member").client) == "member"


def test_password_is_asked_before_the_form_and_a_form_that_was_open_longer_is_not_dropped(member):
    browser = browser_of(member)
    assert "reauthenticate" in browser.get("/accounts/delete/").url
    check = browser.post("/accounts/delete/", {"username": "member"}).url
    browser.post(check, {"password": "mistyped"})
    assert "Your account is deleted" in browser.post(check, {"password": "member-password"}, follow=True).text


def test_only_organizer_of_a_competition_stays_until_there_is_another_who_can_sign_in(cast):
    browser, blocked = sign_in("organizer").client, make_user("blocked", is_staff=True, is_active=False)
    cast.competition.organizers.add(blocked)
    for page in (browser.get("/accounts/delete/"), browser.post("/accounts/delete/", {"username": "organizer"})):
        assert "the only organizer of &quot;Signs&quot;" in page.text and "Delete my account" not in page.text
    cast.competition.organizers.add(make_user("successor", is_staff=True))
    browser.post("/accounts/delete/", {"username": "organizer"})
    assert not User.objects.filter(username="organizer").exists()


def test_last_superuser_stays(operator):
    make_user("kept out of the admin", is_superuser=True)
    assert "only superuser" in sign_in("operator").client.post("/accounts/delete/", {"username": "operator"}).text


@pytest.mark.parametrize(("verified", "statuses"), [(True, [409, 201]), (False, [201, 409])])
def test_returning_address_inherits_the_spent_quota_only_if_it_is_proved(cast, verified, statuses):
    cast.submit()
    EmailAddress.objects.create(user=cast.participant, email=cast.participant.email, verified=True)
    sign_in("participant").client.post("/accounts/delete/", {"username": "participant"})
    returned = make_user("returned")
    EmailAddress.objects.create(user=returned, email="participant@example.org", verified=verified)
    paths = [f"/api/v1/competitions/signs/{path}" for path in ("join", "team/rejoin")]
    assert [api_of(returned).post(path, {}, content_type="application/json").status_code for path in paths] == statuses


def with_proved_address(username, address):
    user = make_user(username)
    EmailAddress.objects.create(user=user, email=address, verified=True)
    return user


def test_new_secret_key_brings_no_fresh_quota(cast, settings):
    cast.submit()
    EmailAddress.objects.create(user=cast.participant, email="one@example.org", verified=True)
    close_account(cast.participant)
    settings.SECRET_KEY = "another key"
    returned, stranger = with_proved_address("returned", "one@example.org"), with_proved_address("new", "a@example.org")
    replies = [
        api_of(user).post("/api/v1/competitions/signs/join", {}, "application/json") for user in (returned, stranger)
    ]
    assert [reply.status_code for reply in replies] == [409, 201]


@pytest.mark.parametrize(("at_upgrade", "later"), [("old key", "new key"), ("new key", "old key")])
def test_digest_from_before_the_stored_key_is_recognized(transactional_db, settings, at_upgrade, later):
    released = salted_hmac("address", "one@example.org", "old key", algorithm="sha256").hexdigest()
    settings.SECRET_KEY = at_upgrade
    with before("accounts", "0006_address_key") as apps:
        gone = apps.get_model("accounts", "User").objects.create(username="deleted-1", address_digest=released)
    settings.SECRET_KEY = later
    returned = with_proved_address("returned", "one@example.org")
    assert accounts_of(returned) == [returned.pk, gone.pk]
    assert not User.objects.filter(address_digest=released).exists()
