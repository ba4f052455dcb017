"""Where Rubric's accounts differ from django-allauth's defaults."""

import logging
import time
from http import HTTPStatus
from typing import Any

from allauth.account.adapter import DefaultAccountAdapter
from allauth.account.authentication import get_authentication_records
from allauth.account.stages import EmailVerificationStage
from allauth.core import context, ratelimit
from allauth.core.exceptions import ImmediateHttpResponse
from allauth.core.internal.ratelimit import get_ip
from django.conf import settings
from django.core.validators import RegexValidator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse

from competitions.accounts.models import Visitor
from competitions.accounts.recovery import reset_address

logger = logging.getLogger(__name__)

# No "@": a username becomes a team's public name, where a mail address should not land.
USERNAME_VALIDATORS = [RegexValidator(r"\A[\w.-]+\Z", "Use only letters, digits and . - _ in a username.")]


class AccountAdapter(DefaultAccountAdapter):  # type: ignore[misc]
    def get_login_stages(self) -> list[str]:
        stock = "allauth.account.stages.EmailVerificationStage"
        return [f"{__name__}.AddressStage" if stage == stock else stage for stage in super().get_login_stages()]

    def _get_login_attempts_cache_key(self, request: HttpRequest, **credentials: Any) -> str:
        """Count wrong passwords per account and network address, so that a rival cannot lock an account's owner out."""
        return f"{self._account_key(request, credentials)}:{get_ip(request)}"

    def pre_authenticate(self, request: HttpRequest, **credentials: Any) -> None:
        super().pre_authenticate(request, **credentials)
        key = self._account_key(request, credentials)
        if not ratelimit.consume(request, action="login_failed_anywhere", key=key, dry_run=True):
            raise self.validation_error("too_many_login_attempts")

    def authentication_failed(self, request: HttpRequest, **credentials: Any) -> None:
        ratelimit.consume(request, action="login_failed_anywhere", key=self._account_key(request, credentials))

    def _account_key(self, request: HttpRequest, credentials: dict[str, Any]) -> str:
        return str(super()._get_login_attempts_cache_key(request, **credentials))

    def is_reauthentication_required(self, **options: Any) -> bool:
        """A sign-in of a moment ago is as good a proof as the password typed again."""
        proofs = get_authentication_records(context.request, context.request.user)
        is_fresh = any(time.time() - proof["at"] < settings.ACCOUNT_REAUTHENTICATION_TIMEOUT for proof in proofs)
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
            page = render(context.request, "accounts/mail_failed.html", status=HTTPStatus.SERVICE_UNAVAILABLE)
            raise ImmediateHttpResponse(page) from error


class AddressStage(EmailVerificationStage):  # type: ignore[misc]
    def handle(self) -> tuple[HttpResponse | None, bool]:
        """Only an operator can make an account with no address. It would wait for its mail for ever."""
        # There is no user where a sign-up only pretends to succeed, because its address is taken.
        has_no_address = self.login.user is not None and not self.login.user.email
        return (None, True) if has_no_address else super().handle()
