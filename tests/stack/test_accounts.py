"""Signing up in Chromium, on Postgres, through a real SMTP server and a real OpenID Connect provider."""

import re
import ssl
from contextlib import contextmanager
from urllib.parse import quote

import pytest
import trustme
from playwright.sync_api import expect

from tests.competitions.mail_server import PASSWORD, USERNAME, serving_mail
from tests.stack.browser import page_faults
from tests.stack.openid_provider import PERSON, openid_provider
from tests.stack.site import Site

pytestmark = pytest.mark.stack
AUTHORITY = trustme.CA()
AGE_SIGN_INS = """
from django.contrib.sessions.backends.db import SessionStore
from django.contrib.sessions.models import Session
for session in map(SessionStore, Session.objects.values_list("pk", flat=True)):
    for record in session.get("account_authentication_methods", []):
        record["at"] -= 3600
    session.save()
"""


@pytest.fixture(scope="module")
def site(postgres, tmp_path_factory):
    with Site(tmp_path_factory.mktemp("site"), DATABASE_URL=postgres.new_database()) as site:
        AUTHORITY.cert_pem.write_to_path(site.folder / "authority.pem")
        yield site


@contextmanager
def serving_with_mail(site, scheme, kind, **variables):
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    AUTHORITY.issue_cert("127.0.0.1").configure_cert(context)
    with serving_mail(**{kind: context}) as server:
        variables["EMAIL_URL"] = f"{scheme}://{USERNAME}:{quote(PASSWORD)}@127.0.0.1:{server.port}"
        site.start("web", options=["--processes=1"], SSL_CERT_FILE=str(site.folder / "authority.pem"), **variables)
        try:
            yield server
        finally:
            site.kill("web")


def press(page, name):
    page.get_by_role("button", name=name).click()


@pytest.mark.parametrize(("scheme", "kind"), [("smtp+tls", "starttls"), ("smtps", "implicit_tls")])
def test_newcomer_corrects_the_address_opens_the_link_and_later_deletes_the_account(site, page, scheme, kind):
    with serving_with_mail(site, scheme, kind) as mail:
        page.goto(f"{site.url}/accounts/signup/?next=/accounts/tokens/")
        page.get_by_label("Username").fill("newcomer")
        page.get_by_label("Email").fill(f"{kind}@exmaple.example.org")
        page.get_by_label("Password").fill("vellum and oak gall")
        press(page, "Sign up")
        expect(page.get_by_role("heading", name="Check your mail")).to_be_visible()
        assert page_faults(page) == []
        page.get_by_label("Email").fill(f"{kind}@example.org")
        press(page, "Send the link there")
        expect(page.locator("main strong")).to_have_text(f"{kind}@example.org")
        assert mail.recipients == [f"{kind}@exmaple.example.org", f"{kind}@example.org"]
        page.goto(re.search(rf"{site.url}/\S+", mail.texts[1])[0])
        press(page, "Confirm")

        page.get_by_label("Token name").fill("Lab server")
        press(page, "Create a token")
        page.get_by_label("Password").fill("vellum and oak gall")
        press(page, "Confirm")
        expect(page.get_by_label("Your new token")).to_have_value(re.compile("^rubric_"))
        assert page_faults(page) == []
        page.reload()
        expect(page.get_by_role("button", name="Revoke")).to_have_count(1)

        page.get_by_role("link", name="Delete account").click()
        page.get_by_label("Type your username").fill("newcomer")
        press(page, "Delete my account")
        expect(page.get_by_text("Your account is deleted.")).to_be_visible()


def test_provider_signs_up_with_an_address_that_needs_no_mail_and_confirms_a_deletion(site, page, tmp_path):
    with (
        openid_provider(tmp_path, site.url) as variables,
        serving_with_mail(site, "smtp+tls", "starttls", **variables) as mail,
    ):
        page.goto(f"{site.url}/accounts/signup/?next=/accounts/email/")
        page.get_by_role("link", name="Continue with University").click()
        press(page, "Continue")
        page.get_by_label("Username").fill(PERSON["username"])
        page.get_by_label("Password").fill(PERSON["password"])
        press(page, "Sign in at the university")
        press(page, "Authorize")
        expect(page.get_by_text(f"Your verified address is {PERSON['email']}")).to_be_visible()
        assert mail.recipients == []

        site.python(AGE_SIGN_INS)
        page.get_by_role("link", name="Delete account").click()
        press(page, "Continue")
        press(page, "Authorize")
        page.get_by_label("Type your username").fill(PERSON["username"])
        press(page, "Delete my account")
        expect(page.get_by_text("Your account is deleted.")).to_be_visible()
