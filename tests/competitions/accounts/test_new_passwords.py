"""Every way to a new password revokes the account's API tokens, and nobody else's."""

from unittest.mock import patch

import pytest
from django.contrib.auth.hashers import make_password
from django.core.management import call_command

from competitions.accounts.models import User
from competitions.accounts.users import reset_link
from tests.competitions.accounts.visiting import NEW_PASSWORD, set_password_by, sign_in, who
from tests.competitions.cast import api_of, browser_of

TWICE = {"password1": NEW_PASSWORD, "password2": NEW_PASSWORD}


def by_reset_link(member, operator):
    set_password_by(reset_link(member))


def by_own_page(member, operator):
    sign_in("member").client.post("/accounts/password/change/", {"oldpassword": "member-password", **TWICE})


def by_admin(member, operator):
    browser_of(operator).post(f"/admin/accounts/user/{member.pk}/password/", TWICE)


def by_disabling_it(member, operator):
    fields = {"usable_password": "false", "unset-password": "1"}
    browser_of(operator).post(f"/admin/accounts/user/{member.pk}/password/", fields)


def by_command(member, operator):
    with patch("getpass.getpass", return_value=NEW_PASSWORD):
        call_command("changepassword", "member")


@pytest.mark.parametrize("change", [by_reset_link, by_own_page, by_admin, by_disabling_it, by_command])
def test_new_password_revokes_the_tokens(member, operator, change):
    own, other = api_of(member), api_of(operator)
    change(member, operator)
    assert [api.get("/api/v1/me").status_code for api in (own, other)] == [401, 200]


def test_stronger_hash_of_the_same_password_revokes_nothing(member):
    weak = make_password("member-password", salt="short")
    User.objects.update(password=weak)
    api = api_of(member)
    assert who(sign_in("member").client) == "member"
    assert User.objects.get().password != weak
    assert api.get("/api/v1/me").status_code == 200


def test_page_says_that_the_tokens_will_go(member):
    assert "revokes the account" in sign_in("member").client.get("/accounts/password/change/").text
