"""API tokens. Only a token's hash is stored, and enough of its start for its owner to recognize it."""

import hashlib
import secrets
from contextlib import suppress
from datetime import timedelta
from http import HTTPStatus

from django.contrib.auth.models import AnonymousUser
from django.db import OperationalError
from django.http import HttpRequest
from django.utils import timezone
from ninja.errors import HttpError
from ninja.security import HttpBearer

from competitions.accounts.models import ApiToken, User

PREFIX_LENGTH = len("rubric_") + 4
# So that a client that polls does not write to the database with each request.
USE_RECORDED_EVERY = timedelta(minutes=1)


def create_token(user: User, *, name: str, can_organize: bool = False) -> str:
    token = f"rubric_{secrets.token_urlsafe(32)}"
    user.tokens.create(name=name, digest=_digest(token), prefix=token[:PREFIX_LENGTH], can_organize=can_organize)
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
        stored = ApiToken.objects.select_related("user").filter(digest=_digest(token), user__is_active=True).first()
        if not stored:
            return None
        now = timezone.now()
        if not stored.last_used_at or now - stored.last_used_at > USE_RECORDED_EVERY:
            # A full disk must not stop anyone from reading. An earlier release's token gets its prefix here.
            with suppress(OperationalError):
                ApiToken.objects.filter(pk=stored.pk).update(last_used_at=now, prefix=token[:PREFIX_LENGTH])
        request.user = stored.user
        return stored.user


class OrganizerToken(BearerToken):
    """A token for submitting lies on lab servers and in shared scripts, so it must not be able to change the truth."""

    def authenticate(self, request: HttpRequest, token: str) -> User | None:
        user = super().authenticate(request, token)
        if user and not user.tokens.filter(digest=_digest(token), can_organize=True).exists():
            reason = 'This needs an organizer\'s token. Make one under Account, and tick "For organizing".'
            raise HttpError(HTTPStatus.FORBIDDEN, reason)
        return user


def without_token(request: HttpRequest) -> bool:
    """Admit a caller who sends no token, as an anonymous user. A wrong token is still refused."""
    request.user = AnonymousUser()
    return "Authorization" not in request.headers


OPTIONAL_TOKEN = [BearerToken(), without_token]


def _digest(token: str) -> str:
    # Tokens are long and random, so a fast hash is enough.
    return hashlib.sha256(token.encode()).hexdigest()
