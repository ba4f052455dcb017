"""Names that must differ compare alike on SQLite and on Postgres."""

import pytest
from django.core.management import CommandError, call_command
from django.db import IntegrityError

from competitions.accounts.models import User
from competitions.catalog.models import AuditEntry
from competitions.names import told_apart
from competitions.participants import teams
from competitions.participants.models import Team
from tests.competitions.accounts.visiting import NEW_PASSWORD, sign_in, sign_up, who
from tests.competitions.cast import make_user
from tests.competitions.migrating import before
from tests.competitions.organizing.admin.desk import Desk, text_of

ALIKE = [("Équipe", "équipe"), ("Команда", "КОМАНДА"), ("ΟΔΟΣ", "οδοσ"), ("Straße", "STRASSE")]


@pytest.mark.parametrize(("first", "second"), [*ALIKE, ("\u00c9quipe", "E\u0301quipe")])
def test_team_cannot_take_a_name_that_differs_only_in_case(cast, first, second):
    teams.change_details(cast.team, name=first, affiliation="")
    with pytest.raises(teams.Refused, match="has joined already"):
        teams.create_team(cast.outsider, cast.competition, name=second)
    with pytest.raises(teams.Refused, match="has joined already"):
        teams.change_details(cast.rival_team, name=second, affiliation="")
    assert teams.free_name(cast.competition, second) == f"{second} 2"
    with pytest.raises(IntegrityError):
        Team.objects.bulk_create([Team(competition=cast.competition, name=second)])


def test_accent_tells_names_apart_and_a_team_can_change_its_own_case(cast):
    team = teams.change_details(cast.team, name="Équipe", affiliation="")
    assert teams.create_team(cast.outsider, cast.competition, name="Equipe").name == "Equipe"
    assert teams.change_details(team, name="ÉQUIPE", affiliation="").name == "ÉQUIPE"


@pytest.mark.parametrize(("first", "second"), ALIKE)
def test_username_is_taken_and_signs_in_whatever_its_case(db, first, second):
    sign_up(first)
    assert "already exists" in sign_up(second, "other@example.org").text
    assert who(sign_in(first.lower(), NEW_PASSWORD).client) == first


def test_operator_cannot_make_a_second_account_of_a_name(cast):
    operator = make_user("Émile", is_staff=True, is_superuser=True)
    assert "already exists" in text_of(Desk(operator).fill(cast.outsider, username="émile"))
    with pytest.raises(CommandError, match="already taken"):
        call_command("createsuperuser", username="émile", email="", interactive=False)


def test_method_is_found_whatever_its_case(cast):
    assert cast.submit(method="Écriture").method == cast.submit(method="éCRITURE").method


def test_number_makes_a_name_unlike_later_ones_too_and_keeps_it_short():
    names = ["Ab", "ab", "AB 2", "aB", "Abcde", "ABCDE"]
    assert told_apart(names, separator=" ", max_length=5) == ["Ab", "ab 3", "AB 2", "aB 4", "Abcde", "ABC 2"]


def test_upgrade_renames_the_later_of_two_teams_and_says_so(transactional_db):
    with before("participants", "0002_name_keys") as apps:
        competitions = apps.get_model("catalog", "Competition").objects
        first, second = (competitions.create(title=slug, slug=slug) for slug in ("first", "second"))
        for competition, name in [(first, "Straße"), (first, "STRASSE"), (second, "strasse")]:
            apps.get_model("participants", "Team").objects.create(competition=competition, name=name)
    assert list(Team.objects.order_by("pk").values_list("name", flat=True)) == ["Straße", "STRASSE 2", "strasse"]
    assert AuditEntry.objects.get().detail == "STRASSE → STRASSE 2: an older team has that name"


def test_upgrade_renames_the_later_of_two_users_who_can_still_sign_in(transactional_db, caplog):
    with before("accounts", "0004_username_keys") as apps:
        for username, address in [("Émile", "first@example.org"), ("émile", "second@example.org")]:
            user = User(password="")
            user.set_password(f"{address}-password")
            apps.get_model("accounts", "User").objects.create(username=username, email=address, password=user.password)
    assert [who(sign_in(address).client) for address in ("first@example.org", "second@example.org")] == [
        "Émile",
        "émile-2",
    ]
    assert "The user émile is now émile-2" in caplog.text
