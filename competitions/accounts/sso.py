"""Single sign-on. A subject is unique only at its issuer, so a linked account is identified by both."""

import hashlib
from typing import Any

from allauth.socialaccount.models import SocialAccount
from allauth.socialaccount.providers.openid_connect.provider import OpenIDConnectProvider


def link_uid(issuer: str, subject: str) -> str:
    # Hashed, since the two together can be longer than the column.
    return hashlib.sha256(f"{issuer.rstrip('/')} {subject}".encode()).hexdigest()


def issuer_in(claims: dict[str, Any]) -> str:
    """From what django-allauth keeps of a sign-in. Empty if the provider sent no ID token."""
    return str(claims.get("id_token", {}).get("iss", ""))


def uid_at(issuer: str, link: SocialAccount) -> str:
    """The uid that the link's subject has at this issuer."""
    claims = link.extra_data.get("userinfo") or link.extra_data.get("id_token") or link.extra_data
    return link_uid(issuer, str(claims.get("sub")))


class Provider(OpenIDConnectProvider):  # type: ignore[misc]
    # Where django-allauth finds the provider's routes.
    package = "allauth.socialaccount.providers.openid_connect"

    def extract_uid(self, data: dict[str, Any]) -> str:
        return link_uid(issuer_in(data) or self.app.settings["server_url"], super().extract_uid(data))

    def is_issuer_of(self, link: SocialAccount) -> bool:
        if link.uid == uid_at(self.app.settings["server_url"], link):
            return True
        # A provider may call itself by another URL than the one that the site reaches it at.
        try:
            return bool(link.uid == uid_at(self.get_oauth2_adapter(self.request).openid_config["issuer"], link))
        except OSError:
            return False
