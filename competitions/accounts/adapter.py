"""Where Rubric's accounts differ from django-allauth's defaults."""

import logging
import time
from http import HTTPStatus
from ipaddress import IPv6Address, IPv6Network, ip_address
from typing import Any

from allauth.account.adapter import DefaultAccountAdapter
from allauth.account.authentication import get_authentication_records
from allauth.core import context, ratelimit
from allauth.core.exceptions import ImmediateHttpResponse
from django.conf import settings
from django.core.validators import RegexValidator
from django.db.models import Q
from django.http import HttpRequest
from django.shortcuts import render
from django.urls import reverse

from competitions.accounts.models import User, Visitor
from competitions.accounts.smtp import is_refused_for_good
from competitions.accounts.users import reset_address
from competitions.names import name_key

logger = logging.getLogger(__name__)


# No "@": a username becomes a team's public name, where a mail address should not land.
USERNAME_VALIDATORS = [RegexValidator(r"\A[\w.-]+\Z", "Use only letters, digits and . - _ in a username.")]


class MailFailed(ImmediateHttpResponse):  # type: ignore[misc]
    def __init__(self, error: OSError) -> None:
        self.is_refused = is_refused_for_good(error)
        page = render(context.request, "accounts/mail_failed.html", {"is_refused": self.is_refused})
        page.status_code = HTTPStatus.SERVICE_UNAVAILABLE
        super().__init__(page)


class AccountAdapter(DefaultAccountAdapter):  # type: ignore[misc]
    def get_login_stages(self) -> list[str]:
        """The address comes after the second factor, since whoever gets that far may correct it."""
        stock = "allauth.account.stages.EmailVerificationStage"
        others = [stage for stage in super().get_login_stages() if stage != stock]
        return [*others, "competitions.accounts.verification.AddressStage"]

    def pre_authenticate(self, request: HttpRequest, **credentials: Any) -> None:
        # django-allauth counts wrong passwords by the login that it is given here.
        super().pre_authenticate(request, username=_client_key(credentials, self.get_client_ip(request)))
        if not ratelimit.consume(request, action="login_failed_anywhere", key=_account_key(credentials), dry_run=True):
            raise self.validation_error("too_many_login_attempts")

    def authentication_failed(self, request: HttpRequest, **credentials: Any) -> None:
        ratelimit.consume(request, action="login_failed_anywhere", key=_account_key(credentials))

    def set_password(self, user: User, password: str) -> None:
        """Saves only the password, since a superuser may block the account while it is being hashed."""
        user.set_password(password)
        user.save(update_fields=["password"])

    def is_reauthentication_required(self, **options: Any) -> bool:
        """Someone who has just signed in need not type the password again."""
        sign_ins = get_authentication_records(context.request, context.request.user)
        is_fresh = any(time.time() - each["at"] < settings.ACCOUNT_REAUTHENTICATION_TIMEOUT for each in sign_ins)
        return not is_fresh and super().is_reauthentication_required(**options)

    def get_reauthentication_methods(self, user: Visitor) -> list[dict[str, str]]:
        """Someone with neither a password nor a second factor signs in at the provider again."""
        provider = {"id": "sso", "description": "Sign in again", "url": reverse("openid_connect_login", args=["sso"])}
        return super().get_reauthentication_methods(user) or [provider]

    # Links in mail come from the settings, since a request's Host header is the sender's to choose.
    def get_reset_password_from_key_url(self, key: str) -> str:
        return reset_address(*key.split("-", 1))

    def get_email_confirmation_url(self, request: HttpRequest, emailconfirmation: Any) -> str:
        return f"{settings.SITE_URL}{reverse('account_confirm_email', args=[emailconfirmation.key])}"

    def format_email_subject(self, subject: str) -> str:
        return f"[{settings.SITE_NAME}] {subject}"

    def send_mail(self, template_prefix: str, email: str, details: dict[str, Any]) -> None:
        site = {"name": settings.SITE_NAME, "domain": settings.SITE_ADDRESS.netloc}
        try:
            super().send_mail(template_prefix, email, {**details, "current_site": site})
        except OSError as error:
            logger.exception("The mail server did not take a message")
            # Or the rate limit would skip the next mail, and the page would still say that it was sent.
            ratelimit.clear(context.request, action="confirm_email", key=email.lower())
            raise MailFailed(error) from error

    def send_confirmation_mail(self, request: HttpRequest, emailconfirmation: Any, signup: bool) -> None:
        """A sign-up whose address is refused is undone, so that its username is free for the corrected one."""
        try:
            super().send_confirmation_mail(request, emailconfirmation, signup)
        except MailFailed as failure:
            if signup and failure.is_refused:
                emailconfirmation.email_address.user.delete()
            raise


def _account_key(credentials: dict[str, Any]) -> str:
    return name_key(credentials.get("email") or credentials.get("username") or "")


def _client_key(credentials: dict[str, Any], client_ip: str) -> str:
    """Counts for each network, so that a rival cannot lock the owner out. A new password resets the count."""
    login = _account_key(credentials)
    accounts = User.objects.filter(Q(username_key=login) | Q(email=login))
    return f"{login} {_network(client_ip)} {accounts.values_list('password', flat=True).first()}"


def _network(client_ip: str) -> str:
    """One machine can have a whole /64 of IPv6 addresses."""
    address = ip_address(client_ip)
    if isinstance(address, IPv6Address):
        return str(address.ipv4_mapped or IPv6Network((address, 64), strict=False))
    return client_ip
