"""The account's own pages, and those of django-allauth that depend on how the site is set up."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from typing import Any, cast

from allauth.account import views as allauth_views
from allauth.account.decorators import reauthentication_required
from allauth.account.models import EmailAddress
from allauth.core import ratelimit
from allauth.socialaccount.providers.openid_connect import views as oidc_views
from django.conf import settings
from django.contrib import messages
from django.contrib.auth import logout
from django.contrib.auth.decorators import login_required
from django.core.exceptions import ValidationError
from django.db import transaction
from django.forms import Form
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST
from ninja.errors import HttpError

from competitions.accounts.adapter import MailFailed
from competitions.accounts.forms import AddressForm, ClosingForm, LoginForm, TokenForm
from competitions.accounts.models import User
from competitions.accounts.tokens import create_token
from competitions.accounts.users import close_account, set_address, why_needed_as_organizer, why_needed_as_superuser
from competitions.accounts.verification import JUST_MAILED

logger = logging.getLogger(__name__)
NEW_TOKEN_COOKIE = "new_token"


def signed_in_user(request: HttpRequest) -> User:
    """For a view or an API route that requires a signed-in user."""
    return cast(User, request.user)


@contextmanager
def refusal_as_message(request: HttpRequest) -> Iterator[None]:
    """If the block is refused, the next page says why."""
    try:
        yield
    except HttpError as refusal:
        messages.error(request, str(refusal))
    except ValidationError as error:
        messages.error(request, " ".join(error.messages))


class SignupView(allauth_views.SignupView):  # type: ignore[misc]
    def form_invalid(self, form: Form) -> HttpResponse:
        """Someone who repeats a sign-up, as after a failed mail, finds the username taken. Sign them in instead."""
        waiting = EmailAddress.objects.filter(email=form.cleaned_data.get("email", ""), verified=False)
        if settings.VERIFIES_MAIL and form.has_error("username") and waiting.exists():
            typed = {"login": form.data.get("username"), "password": form.data.get("password1")}
            login = LoginForm(typed, request=self.request)
            if login.is_valid() and waiting.filter(user=login.user).exists():
                return cast(HttpResponse, login.login(self.request, redirect_url=self.get_success_url()))
        return cast(HttpResponse, super().form_invalid(form))


@login_required
@never_cache
@reauthentication_required(allow_get=True)  # type: ignore[untyped-decorator]
def tokens(request: HttpRequest) -> HttpResponse:
    """A new token crosses the redirect in a cookie, since the session would put it in the database."""
    user, path = signed_in_user(request), reverse("tokens")
    form = TokenForm(request.POST or None, user=user)
    if form.is_valid():
        token, onward = create_token(user, **form.cleaned_data), redirect(path)
        guards: dict[str, Any] = {"httponly": True, "samesite": "Strict", "secure": settings.SESSION_COOKIE_SECURE}
        onward.set_signed_cookie(NEW_TOKEN_COOKIE, token, salt=str(user.pk), max_age=60, path=path, **guards)
        return onward
    new_token = request.get_signed_cookie(NEW_TOKEN_COOKIE, None, salt=str(user.pk))
    context = {"form": form, "new_token": new_token, "tokens": user.tokens.order_by("-pk")}
    page = render(request, "accounts/tokens.html", context)
    if new_token:
        page.delete_cookie(NEW_TOKEN_COOKIE, path=path)
    return page


@login_required
@require_POST
def revoke_token(request: HttpRequest, token: int) -> HttpResponse:
    revoked = get_object_or_404(signed_in_user(request).tokens, pk=token)
    revoked.delete()
    messages.success(request, f'The token "{revoked.name}" no longer works.')
    return redirect("tokens")


@login_required
@reauthentication_required  # type: ignore[untyped-decorator]
def delete_account(request: HttpRequest) -> HttpResponse:
    """Asks for the password before it shows the form, so that confirming is the last step."""
    user = signed_in_user(request)
    form = ClosingForm(request.POST or None, user=user)
    obstacle = why_needed_as_superuser(user) or why_needed_as_organizer(user)
    if not obstacle and form.is_valid():
        close_account(user)
        logout(request)
        messages.success(request, "Your account is deleted.")
        return redirect("home")
    return render(request, "accounts/delete.html", {"form": form, "obstacle": obstacle})


@login_required
@never_cache
@reauthentication_required(allow_get=True)  # type: ignore[untyped-decorator]
def address(request: HttpRequest) -> HttpResponse:
    if settings.VERIFIES_MAIL:
        return _verified_address(request)
    with transaction.atomic():
        user = User.objects.select_for_update().get(pk=signed_in_user(request).pk)
        form = AddressForm(request.POST or None, initial={"email": user.email})
        if form.is_valid():
            set_address(user, form.cleaned_data["email"])
            messages.success(request, "Your address is saved.")
            return redirect("account_email")
    return render(request, "accounts/address.html", {"form": form})


def _verified_address(request: HttpRequest) -> HttpResponse:
    """Wraps django-allauth's page, which says that a link was sent even if the mail was skipped or failed."""
    typed, is_adding = request.POST.get("email", "").strip().lower(), "action_add" in request.POST
    would_mail = is_adding or "action_send" in request.POST
    if would_mail and not ratelimit.consume(request, action="confirm_email", key=typed, dry_run=True):
        messages.error(request, JUST_MAILED)
        return redirect("account_email")
    try:
        return cast(HttpResponse, allauth_views.email(request))
    except MailFailed:
        if is_adding:
            EmailAddress.objects.filter(user=request.user, email=typed, verified=False).delete()
        raise


def reset_password(request: HttpRequest) -> HttpResponse:
    if settings.SENDS_MAIL:
        return cast(HttpResponse, allauth_views.password_reset(request))
    return render(request, "accounts/reset_without_mail.html")


def reset_mail_sent(request: HttpRequest) -> HttpResponse:
    if settings.SENDS_MAIL:
        return cast(HttpResponse, allauth_views.password_reset_done(request))
    return redirect("account_reset_password")


def provider_login(request: HttpRequest, provider_id: str) -> HttpResponse:
    """Goes to the provider by a page that refreshes, and not by a redirect.

    Chromium checks each redirect after a form against the CSP's form-action, and a provider may redirect anywhere.
    """
    try:
        response: HttpResponse = oidc_views.login(request, provider_id)
    except OSError:
        logger.exception("The OpenID Connect provider did not answer")
        return render(request, "accounts/provider_failed.html", status=HTTPStatus.SERVICE_UNAVAILABLE)
    if not isinstance(response, HttpResponseRedirect):
        return response
    onward = render(request, "accounts/provider_redirect.html", {"address": response.url})
    onward["Refresh"] = f"0; url={response.url}"
    return onward
