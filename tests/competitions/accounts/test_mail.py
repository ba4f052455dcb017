import socket

import pytest
from allauth.account.models import EmailAddress
from django.core.cache import cache
from django.core.management import CommandError, call_command

from competitions.accounts.models import User
from tests.competitions.accounts.visiting import (
    NEW_PASSWORD,
    app_code,
    link_in,
    set_password_by,
    sign_in,
    sign_up,
    turn_on_two_factor,
    who,
)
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


@pytest.fixture
def with_two_factor(member):
    EmailAddress.objects.create(user=member, email=member.email, verified=True, primary=True)
    browser = sign_in("member").client
    return browser, turn_on_two_factor(browser)


def test_address_can_be_changed_with_two_factor_login_which_stays_on(with_two_factor, mailoutbox):
    browser, _ = with_two_factor
    browser.post("/accounts/email/", {"email": "moved@example.org", "action_add": ""})
    browser.post(link_in(mailoutbox[0].body))
    assert User.objects.get().email == "moved@example.org"
    assert sign_in("moved@example.org", "member-password").url == "/accounts/2fa/authenticate/"


@pytest.mark.parametrize("first", ["member", "newcomer"])
def test_address_that_a_change_and_a_sign_up_both_ask_for_goes_to_the_first_to_verify(
    change_address, mailoutbox, first
):
    browsers = {"member": change_address("action_add").client}
    # As after three minutes, when the address may have another mail.
    cache.clear()
    browsers["newcomer"] = sign_up(email="moved@example.org").client
    links = dict(zip(browsers, (link_in(mail.body) for mail in mailoutbox), strict=True))
    for name in sorted(browsers, key=first.__ne__):
        assert browsers[name].post(links[name], follow=True).status_code == 200
    assert EmailAddress.objects.get(email="moved@example.org", verified=True).user.username == first


def correct(browser, address="newcomer@example.org"):
    return browser.post("/accounts/confirm-email/", {"email": address}, follow=True).text


@pytest.mark.parametrize("comes_back", [False, True])
def test_mistyped_address_is_corrected_and_its_link_stops_working(mailoutbox, comes_back):
    page = sign_up(email="newcomr@example.org", follow=True)
    if comes_back:
        page = sign_in("newcomer", NEW_PASSWORD, follow=True)
    assert "<strong>newcomr@example.org</strong>" in page.text
    assert "<strong>newcomer@example.org</strong>" in correct(page.client, "Newcomer@example.org")
    browser_of(None).post(link_in(mailoutbox[0].body))
    assert not EmailAddress.objects.filter(verified=True).exists()
    page.client.post(link_in(mailoutbox[1].body))
    assert (who(page.client), User.objects.get().email) == ("newcomer", "newcomer@example.org")


def test_address_that_the_server_refuses_at_a_sign_in_can_be_corrected(mail_server, member):
    with mail_server.answering(RCPT="550 No such user"):
        page = sign_in("member", follow=True)
        assert "refuses" in page.text and "refuses" in correct(page.client, "typo@example.org")
    correct(page.client)
    page.client.post(link_in(mail_server.texts[0]))
    assert who(page.client) == "member"


def test_correcting_needs_the_password_the_second_factor_and_an_unverified_account(with_two_factor, mailoutbox):
    EmailAddress.objects.update(verified=False)
    browser = sign_in("member").client
    for stranger in (browser_of(None), sign_in("member", "wrong").client, sign_in("member").client):
        assert "Nothing was changed" in correct(stranger)
    assert browser.post("/accounts/2fa/authenticate/", {"code": app_code(with_two_factor[1])}).url.endswith("-email/")
    EmailAddress.objects.update(verified=True)
    assert "Nothing was changed" in correct(browser)
    assert (User.objects.get().email, len(mailoutbox)) == ("member@example.org", 1)


def test_correcting_does_not_tell_that_the_first_address_was_registered(member, mailoutbox):
    page = correct(sign_up(email=member.email).client)
    assert "We have sent a mail to newcomer@example.org" in page
    assert link_in(mailoutbox[1].body).endswith("/accounts/signup/")
    assert User.objects.get().email == member.email


def test_corrections_are_limited(mailoutbox):
    browser = sign_up().client
    assert "Nothing was sent" in correct(browser)
    assert ["too many" in correct(browser, f"{number}@example.org") for number in range(5)] == [False] * 4 + [True]
    assert len(mailoutbox) == 5


def test_test_mail_says_whether_it_was_sent(mail_server, settings, capsys):
    call_command("sendtestemail", "you@example.org")
    assert ("took the message" in capsys.readouterr().out, len(mail_server.texts)) == (True, 1)
    with mail_server.answering(RCPT="550 No such user"), pytest.raises(CommandError, match="No such user"):
        call_command("sendtestemail", "you@example.org")
    settings.SENDS_MAIL = False
    with pytest.raises(CommandError, match="EMAIL_URL is not set"):
        call_command("sendtestemail", "you@example.org")
