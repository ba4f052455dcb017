"""Changing an account for its owner or a superuser: its address, its ways to sign in, and deleting it."""

import secrets

from allauth.account.forms import default_token_generator
from allauth.account.models import EmailAddress
from allauth.account.utils import user_pk_to_url_str
from allauth.mfa.models import Authenticator
from allauth.socialaccount.models import SocialAccount
from django.conf import settings
from django.contrib.admin.models import LogEntry
from django.contrib.auth import SESSION_KEY
from django.contrib.contenttypes.models import ContentType
from django.contrib.sessions.models import Session
from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet
from django.dispatch import Signal
from django.urls import reverse

from competitions.accounts.digests import verified_address_digest
from competitions.accounts.models import User

# For the apps that this one may not import. Sent inside the transaction, with `user` still under the old name.
account_closing = Signal()


@transaction.atomic
def set_address(user: User, address: str) -> None:
    """Replace every earlier address, so that none of them can sign in or reset the password. No mail is sent."""
    user.email = address.lower()
    user.save(update_fields=["email"])
    EmailAddress.objects.filter(user=user).exclude(email=user.email).delete()
    if user.email:
        EmailAddress.objects.update_or_create(user=user, email=user.email, defaults={"primary": True})


def reset_link(user: User) -> str:
    """The link that a reset mail would hold. It stops working once the password changes or the user signs in."""
    return reset_address(user_pk_to_url_str(user), default_token_generator.make_token(user))


def reset_address(user_key: str, token: str) -> str:
    return f"{settings.SITE_URL}{reverse('account_reset_password_from_key', args=[user_key, token])}"


def turn_off_two_factor(user: User) -> None:
    Authenticator.objects.filter(user=user).delete()


def why_needed_as_superuser(user: User) -> str:
    """Empty unless nobody else could manage the site."""
    if user.is_superuser and not _other_admins(user).filter(is_superuser=True).exists():
        return f"{user} is the site's only superuser. Make another one first."
    return ""


def why_needed_as_organizer(user: User) -> str:
    """Empty unless a competition would be left with no organizer."""
    others = _other_admins(user).filter(organized_competitions=OuterRef("pk"))
    if alone := user.organized_competitions.exclude(Exists(others)).order_by("pk"):
        titles = ", ".join(f'"{competition}"' for competition in alone)
        return f"{user} is the only organizer of {titles}. First add another, in the competition's Settings."
    return ""


def _other_admins(user: User) -> QuerySet[User]:
    return User.objects.filter(is_staff=True, is_active=True).exclude(pk=user.pk)


def close_account(user: User) -> None:
    """Its row is anonymized and kept, so that results and spent quota stay too."""
    sessions = _session_keys(user)
    with transaction.atomic():
        account_closing.send(User, user=user)
        has_taken_part = user.memberships.exists() or user.former_roles.exists()
        user.address_digest = verified_address_digest(user) if has_taken_part else ""
        user.username = f"deleted-{secrets.token_hex(6)}"
        user.first_name = user.last_name = ""
        user.is_active = user.is_staff = user.is_superuser = False
        user.last_login = None
        user.set_unusable_password()
        user.save()
        set_address(user, "")
        turn_off_two_factor(user)
        SocialAccount.objects.filter(user=user).delete()
        Session.objects.filter(pk__in=sessions).delete()
        history = LogEntry.objects.filter(content_type=ContentType.objects.get_for_model(User), object_id=str(user.pk))
        history.update(object_repr=user.username)


def _session_keys(user: User) -> list[str]:
    # A session names its user only inside its signed data.
    sessions = Session.objects.iterator()
    return [session.pk for session in sessions if session.get_decoded().get(SESSION_KEY) == str(user.pk)]
