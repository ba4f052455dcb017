"""A mail server on loopback, whose replies a test can choose."""

import asyncio
from contextlib import contextmanager
from email import message_from_bytes, policy
from threading import Thread

from aiosmtpd.smtp import SMTP, AuthResult

USERNAME, PASSWORD = "rubric", "the mail password"


class MailServer:
    def __init__(self):
        self.port, self.replies, self.recipients, self.texts = None, {}, [], []
        self.needs_password = False

    @contextmanager
    def answering(self, **replies):
        """By command: HELO, MAIL, RCPT or DATA."""
        self.replies = replies
        yield
        self.replies = {}

    async def handle_EHLO(self, server, session, envelope, hostname, responses):
        session.host_name = hostname
        return [self.replies["HELO"]] if "HELO" in self.replies else responses

    async def handle_HELO(self, server, session, envelope, hostname):
        return self.replies["HELO"]

    async def handle_MAIL(self, server, session, envelope, address, options):
        if self.needs_password and not session.authenticated:
            return "530 Sign in first"
        envelope.mail_from = address
        return self.replies.get("MAIL", "250 OK")

    async def handle_RCPT(self, server, session, envelope, address, options):
        envelope.rcpt_tos.append(address)
        return self.replies.get("RCPT", "250 OK")

    async def handle_DATA(self, server, session, envelope):
        if "DATA" not in self.replies:
            self.recipients += envelope.rcpt_tos
            self.texts.append(message_from_bytes(envelope.content, policy=policy.default).get_content())
        return self.replies.get("DATA", "250 OK")


@contextmanager
def serving_mail(*, starttls=None, implicit_tls=None):
    """With an SSL context for either kind of TLS, it takes mail only over that, and only with the password."""
    server, loop = MailServer(), asyncio.new_event_loop()
    options = {"hostname": "mail", "tls_context": starttls, "require_starttls": bool(starttls)}
    if starttls or implicit_tls:
        # aiosmtpd does not count implicit TLS as TLS.
        options |= {"authenticator": _authenticate, "auth_require_tls": bool(starttls)}
        server.needs_password = True
    starting = loop.create_server(lambda: SMTP(server, **options), "127.0.0.1", 0, ssl=implicit_tls)
    thread = Thread(target=loop.run_forever, daemon=True)
    thread.start()
    listener = asyncio.run_coroutine_threadsafe(starting, loop).result()
    server.port = listener.sockets[0].getsockname()[1]
    try:
        yield server
    finally:
        asyncio.run_coroutine_threadsafe(_close(listener), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


def _authenticate(server, session, envelope, mechanism, credentials):
    return AuthResult(success=credentials == (USERNAME.encode(), PASSWORD.encode()), handled=False)


async def _close(listener):
    listener.close()
    await asyncio.gather(*asyncio.all_tasks() - {asyncio.current_task()}, return_exceptions=True)
