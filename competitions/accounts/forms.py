from typing import Any

from allauth.account import forms as allauth_forms
from allauth.account.models import EmailAddress
from allauth.socialaccount import forms as social_forms
from allauth.socialaccount.adapter import get_adapter
from django import forms
from django.conf import settings

from competitions.accounts.models import User
from competitions.merging import MergingForm


class LoginForm(allauth_forms.LoginForm):  # type: ignore[misc]
    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.fields["login"].label = "Username or email"
        self.fields["login"].widget.attrs["autocomplete"] = "username"


class SignupForm(allauth_forms.SignupForm):  # type: ignore[misc]
    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.fields["username"].help_text = "Your team's name starts as this, and you can change that."
        self.fields["email"].help_text = "For the organizers of competitions that you join. It is never published."
        self.fields["password1"].help_text = f"At least {settings.PASSWORD_LENGTH} characters, and hard to guess."

    def clean_email(self) -> str:
        """An address that an account has only asked to change to is not taken. It goes to whoever verifies it first."""
        address = self.cleaned_data["email"].lower()
        is_verified = EmailAddress.objects.filter(email=address, verified=True).exists()
        if is_verified or User.objects.filter(email__iexact=address).exists():
            return str(super().clean_email())
        return str(address)


class DisconnectForm(social_forms.DisconnectForm):  # type: ignore[misc]
    """Leaves out the links of a former provider, which sign nobody in."""

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        field, providers = self.fields["account"], get_adapter().list_providers(self.request)
        working = [link.pk for link in field.queryset if any(provider.is_issuer_of(link) for provider in providers)]
        self.accounts = field.queryset = field.queryset.filter(pk__in=working)


class AddressForm(MergingForm, forms.Form):
    email = forms.EmailField(max_length=254)


class TokenForm(forms.Form):
    name = forms.CharField(label="Token name", max_length=100, help_text="Where you will use it, such as Lab server.")
    can_organize = forms.BooleanField(
        label="For organizing",
        required=False,
        help_text="It can then also change the truth and the scores, approve teams and see their addresses, "
        "in every competition that you organize.",
    )

    def __init__(self, *args: Any, user: User, **options: Any) -> None:
        super().__init__(*args, **options)
        if not user.is_staff:
            del self.fields["can_organize"]


class ClosingForm(forms.Form):
    username = forms.CharField(label="Type your username to confirm")

    def __init__(self, *args: Any, user: User, **options: Any) -> None:
        super().__init__(*args, **options)
        self.user = user

    def clean_username(self) -> str:
        if self.cleaned_data["username"] != self.user.username:
            raise forms.ValidationError(f'Your username is "{self.user.username}".')
        return self.user.username
