import pytest
from django.apps import apps
from django.contrib import admin
from django.contrib.admin.models import LogEntry

from competitions.accounts.models import User
from tests.competitions.accounts.visiting import (
    NEW_PASSWORD,
    link_in,
    set_password_by,
    sign_in,
    turn_on_two_factor,
    who,
)
from tests.competitions.cast import browser_of, make_user
from tests.competitions.organizing.admin.desk import Desk, text_of

USERS = "/admin/accounts/user/"


def act(actor, action, user, **fields):
    return browser_of(actor).post(USERS, {"action": action, "_selected_action": user.pk, **fields}, follow=True)


def test_organizer_cannot_reach_users(member):
    organizer = make_user("organizer", is_staff=True)
    for path in ("", "add/", *(f"{member.pk}/{page}/" for page in ("change", "password", "history", "delete"))):
        assert browser_of(organizer).get(USERS + path).status_code == 403
    assert act(organizer, "make_reset_links", member).status_code == 403


def test_groups_and_the_account_librarys_secrets_are_not_in_the_admin():
    shown = {model._meta.app_label for model in apps.get_models() if admin.site.is_registered(model)}
    assert "accounts" in shown
    assert not shown & {"auth", "account", "mfa", "socialaccount"}


def test_one_checkbox_makes_an_organizer(operator, member):
    assert browser_of(member).get("/admin/", follow=True).status_code == 403
    page = browser_of(operator).get(f"{USERS}{member.pk}/change/").text
    assert "May create competitions" in page and "user_permissions" not in page
    fields = {"username": "member", "email": member.email, "is_active": "on", "is_staff": "on"}
    browser_of(operator).post(f"{USERS}{member.pk}/change/", fields)
    assert browser_of(member).get("/admin/").status_code == 200


def test_superuser_adds_an_organizer(operator):
    fields = {"username": "chair", "email": "Chair@example.org", "password1": NEW_PASSWORD, "password2": NEW_PASSWORD}
    browser_of(operator).post(f"{USERS}add/", {**fields, "is_staff": "on"})
    assert sign_in("chair@example.org", NEW_PASSWORD).client.get("/admin/").status_code == 200


def test_superuser_lets_a_locked_out_user_back_in(operator, member):
    turn_on_two_factor(sign_in("member").client)
    set_password_by(link_in(act(operator, "make_reset_links", member).text))
    act(operator, "remove_second_factor", member)
    assert who(sign_in("member", NEW_PASSWORD).client) == "member"


@pytest.mark.parametrize("in_bulk", [False, True])
def test_deleting_in_the_admin_anonymizes(cast, operator, in_bulk):
    submission = cast.submit()
    if in_bulk:
        act(operator, "delete_selected", cast.participant, post="yes")
    else:
        browser_of(operator).post(f"{USERS}{cast.participant.pk}/delete/", {"post": "yes"})
    gone = User.objects.get(submissions=submission)
    assert (gone.username[:8], gone.email, gone.is_active) == ("deleted-", "", False)
    assert LogEntry.objects.get().object_repr == gone.username


def test_superuser_cannot_delete_themselves_in_the_admin(operator):
    assert "Your own account" in act(operator, "delete_selected", operator, post="yes").text
    assert who(sign_in("operator").client) == "operator"


@pytest.mark.parametrize("role", ["is_staff", "is_superuser", "is_active"])
def test_superuser_gives_up_a_role_only_if_there_is_another(operator, role):
    assert "only superuser" in text_of(Desk(operator).fill(operator, **{role: None}))
    assert User.objects.filter(**{role: True}).count() == 1
    successor = make_user("successor", is_staff=True, is_superuser=True)
    Desk(operator).fill(operator, **{role: None})
    assert User.objects.get(**{role: True}) == successor


def test_rename_that_differs_from_another_user_only_in_case_is_refused(operator, member):
    make_user("bob")
    assert "already exists" in text_of(Desk(operator).fill(member, username="Bob"))
    assert who(sign_in("bob").client) == "bob"
