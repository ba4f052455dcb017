"""What a visitor does on the account pages."""

import base64
import re
import time

from cryptography.hazmat.primitives.hashes import SHA1
from cryptography.hazmat.primitives.twofactor.totp import TOTP
from django.contrib.auth import get_user

from tests.competitions.cast import browser_of

NEW_PASSWORD = "vellum and oak gall"


def sign_up(username="newcomer", email="newcomer@example.org", password=NEW_PASSWORD, **request):
    fields = {"username": username, "email": email, "password1": password}
    return browser_of(None).post("/accounts/signup/", fields, **request)


def sign_in(login, password=None, **request):
    fields = {"login": login, "password": password or f"{login}-password"}
    return browser_of(None).post("/accounts/login/", fields, **request)


def who(browser):
    return get_user(browser).username


def set_password_by(link):
    browser = browser_of(None)
    form_page = browser.get(link).get("Location", link)
    return browser.post(form_page, {"password1": NEW_PASSWORD, "password2": NEW_PASSWORD})


def link_in(text):
    return re.search(r"http://127\.0\.0\.1:8000/accounts/[^\s<]+", text)[0]


def app_code(secret):
    return TOTP(base64.b32decode(secret), 6, SHA1(), 30).generate(time.time()).decode()


def turn_on_two_factor(browser):
    """Returns the app's secret."""
    secret = browser.get("/accounts/2fa/totp/activate/").context["form"].secret
    browser.post("/accounts/2fa/totp/activate/", {"code": app_code(secret)})
    return secret
