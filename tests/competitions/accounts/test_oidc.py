import runpy

import httpx
import pytest

from competitions.accounts.models import User
from portal.settings import accounts
from tests.competitions.accounts.provider import serving_provider
from tests.competitions.accounts.visiting import turn_on_two_factor, who
from tests.competitions.cast import browser_of, make_user

LOGIN = "/accounts/oidc/sso/login/"


@pytest.fixture
def provider(db, settings, monkeypatch):
    with serving_provider() as variables:
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        settings.SOCIALACCOUNT_PROVIDERS = runpy.run_path(accounts.__file__)["SOCIALACCOUNT_PROVIDERS"]
        yield settings.SOCIALACCOUNT_PROVIDERS["openid_connect"]["APPS"][0]


def through_provider(browser, start=LOGIN):
    onward = browser.post(start)["Refresh"].removeprefix("0; url=")
    browser.get(httpx.get(onward).headers["Location"], follow=True)
    return browser


def test_site_without_a_provider_offers_none(db):
    assert "Continue with" not in browser_of(None).get("/accounts/login/").text
    assert browser_of(None).get(LOGIN).status_code == 404


def test_first_sign_in_makes_an_account_and_the_next_finds_it(provider):
    assert "Continue with University" in browser_of(None).get("/accounts/login/").text
    assert [who(through_provider(browser_of(None))) for _ in range(2)] == ["scholar", "scholar"]
    assert User.objects.get().email == "scholar@example.org"


def test_same_address_does_not_open_an_existing_account(provider):
    make_user("scholar", is_staff=True)
    assert who(through_provider(browser_of(None))) != "scholar"


def test_provider_does_not_replace_the_second_factor(provider):
    turn_on_two_factor(through_provider(browser_of(None)))
    assert who(through_provider(browser_of(None))) == ""


def test_user_with_no_password_signs_in_again_to_delete_the_account(provider):
    through_provider(browser_of(None))
    old_session = browser_of(User.objects.get())
    check = old_session.post("/accounts/delete/", {"username": "scholar"}).url
    assert check == f"{LOGIN}?next=%2Faccounts%2Fdelete%2F"
    through_provider(old_session, check).post("/accounts/delete/", {"username": "scholar"})
    assert not User.objects.get().is_active


def test_wrong_client_secret_signs_nobody_in(provider):
    provider["secret"] = "outdated"
    assert who(through_provider(browser_of(None))) == ""


def test_provider_that_fails_is_named_as_the_cause(provider):
    provider["settings"]["server_url"] += "/elsewhere"
    reply = browser_of(None).post(LOGIN)
    assert (reply.status_code, "did not answer" in reply.text) == (503, True)
