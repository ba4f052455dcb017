"""The account's own pages, and those of django-allauth that depend on how the site is set up."""

import logging
from http import HTTPStatus
from typing import cast

from allauth.account import views as allauth_views
from allauth.account.decorators import reauthentication_required
from allauth.socialaccount.providers.openid_connect import views as oidc_views
from django.conf import settings
from django.contrib import messages
from django.contrib.auth import logout
from django.contrib.auth.decorators import login_required
from django.db import transaction
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from competitions.accounts.addresses import set_address
from competitions.accounts.closing import close_account
from competitions.accounts.forms import AddressForm, ClosingForm, TokenForm
from competitions.accounts.models import User
from competitions.accounts.tokens import create_token

logger = logging.getLogger(__name__)


def signed_in_user(request: HttpRequest) -> User:
    """For a view or an API route that admits no stranger."""
    return cast(User, request.user)


@login_required
@never_cache
@reauthentication_required(allow_get=True)  # type: ignore[untyped-decorator]
def tokens(request: HttpRequest) -> HttpResponse:
    user, new_token = signed_in_user(request), None
    form = TokenForm(request.POST or None)
    if form.is_valid():
        # Shown in this reply alone: a redirect would have to store it somewhere on the way.
        new_token, form = create_token(user, name=form.cleaned_data["name"]), TokenForm()
    context = {"form": form, "new_token": new_token, "tokens": user.tokens.order_by("-pk")}
    return render(request, "accounts/tokens.html", context)


@login_required
@require_POST
def revoke_token(request: HttpRequest, token: int) -> HttpResponse:
    revoked = get_object_or_404(signed_in_user(request).tokens, pk=token)
    revoked.delete()
    messages.success(request, f'The token "{revoked.name}" no longer works.')
    return redirect("tokens")


@login_required
@reauthentication_required(allow_get=True)  # type: ignore[untyped-decorator]
def delete_account(request: HttpRequest) -> HttpResponse:
    form = ClosingForm(request.POST or None, user=signed_in_user(request))
    if form.is_valid():
        close_account(form.user)
        logout(request)
        messages.success(request, "Your account is deleted.")
        return redirect("home")
    return render(request, "accounts/delete.html", {"form": form})


@login_required
@reauthentication_required(allow_get=True)  # type: ignore[untyped-decorator]
def address(request: HttpRequest) -> HttpResponse:
    if settings.VERIFIES_MAIL:
        return cast(HttpResponse, allauth_views.email(request))
    with transaction.atomic():
        user = User.objects.select_for_update().get(pk=signed_in_user(request).pk)
        form = AddressForm(request.POST or None, initial={"email": user.email})
        if form.is_valid():
            set_address(user, form.cleaned_data["email"])
            messages.success(request, "Your address is saved.")
            return redirect("account_email")
    return render(request, "accounts/address.html", {"form": form})


def reset_password(request: HttpRequest) -> HttpResponse:
    if settings.SENDS_MAIL:
        return cast(HttpResponse, allauth_views.password_reset(request))
    return render(request, "accounts/reset_without_mail.html")


def reset_mail_sent(request: HttpRequest) -> HttpResponse:
    if settings.SENDS_MAIL:
        return cast(HttpResponse, allauth_views.password_reset_done(request))
    return redirect("account_reset_password")


def verification_sent(request: HttpRequest) -> HttpResponse:
    if settings.VERIFIES_MAIL:
        return cast(HttpResponse, allauth_views.email_verification_sent(request))
    raise Http404


def provider_login(request: HttpRequest, provider_id: str) -> HttpResponse:
    """Leave for the provider from a page of our own.

    Chromium holds each redirect after a form to the policy's form-action, and a provider may redirect anywhere.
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
