"""The step of signing in that waits for a mailed link, and lets a mistyped address be corrected."""

from allauth.account.adapter import get_adapter
from allauth.account.models import EmailAddress
from allauth.account.stages import EmailVerificationStage, LoginStageController
from allauth.core import ratelimit
from django.conf import settings
from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache

from competitions.accounts.adapter import MailFailed
from competitions.accounts.forms import AddressForm
from competitions.accounts.models import User
from competitions.accounts.users import set_address

ADDRESS_KEY = "address_to_verify"
JUST_MAILED = "Nothing was sent, since that address has just had a mail. Try again in three minutes."
REFUSED = "The site's mail server refuses to send to that address. Is it mistyped?"


class AddressStage(EmailVerificationStage):  # type: ignore[misc]
    """Its login has no user where a sign-up only pretends to succeed, because its address is taken."""

    def handle(self) -> tuple[HttpResponse | None, bool]:
        user = self.login.user
        # Only an operator can make an account with no address.
        if user and not user.email:
            return None, True
        try:
            response, _ = super().handle()
        except MailFailed as failure:
            if self.login.signup or not failure.is_refused:
                raise
            messages.error(self.request, REFUSED)
            response = redirect(self.urlname)
        if response:
            self.request.session[ADDRESS_KEY] = self.login.email or user.email
        return response, True


@never_cache
def link_sent(request: HttpRequest) -> HttpResponse:
    if not settings.VERIFIES_MAIL:
        raise Http404
    stage = LoginStageController.enter(request, AddressStage.key)
    if not stage or EmailAddress.objects.filter(user=stage.login.user, verified=True).exists():
        if request.method == "POST":
            messages.error(request, "Nothing was changed. Sign in first.")
        return redirect("account_login")
    form = AddressForm(request.POST or None, initial={"email": request.session.get(ADDRESS_KEY)})
    if form.is_valid():
        corrected = form.cleaned_data["email"].lower()
        if refusal := _correct(request, stage.login.user, corrected):
            form.add_error("email", refusal)
        else:
            messages.success(request, f"We have sent a mail to {corrected}.")
            return redirect(request.path)
    context = {"address": request.session.get(ADDRESS_KEY), "form": form}
    return render(request, "account/verification_sent.html", context)


def _correct(request: HttpRequest, user: User | None, address: str) -> str:
    """Mails the address. Returns the reason if it does not."""
    if not ratelimit.consume(request, action="correct_address", key=str(user or request.session.session_key)):
        return "That was too many tries. Try again in 15 minutes."
    if not ratelimit.consume(request, action="confirm_email", key=address):
        return JUST_MAILED
    request.session[ADDRESS_KEY] = address
    try:
        if user:
            set_address(user, address)
            EmailAddress.objects.get(user=user).send_confirmation(request)
        else:
            # Only the mail differs, so the page does not tell that the first address is registered.
            signup_url = settings.SITE_URL + reverse("account_signup")
            get_adapter().send_mail("accounts/sign_up_again", address, {"signup_url": signup_url})
    except MailFailed as failure:
        if not failure.is_refused:
            raise
        return REFUSED
    return ""
