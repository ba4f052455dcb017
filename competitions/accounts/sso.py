"""Single sign-on. A subject is unique only at its issuer, so a link is known by both."""

import hashlib
from typing import Any

from allauth.socialaccount.providers.openid_connect.provider import OpenIDConnectProvider


def link_uid(issuer: str, subject: str) -> str:
    # Hashed, since the two together can be longer than the column.
    return hashlib.sha256(f"{issuer.rstrip('/')} {subject}".encode()).hexdigest()


def issuer_in(claims: dict[str, Any]) -> str:
    """From what django-allauth keeps of a sign-in. Empty if the provider sent no ID token."""
    return str(claims.get("id_token", {}).get("iss", ""))


class Provider(OpenIDConnectProvider):  # type: ignore[misc]
    # Where django-allauth finds the provider's routes.
    package = "allauth.socialaccount.providers.openid_connect"

    def extract_uid(self, data: dict[str, Any]) -> str:
        return link_uid(issuer_in(data) or self.app.settings["server_url"], super().extract_uid(data))
