import re

from django.db.models import F

from competitions.accounts.models import ApiToken
from competitions.accounts.tokens import USE_RECORDED_EVERY, create_token
from tests.competitions.accounts.visiting import sign_in
from tests.competitions.cast import browser_of


def ask_who(token):
    return browser_of(None).get("/api/v1/me", headers={"Authorization": f"Bearer {token}"})


def test_token_is_shown_once_stored_hashed_and_works_until_revoked(member):
    browser = sign_in("member").client
    reply = browser.post("/accounts/tokens/", {"name": "Lab server"}, follow=True)
    token = re.search(r"rubric_[\w-]{43}", reply.text)[0]
    assert "no-store" in reply["Cache-Control"]
    assert ask_who(token).json() == {"username": "member", "email": "member@example.org", "teams": []}
    listing = browser.get("/accounts/tokens/").text
    assert "Lab server" in listing
    assert token not in listing + str([*ApiToken.objects.values(), *browser.session.items(), browser.cookies])
    browser.post(f"/accounts/tokens/{ApiToken.objects.get().pk}/revoke/")
    assert ask_who(token).status_code == 401


def test_old_session_gives_the_password_again_before_it_gets_a_token(member):
    browser = sign_in("member").client
    session = browser.session
    session["account_authentication_methods"][0]["at"] -= 601
    session.save()
    check = browser.post("/accounts/tokens/", {"name": "Lab server"}).url
    assert not member.tokens.exists()
    assert "Your new token" in browser.post(check, {"password": "member-password"}, follow=True).text


def test_token_is_revoked_by_its_owner_alone(member, operator):
    token = create_token(member, name="Lab server")
    assert browser_of(operator).post(f"/accounts/tokens/{ApiToken.objects.get().pk}/revoke/").status_code == 404
    assert ask_who(token).status_code == 200


def test_new_token_is_shown_on_a_page_that_can_be_reloaded_and_to_its_owner_alone(member, operator):
    made = sign_in("member").client.post("/accounts/tokens/", {"name": "Lab server"})
    assert (made.status_code, made.url) == (302, "/accounts/tokens/")
    next_user = browser_of(operator)
    next_user.cookies.update(made.cookies)
    pages = [browser.get(made.url).text for browser in (next_user, made.client, made.client)]
    assert (["Your new token" in page for page in pages], member.tokens.count()) == ([False, True, False], 1)


def test_list_shows_how_a_token_starts_and_its_last_use(member):
    token, browser = create_token(member, name="Lab server"), browser_of(member)
    page = browser.get("/accounts/tokens/").text
    assert f"<code>{token[:11]}…</code>" in page and "Never used" in page
    ask_who(token)
    first_use = member.tokens.get().last_used_at
    ask_who(token)
    assert member.tokens.get().last_used_at == first_use
    member.tokens.update(last_used_at=F("last_used_at") - USE_RECORDED_EVERY)
    ask_who(token)
    assert member.tokens.get().last_used_at > first_use
    assert "Last used" in browser.get("/accounts/tokens/").text


def test_token_of_an_earlier_release_is_not_called_unused_and_gets_its_prefix_at_its_next_use(member):
    token = create_token(member, name="Lab server")
    member.tokens.update(prefix="")
    assert "No use recorded" in browser_of(member).get("/accounts/tokens/").text
    ask_who(token)
    assert member.tokens.get().prefix == token[:11]
