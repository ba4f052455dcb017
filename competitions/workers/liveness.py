from contextlib import suppress
from pathlib import Path

from django.conf import settings


def show_alive() -> None:
    """A container's health check reads this file's age."""
    if settings.ALIVE_FILE:
        with suppress(OSError):
            Path(settings.ALIVE_FILE).touch()
