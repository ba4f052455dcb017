from typing import Any

from django.conf import settings
from django.core.management import CommandError
from django.core.management.commands import sendtestemail


class Command(sendtestemail.Command):
    """Django's own is silent, whether it has sent a mail or not."""

    def handle(self, *args: Any, **options: Any) -> None:
        if not settings.SENDS_MAIL:
            raise CommandError("Nothing was sent, since EMAIL_URL is not set.")
        server = f"{settings.EMAIL_HOST}:{settings.EMAIL_PORT}"
        try:
            super().handle(*args, **options)
        except OSError as error:
            raise CommandError(f"The mail server {server} did not take the message: {error}") from error
        self.stdout.write(f"The mail server {server} took the message.")
