"""Getting back into an account with a superuser's help."""

from allauth.account.forms import default_token_generator
from allauth.account.utils import user_pk_to_url_str
from allauth.mfa.models import Authenticator
from django.conf import settings
from django.urls import reverse

from competitions.accounts.models import User


def reset_link(user: User) -> str:
    """The link that a reset mail would hold. It stops working once the password changes or the user signs in."""
    return reset_address(user_pk_to_url_str(user), default_token_generator.make_token(user))


def reset_address(user_key: str, token: str) -> str:
    return f"{settings.SITE_URL}{reverse('account_reset_password_from_key', args=[user_key, token])}"


def turn_off_two_factor(user: User) -> None:
    Authenticator.objects.filter(user=user).delete()
