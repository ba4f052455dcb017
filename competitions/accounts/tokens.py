"""API tokens. Only a token's hash is stored."""

import hashlib
import secrets

from django.contrib.auth.models import AnonymousUser
from django.http import HttpRequest
from ninja.security import HttpBearer

from competitions.accounts.models import ApiToken, User


def create_token(user: User, *, name: str) -> str:
    token = f"rubric_{secrets.token_urlsafe(32)}"
    ApiToken.objects.create(user=user, name=name, digest=_digest(token))
    return token


class RevokingValidator:
    """Revokes API tokens when the password changes, since whoever knew the old one may have made a token."""

    def validate(self, password: str, user: User | None = None) -> None:
        """Any password will do."""

    def get_help_text(self) -> str:
        return "A new password revokes the account's API tokens."

    def password_changed(self, password: str, user: User) -> None:
        user.tokens.all().delete()


class BearerToken(HttpBearer):
    def authenticate(self, request: HttpRequest, token: str) -> User | None:
        user = User.objects.filter(tokens__digest=_digest(token), is_active=True).first()
        if user:
            request.user = user
        return user


def without_token(request: HttpRequest) -> bool:
    """Admit a caller who sends no token, as an anonymous user. A wrong token is still refused."""
    request.user = AnonymousUser()
    return "Authorization" not in request.headers


OPTIONAL_TOKEN = [BearerToken(), without_token]


def _digest(token: str) -> str:
    # Tokens are long and random, so a fast hash is enough.
    return hashlib.sha256(token.encode()).hexdigest()
