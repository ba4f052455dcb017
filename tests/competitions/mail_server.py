"""A mail server on loopback, whose replies a test can choose."""

import asyncio
from contextlib import contextmanager
from email import message_from_bytes, policy
from threading import Thread

from aiosmtpd.smtp import SMTP


class MailServer:
    def __init__(self):
        self.port, self.replies, self.recipients, self.texts = None, {}, [], []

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
def serving_mail():
    server, loop = MailServer(), asyncio.new_event_loop()
    listener = loop.run_until_complete(loop.create_server(lambda: SMTP(server, hostname="mail"), "127.0.0.1", 0))
    server.port = listener.sockets[0].getsockname()[1]
    thread = Thread(target=loop.run_forever)
    thread.start()
    try:
        yield server
    finally:
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        listener.close()
        loop.run_until_complete(_finish_connections())
        loop.close()


async def _finish_connections():
    await asyncio.gather(*asyncio.all_tasks() - {asyncio.current_task()}, return_exceptions=True)
