"""Recognizing a deleted account's address without storing it."""

import hashlib
import hmac
from functools import lru_cache

from allauth.account.models import EmailAddress
from django.conf import settings

from competitions.accounts.models import AddressKey, User


def verified_address_digest(user: User) -> str:
    """Empty if the user never verified the address."""
    address = EmailAddress.objects.get_verified(user)
    if not address:
        return ""
    key = AddressKey.objects.get_or_create(pk=1)[0].key
    return _digest(address.email, key, salt=key)


def accounts_of(user: User) -> list[int]:
    """The ids of this account and of deleted ones that had the same verified address."""
    stored = AddressKey.objects.first()
    address = stored and EmailAddress.objects.get_verified(user)
    if not (stored and address):
        return [user.pk]
    # An old backup may have been restored under a wrong secret key. Its digests still need the site's real one.
    digests = [_digest(address.email, key, salt=stored.key) for key in {stored.key, key_from_secret()}]
    return [user.pk, *User.objects.filter(address_digest__in=digests).values_list("pk", flat=True)]


def key_from_secret() -> str:
    """The key of digests that were made before the site stored one. The secret key cannot be read from it."""
    return hashlib.sha256(f"address{settings.SECRET_KEY}".encode()).hexdigest()


def stretched(keyed_hash: str, *, salt: str) -> str:
    """A backup holds the key, so guessing addresses is made slow."""
    return hashlib.scrypt(keyed_hash.encode(), salt=salt.encode(), n=2**14, r=8, p=1, dklen=32).hex()


@lru_cache(maxsize=1024)
def _digest(address: str, key: str, *, salt: str) -> str:
    return stretched(hmac.new(bytes.fromhex(key), address.lower().encode(), "sha256").hexdigest(), salt=salt)
