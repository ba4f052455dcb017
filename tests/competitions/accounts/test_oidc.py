import runpy

import httpx
import pytest
from django.core.management import CommandError, call_command

from competitions.accounts.models import User
from portal.settings import accounts
from tests.competitions.accounts.provider import PERSON, serving_provider
from tests.competitions.accounts.visiting import turn_on_two_factor, who
from tests.competitions.cast import browser_of, make_user
from tests.competitions.migrating import before

LOGIN = "/accounts/oidc/sso/login/"


@pytest.fixture
def point_at(settings, monkeypatch):
    def point(variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        settings.SOCIALACCOUNT_PROVIDERS = runpy.run_path(accounts.__file__)["SOCIALACCOUNT_PROVIDERS"]
        return settings.SOCIALACCOUNT_PROVIDERS["openid_connect"]["APPS"][0]

    return point


@pytest.fixture
def provider(db, point_at):
    with serving_provider() as variables:
        yield point_at(variables)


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
    assert "Nothing is changed yet" in old_session.get(check).text
    through_provider(old_session, check).post("/accounts/delete/", {"username": "scholar"})
    assert not User.objects.get().is_active


def test_wrong_client_secret_signs_nobody_in(provider):
    provider["secret"] = "outdated"
    assert who(through_provider(browser_of(None))) == ""


def test_provider_that_fails_is_named_as_the_cause(provider):
    provider["settings"]["server_url"] += "/elsewhere"
    reply = browser_of(None).post(LOGIN)
    assert (reply.status_code, "did not answer" in reply.text) == (503, True)


def test_same_subject_at_another_issuer_is_another_person(db, point_at):
    with serving_provider() as old, serving_provider() as new:
        point_at(old)
        through_provider(browser_of(None))
        point_at(new)
        assert who(through_provider(browser_of(None))) not in ("scholar", "")
        point_at(old)
        assert who(through_provider(browser_of(None))) == "scholar"


def test_connections_page_lists_only_the_links_that_sign_in(db, point_at, settings):
    def lists_a_link():
        return 'name="account"' in browser.get("/accounts/3rdparty/").text

    with serving_provider() as old, serving_provider() as new:
        point_at(old)
        browser = through_provider(browser_of(None))
        assert lists_a_link()
        point_at(old)["settings"]["server_url"] += "/.well-known/openid-configuration"
        assert lists_a_link()
        point_at(new)
        assert not lists_a_link()
        call_command("move_sso_links", old["RUBRIC_OIDC_URL"], new["RUBRIC_OIDC_URL"])
        assert lists_a_link()
        point_at(old)["settings"]["server_url"] += "/elsewhere"
        assert not lists_a_link()
    del settings.SOCIALACCOUNT_PROVIDERS["openid_connect"]["APPS"]
    assert not lists_a_link()


def test_operator_moves_the_links_with_a_provider_that_has_moved(db, point_at):
    with serving_provider() as old, serving_provider() as new:
        point_at(old)
        through_provider(browser_of(None))
        with pytest.raises(CommandError, match="No link was moved"):
            call_command("move_sso_links", "https://unknown.example.org", new["RUBRIC_OIDC_URL"])
        assert call_command("move_sso_links", old["RUBRIC_OIDC_URL"], new["RUBRIC_OIDC_URL"]) == "Links moved: 1."
        point_at(new)
        assert who(through_provider(browser_of(None))) == "scholar"


@pytest.mark.parametrize("has_id_token", [True, False])
def test_upgrade_binds_a_link_to_the_issuer_that_made_it(transactional_db, point_at, has_id_token):
    with serving_provider() as old, serving_provider() as new:
        claims = {"userinfo": PERSON} | ({"id_token": {"iss": old["RUBRIC_OIDC_URL"]}} if has_id_token else {})
        point_at(new if has_id_token else old)
        with before("accounts", "0007_links_by_issuer") as apps:
            user = apps.get_model("accounts", "User").objects.create(username="linked")
            links = apps.get_model("socialaccount", "SocialAccount").objects
            links.create(user=user, provider="sso", uid=PERSON["sub"], extra_data=claims)
        point_at(old)
        assert who(through_provider(browser_of(None))) == "linked"
        point_at(new)
        assert who(through_provider(browser_of(None))) == "scholar"
