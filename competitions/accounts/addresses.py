"""A user's mail address, which django-allauth keeps a second record of."""

from allauth.account.models import EmailAddress
from django.db import transaction

from competitions.accounts.models import User


@transaction.atomic
def set_address(user: User, address: str) -> None:
    """Replace every earlier address, so that none of them can sign in or reset the password. No mail is sent."""
    user.email = address.lower()
    user.save(update_fields=["email"])
    EmailAddress.objects.filter(user=user).exclude(email=user.email).delete()
    if user.email:
        EmailAddress.objects.update_or_create(user=user, email=user.email, defaults={"primary": True})
