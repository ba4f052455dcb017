import re

from competitions.accounts.models import ApiToken
from competitions.accounts.tokens import create_token
from tests.competitions.accounts.visiting import sign_in
from tests.competitions.cast import browser_of


def ask_who(token):
    return browser_of(None).get("/api/v1/me", headers={"Authorization": f"Bearer {token}"})


def test_token_is_shown_once_stored_hashed_and_works_until_revoked(member):
    browser = sign_in("member").client
    reply = browser.post("/accounts/tokens/", {"name": "Lab server"})
    token = re.search(r"rubric_[\w-]+", reply.text)[0]
    assert "no-store" in reply["Cache-Control"]
    assert ask_who(token).json() == {"username": "member", "email": "member@example.org", "teams": []}
    listing = browser.get("/accounts/tokens/").text
    assert "Lab server" in listing
    assert token not in listing + str(list(ApiToken.objects.values()))
    browser.post(f"/accounts/tokens/{ApiToken.objects.get().pk}/revoke/")
    assert ask_who(token).status_code == 401


def test_old_session_gives_the_password_again_before_it_gets_a_token(member):
    browser = sign_in("member").client
    session = browser.session
    session["account_authentication_methods"][0]["at"] -= 601
    session.save()
    check = browser.post("/accounts/tokens/", {"name": "Lab server"}).url
    assert not member.tokens.exists()
    assert "rubric_" in browser.post(check, {"password": "member-password"}, follow=True).text


def test_token_is_revoked_by_its_owner_alone(member, operator):
    token = create_token(member, name="Lab server")
    assert browser_of(operator).post(f"/accounts/tokens/{ApiToken.objects.get().pk}/revoke/").status_code == 404
    assert ask_who(token).status_code == 200
