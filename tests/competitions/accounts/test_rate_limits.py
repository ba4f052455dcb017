"""The addresses here are labels on requests that never leave the test client."""

import pytest

from competitions.accounts.users import reset_link
from tests.competitions.accounts.visiting import NEW_PASSWORD, set_password_by, sign_in, sign_up, who
from tests.competitions.cast import make_user


def forwarded(chain):
    return {"headers": {"X-Forwarded-For": chain}}


@pytest.mark.parametrize(("proxies", "chain"), [(0, "192.0.2.{}"), (1, "192.0.2.{}, 198.51.100.1")])
def test_forged_forwarding_header_buys_no_more_guesses(member, settings, proxies, chain):
    settings.ALLAUTH_TRUSTED_PROXY_COUNT = proxies
    for attempt in range(10):
        assert "not correct" in sign_in("member", "wrong", **forwarded(chain.format(attempt))).text
    assert "Too many failed login attempts" in sign_in("member", **forwarded(chain.format(99))).text


def test_guesser_locks_out_neither_the_owner_elsewhere_nor_a_neighbour(member, settings):
    settings.ALLAUTH_TRUSTED_PROXY_COUNT = 1
    settings.ACCOUNT_RATE_LIMITS = settings.ACCOUNT_RATE_LIMITS | {"login_failed_anywhere": "11/5m/key"}
    make_user("neighbour")
    for _ in range(12):
        sign_in("member", "wrong", **forwarded("198.51.100.1"))
    assert who(sign_in("member", **forwarded("198.51.100.2")).client) == "member"
    assert who(sign_in("neighbour", **forwarded("198.51.100.1")).client) == "neighbour"


def test_guesses_from_many_addresses_are_limited_too(member, settings):
    settings.ACCOUNT_RATE_LIMITS = settings.ACCOUNT_RATE_LIMITS | {"login_failed_anywhere": "2/5m/key"}
    replies = [sign_in("member", "wrong", REMOTE_ADDR=f"192.0.2.{number}").text for number in range(3)]
    assert ["Too many" in reply for reply in replies] == [False, False, True]


def test_one_ipv6_network_and_any_spelling_count_as_one_guesser(member):
    for number in range(10):
        sign_in("MEMBER", "wrong", REMOTE_ADDR=f"2001:db8::{number}")
    assert "Too many" in sign_in("member", REMOTE_ADDR="2001:db8::ffff").text
    assert who(sign_in("member", REMOTE_ADDR="2001:db8:0:1::1").client) == "member"


def test_right_passwords_are_not_counted(member):
    assert {who(sign_in("member").client) for _ in range(11)} == {"member"}


@pytest.mark.parametrize("login", ["member", "member@example.org"])
def test_reset_ends_the_lockout(member, login):
    for _ in range(10):
        sign_in(login, "wrong")
    assert "Too many" in sign_in(login, "member-password").text
    set_password_by(reset_link(member))
    assert who(sign_in(login, NEW_PASSWORD).client) == "member"


def test_classroom_signs_up_from_one_address(db):
    assert {sign_up(f"student{number}", f"{number}@example.org").status_code for number in range(30)} == {302}


def test_sign_up_limit_binds_one_visitor_behind_the_proxy(db, settings):
    settings.ALLAUTH_TRUSTED_PROXY_COUNT = 1
    settings.ACCOUNT_RATE_LIMITS = settings.ACCOUNT_RATE_LIMITS | {"signup": "1/m/ip"}
    sign_up("first", **forwarded("198.51.100.1"))
    refused = sign_up("second", **forwarded("192.0.2.7, 198.51.100.1"))
    assert (refused.status_code, "Too many tries" in refused.text) == (429, True)
    assert who(sign_up("third", **forwarded("198.51.100.2")).client) == "third"
