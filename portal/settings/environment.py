"""What the other settings modules share."""

import os
from collections.abc import Sequence
from typing import Any
from urllib.parse import urlsplit

import environ
from django.core.exceptions import ImproperlyConfigured

from portal.data_folder import data_folder


class LiteralEnv(environ.Env):  # type: ignore[misc]
    """django-environ would take a secret that starts with `$` for another variable, and an empty switch for off."""

    def get_value(self, var: str, cast: Any = None, default: Any = environ.Env.NOTSET, **options: Any) -> Any:
        if value := os.environ.get(var):
            if cast is int and not value.strip().isdecimal():
                raise ImproperlyConfigured(f"{var} is {value!r}; expected a whole number, in digits alone.")
            return self.parse_value(value, cast)
        return super().get_value(var, cast, **options) if default is self.NOTSET else default

    def one_of(self, var: str, choices: Sequence[str], *, default: str) -> str:
        """In any letter case."""
        value = self.str(var, default)
        for choice in choices:
            if choice.lower() == value.lower():
                return choice
        raise ImproperlyConfigured(f"{var} is {value!r}; expected one of: {', '.join(choices)}.")

    def entries(self, var: str) -> list[str]:
        """Of a comma-separated list, without the spaces around them."""
        return [entry.strip() for entry in self.list(var, default=[]) if entry.strip()]


env = LiteralEnv()
DATA_FOLDER = data_folder()
SITE_URL: str = env.str("RUBRIC_URL", "http://127.0.0.1:8000").rstrip("/")
SITE_ADDRESS = urlsplit(SITE_URL)
if SITE_ADDRESS.scheme not in ("http", "https"):
    raise ImproperlyConfigured(f"RUBRIC_URL is {SITE_URL!r}; expected an address that starts with https:// or http://.")
USES_HTTPS = SITE_ADDRESS.scheme == "https"
# How many reverse proxies are in front. Forwarded headers are trusted only where there is one.
PROXY_COUNT = env.int("RUBRIC_PROXIES", 0)
SENDS_MAIL = bool(env.str("EMAIL_URL", ""))
