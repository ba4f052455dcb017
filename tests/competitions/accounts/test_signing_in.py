import pytest
from django.core.management import CommandError, call_command

from tests.competitions.accounts.visiting import (
    NEW_PASSWORD,
    app_code,
    set_password_by,
    sign_in,
    sign_up,
    turn_on_two_factor,
    who,
)
from tests.competitions.cast import browser_of


def test_newcomer_is_signed_in_at_once_and_later_by_username_or_address(db, mailoutbox):
    assert who(sign_up().client) == "newcomer"
    for login in ("Newcomer", "NEWCOMER@example.org"):
        assert who(sign_in(login, NEW_PASSWORD).client) == "newcomer"
    assert mailoutbox == []


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"password": "gall nut"}, "too short"),
        ({"password": "password123"}, "too common"),
        ({"password": "newcomer12"}, "too similar"),
        ({"username": "newcomer@example.org"}, "only letters, digits"),
        ({"username": "Member"}, "already exists"),
    ],
)
def test_sign_up_says_what_to_fix(member, fields, reason):
    assert reason in sign_up(**fields).text


def test_sign_up_does_not_reveal_a_registered_address_or_take_over_its_account(member):
    assert who(sign_up(email="member@example.org").client) == "newcomer"
    assert who(sign_in("member@example.org", "member-password").client) == "member"


def test_sign_in_link_leads_back_to_the_page(cast):
    assert "/accounts/login/?next=%2Fc%2Fsigns%2F%3Fa%3D1" in browser_of(None).get("/c/signs/?a=1").text
    assert '/accounts/signup/?next=%2Fc%2F"' in browser_of(None).get("/accounts/login/?next=/c/").text


def test_changed_password_ends_other_sessions(member):
    here, elsewhere = sign_in("member").client, sign_in("member").client
    fields = {"oldpassword": "member-password", "password1": NEW_PASSWORD, "password2": NEW_PASSWORD}
    here.post("/accounts/password/change/", fields)
    assert (who(here), who(elsewhere)) == ("member", "")


@pytest.mark.parametrize("path", ["password/reset/", "password/reset/done/"])
def test_site_without_mail_promises_none(db, path):
    assert "This site sends no mail" in browser_of(None).get(f"/accounts/{path}", follow=True).text
    assert browser_of(None).get("/accounts/confirm-email/").status_code == 404


def test_address_changes_without_mail(member, mailoutbox):
    sign_in("member").client.post("/accounts/email/", {"email": "Moved@example.org"})
    assert who(sign_in("moved@example.org", "member-password").client) == "member"
    assert who(sign_in("member@example.org", "member-password").client) == ""
    assert mailoutbox == []


def test_operators_reset_link_works_once(member):
    link = call_command("reset_link", "Member")
    set_password_by(link)
    assert who(sign_in("member", NEW_PASSWORD).client) == "member"
    assert browser_of(None).get(link).context["token_fail"]
    with pytest.raises(CommandError, match="no user 'nobody'"):
        call_command("reset_link", "nobody")


def test_second_factor_is_an_app_code_or_a_recovery_code_that_works_once(member):
    def with_code(code):
        browser = sign_in("member").client
        browser.post("/accounts/2fa/authenticate/", {"code": code})
        return who(browser)

    browser = sign_in("member").client
    secret = turn_on_two_factor(browser)
    recovery = browser.get("/accounts/2fa/recovery-codes/").context["unused_codes"][0]
    codes = ["wrong", app_code(secret), recovery, recovery]
    assert [with_code(code) for code in codes] == ["", "member", "member", ""]


def test_neither_the_admin_nor_a_reset_link_skips_the_second_factor(operator):
    turn_on_two_factor(sign_in("operator").client)
    reply = browser_of(None).post("/admin/login/", {"username": "operator", "password": "operator-password"})
    assert (reply.url.partition("?")[0], who(reply.client)) == ("/accounts/login/", "")
    assert who(set_password_by(call_command("reset_link", "operator")).client) == ""
    assert sign_in("operator", NEW_PASSWORD).url == "/accounts/2fa/authenticate/"
    call_command("turn_off_two_factor", "operator")
    assert who(sign_in("operator", NEW_PASSWORD).client) == "operator"


def test_both_pages_that_ask_for_a_code_mention_recovery_codes(member):
    browser = sign_in("member").client
    turn_on_two_factor(browser)
    for page in (sign_in("member", follow=True), browser.get("/accounts/2fa/reauthenticate/")):
        assert 'name="code"' in page.text and "one of your recovery codes" in page.text
