"""Mail through a real SMTP server that would take a password in the clear."""

import ssl
from contextlib import ExitStack

import pytest
import trustme
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from tests.portal.configured import python_with
from tests.stack.services import free_port

SEND = "from django.core.mail import send_mail; send_mail('Subject', 'Body', None, ['someone@example.org'])"
AUTHORITY = trustme.CA()


class Recorder:
    def __init__(self):
        self.heard = []

    def authenticate(self, server, session, envelope, mechanism, credentials):
        is_encrypted = server.transport.get_extra_info("ssl_object") is not None
        self.heard.append((credentials.password.decode(), "encrypted" if is_encrypted else "in the clear"))
        return AuthResult(success=True)

    async def handle_DATA(self, server, session, envelope):
        self.heard.append("a letter")
        return "250 OK"


@pytest.fixture
def heard(tmp_path):
    """What a server hears when Rubric sends it a letter."""
    AUTHORITY.cert_pem.write_to_path(tmp_path / "authority.pem")

    def heard(address, certificate=None):
        tls = {}
        if certificate:
            context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
            certificate.configure_cert(context)
            tls = {"ssl_context" if address.startswith(("smtp+ssl", "smtps")) else "tls_context": context}
        recorder, port = Recorder(), free_port()
        server = Controller(
            recorder, "127.0.0.1", port, authenticator=recorder.authenticate, auth_require_tls=False, **tls
        )
        server.start()
        stack.callback(server.stop)
        url = f"{address}127.0.0.1:{port}"
        python_with(tmp_path, SEND, EMAIL_URL=url, SSL_CERT_FILE=str(tmp_path / "authority.pem"))
        return recorder.heard

    with ExitStack() as stack:
        yield heard


@pytest.mark.parametrize("scheme", ["smtp", "smtp+tls", "smtp+ssl", "smtps"])
def test_password_is_encrypted(heard, scheme):
    certificate = AUTHORITY.issue_cert("127.0.0.1")
    assert heard(f"{scheme}://user:secret@", certificate) == [("secret", "encrypted"), "a letter"]


@pytest.mark.parametrize(
    "certificate",
    [None, trustme.CA().issue_cert("127.0.0.1"), AUTHORITY.issue_cert("other.example.org")],
    ids=["no STARTTLS", "unknown authority", "another host"],
)
def test_password_is_kept_from_a_server_that_cannot_be_verified(heard, certificate):
    assert heard("smtp://user:secret@", certificate) == []


def test_relay_without_a_password_needs_no_tls(heard):
    assert heard("smtp://") == ["a letter"]


@pytest.mark.parametrize("scheme", ["smtp", "smtp+tls"])
def test_port_465_means_tls_from_the_first_byte(tmp_path, scheme):
    ask = "from django.conf import settings; print(settings.EMAIL_USE_SSL, settings.EMAIL_USE_TLS)"
    done = python_with(tmp_path, ask, EMAIL_URL=f"{scheme}://user:secret@mail.example.org:465")
    assert done.stdout.split() == ["True", "False"]
