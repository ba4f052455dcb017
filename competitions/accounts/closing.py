"""Deleting an account. Its row is anonymized and kept, so that results and spent quota stay too."""

import secrets

from allauth.socialaccount.models import SocialAccount
from django.contrib.admin.models import LogEntry
from django.contrib.auth import SESSION_KEY
from django.contrib.contenttypes.models import ContentType
from django.contrib.sessions.models import Session
from django.db import transaction
from django.dispatch import Signal

from competitions.accounts.addresses import set_address
from competitions.accounts.digests import verified_address_digest
from competitions.accounts.models import User
from competitions.accounts.recovery import turn_off_two_factor

# For the apps that this one may not import. Sent inside the transaction, with `user` still under the old name.
account_closing = Signal()


def is_last_superuser(user: User) -> bool:
    return user.is_superuser and not User.objects.filter(is_superuser=True, is_active=True).exclude(pk=user.pk).exists()


def close_account(user: User) -> None:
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
