import socket

import pytest
from allauth.account.models import EmailAddress

from competitions.accounts.models import User
from tests.competitions.accounts.visiting import NEW_PASSWORD, link_in, set_password_by, sign_in, sign_up, who
from tests.competitions.cast import browser_of


@pytest.fixture(autouse=True)
def verifying_site(settings, db):
    settings.SENDS_MAIL = settings.VERIFIES_MAIL = True
    settings.ACCOUNT_EMAIL_VERIFICATION = "mandatory"


def ask_for_reset(email):
    return browser_of(None).post("/accounts/password/reset/", {"email": email}, follow=True, HTTP_HOST="localhost:9")


def test_newcomer_is_signed_in_only_by_the_mailed_link(mailoutbox):
    browser = sign_up().client
    assert who(browser) == who(sign_in("newcomer", NEW_PASSWORD).client) == ""
    assert mailoutbox[0].subject.startswith("[Rubric] ")
    browser.post(link_in(mailoutbox[0].body))
    assert who(browser) == "newcomer"


def test_sign_up_with_a_registered_address_looks_the_same_and_makes_no_account(member):
    known, unknown = sign_up("first", "member@example.org"), sign_up("second")
    assert known.url == unknown.url == "/accounts/confirm-email/"
    assert not User.objects.filter(username="first").exists()


def test_reset_answers_alike_for_any_address_and_links_to_the_sites_own_host(member, mailoutbox):
    assert ask_for_reset("member@example.org").text == ask_for_reset("unknown@example.org").text
    set_password_by(link_in(mailoutbox[0].body))
    member.refresh_from_db()
    assert member.check_password(NEW_PASSWORD)


def test_reset_mail_to_one_address_is_limited(member, mailoutbox):
    assert [ask_for_reset("member@example.org").status_code for _ in range(6)] == [200] * 5 + [429]
    assert len(mailoutbox) == 5


def test_new_address_counts_only_once_verified(mailoutbox):
    sign_up().client.post(link_in(mailoutbox[0].body))
    browser = sign_in("newcomer", NEW_PASSWORD).client
    page = browser.post("/accounts/email/", {"email": "moved@example.org", "action_add": ""}, follow=True).text
    assert "Cancel the change" in page
    assert User.objects.get().email == "newcomer@example.org"
    browser.post(link_in(mailoutbox[1].body))
    assert User.objects.get().email == "moved@example.org"


def test_superuser_made_without_an_address_can_sign_in():
    User.objects.create_superuser("operator", "", "operator-password")
    assert who(sign_in("operator").client) == "operator"


def test_mail_server_that_is_down_is_named_as_the_cause(settings):
    settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        settings.EMAIL_HOST, settings.EMAIL_PORT = not_listening.getsockname()
        reply = sign_up()
    assert (reply.status_code, "The mail could not be sent" in reply.text) == (503, True)


@pytest.mark.parametrize("retry", [sign_up, lambda: sign_in("newcomer", NEW_PASSWORD)], ids=["sign-up", "sign-in"])
def test_retry_after_a_failed_sign_up_mail_sends_the_link(mail_server, retry):
    with mail_server.answering(RCPT="450 Try later"):
        assert [sign_up().status_code, retry().status_code] == [503, 503]
    reply = retry()
    assert (reply.url, mail_server.recipients) == ("/accounts/confirm-email/", ["newcomer@example.org"])
    reply.client.post(link_in(mail_server.texts[0]))
    assert who(reply.client) == "newcomer"


def test_repeated_sign_up_needs_the_same_password(mail_server):
    with mail_server.answering(DATA="451 Try later"):
        sign_up()
    assert "already exists" in sign_up(password="another long password").text
    assert mail_server.recipients == []


def test_refused_address_can_be_corrected_under_the_same_username(mail_server):
    with mail_server.answering(RCPT="550 No such user"):
        assert "check the address" in sign_up(email="newcomer@exmaple.org").text
    sign_up()
    assert (User.objects.get().email, mail_server.recipients) == ("newcomer@example.org", ["newcomer@example.org"])


def test_retry_with_a_registered_address_tells_its_owner(mail_server, member):
    with mail_server.answering(MAIL="421 Busy"):
        assert sign_up(email=member.email).status_code == 503
    sign_up(email=member.email)
    assert mail_server.recipients == [member.email]


def test_retry_after_a_failed_reset_mail_sends_the_link(mail_server, member):
    with mail_server.answering(RCPT="450 Try later"):
        assert ask_for_reset(member.email).status_code == ask_for_reset("unknown@example.org").status_code == 503
    ask_for_reset(member.email)
    set_password_by(link_in(mail_server.texts[0]))
    assert User.objects.get().check_password(NEW_PASSWORD)


@pytest.fixture
def change_address(member):
    EmailAddress.objects.create(user=member, email=member.email, verified=True, primary=True)
    browser = sign_in("member").client
    return lambda action: browser.post("/accounts/email/", {"email": "moved@example.org", action: ""}, follow=True)


def test_retry_after_a_failed_address_change_sends_the_link(mail_server, change_address):
    with mail_server.answering(RCPT="450 Try later"):
        failed = change_address("action_add")
    assert failed.status_code == 503
    assert "link that was sent" not in failed.client.get("/accounts/email/").text
    change_address("action_add").client.post(link_in(mail_server.texts[0]))
    assert User.objects.get().email == "moved@example.org"


def test_mail_that_is_held_back_as_a_repeat_is_not_reported_as_sent(mail_server, change_address):
    change_address("action_add")
    assert "Nothing was sent" in change_address("action_send").text
    change_address("action_remove")
    page = change_address("action_add").text
    assert ("Nothing was sent" in page, "link that was sent" in page, len(mail_server.texts)) == (True, False, 1)
