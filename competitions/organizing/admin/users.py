"""Users in the admin, for superusers alone."""

from typing import Any

from allauth.account.admin import EmailAddress
from allauth.mfa.admin import Authenticator
from allauth.socialaccount.admin import SocialAccount, SocialApp, SocialToken
from django import forms
from django.contrib import admin, messages
from django.contrib.auth import admin as auth_admin
from django.contrib.auth.forms import UserChangeForm
from django.contrib.auth.models import Group
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils.html import format_html

from competitions.accounts.models import User
from competitions.accounts.users import (
    close_account,
    reset_link,
    set_address,
    turn_off_two_factor,
    why_needed_as_superuser,
)
from competitions.catalog.models import Competition
from competitions.merging import MergingForm
from competitions.organizing.admin.base import SuperuserAdmin
from competitions.participants.teams import remember_organizer, why_cannot_organize

# Importing their admin modules has registered these. Rights come from competitions, providers from the environment,
# and the rest would show secrets.
admin.site.unregister([Group, EmailAddress, Authenticator, SocialAccount, SocialApp, SocialToken])

ROLES = {
    "is_staff": ("Organizer", "May create competitions, and manage those that list them as an organizer."),
    "is_superuser": ("Superuser", "With Organizer: manages every competition and every user. Is not ranked in them."),
    "is_active": ("Active", "Clear this to block the account and its API tokens."),
}


class UserForm(MergingForm, UserChangeForm[User]):
    def clean(self) -> dict[str, Any] | None:
        """A superuser may block a competition's only organizer, but not leave the site without a superuser."""
        lost = [role for role in ROLES if getattr(self.instance, role) and self.cleaned_data.get(role) is False]
        if lost and (reason := why_needed_as_superuser(self.instance)):
            self.add_error(lost[0], reason)
        return super().clean()

    def clean_is_superuser(self) -> bool:
        is_superuser: bool = self.cleaned_data["is_superuser"]
        is_promoted = is_superuser and not self.instance.is_superuser
        if is_promoted and (reason := why_cannot_organize(self.instance, Competition.objects.all())):
            raise forms.ValidationError(reason)
        return is_superuser


@admin.register(User)
class UserAdmin(SuperuserAdmin[User], auth_admin.UserAdmin[User]):
    form = UserForm
    list_display = ["username", "email", "is_organizer", "is_superuser", "is_active", "date_joined"]
    list_filter = ["is_active"]
    search_fields = ["username", "email"]
    filter_horizontal = []
    readonly_fields = ["date_joined", "last_login"]
    fieldsets = [
        (None, {"fields": ["username", "email", "password"]}),
        ("Role", {"fields": list(ROLES)}),
        ("Dates", {"fields": ["date_joined", "last_login"]}),
    ]
    add_fieldsets = [(None, {"fields": ["username", "email", "password1", "password2", "is_staff"]})]
    actions = ["make_reset_links", "remove_second_factor"]

    @transaction.atomic
    def user_change_password(self, request: HttpRequest, id: str, form_url: str = "") -> HttpResponse:
        self.lock(request, id)
        return super().user_change_password(request, id, form_url)

    def formfield_for_dbfield(self, db_field: Any, request: HttpRequest, **options: Any) -> forms.Field | None:
        if db_field.name in ROLES:
            options["label"], options["help_text"] = ROLES[db_field.name]
        return super().formfield_for_dbfield(db_field, request, **options)

    def save_model(self, request: HttpRequest, obj: User, form: Any, change: bool) -> None:
        super().save_model(request, obj, form, change)
        if "email" in form.changed_data:
            set_address(obj, obj.email)
        if "is_superuser" in form.changed_data and not obj.is_superuser:
            remember_organizer(obj, Competition.objects.all())

    def get_deleted_objects(
        self, objs: Any, request: HttpRequest
    ) -> tuple[list[str], dict[str, int], set[str], list[str]]:
        """Deleting anonymizes, so nothing cascades, and only one's own account is in the way."""
        listed = [f"{user}: name, address and every way to sign in. Results and spent quota stay." for user in objs]
        protected = ["Your own account. Delete it from your account's pages."] if request.user in objs else []
        return listed, {"users": len(listed)}, set(), protected

    def delete_model(self, request: HttpRequest, obj: User) -> None:
        close_account(obj)

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[User]) -> None:
        for user in queryset:
            close_account(user)

    @admin.display(description="Organizer", boolean=True, ordering="is_staff")
    def is_organizer(self, user: User) -> bool:
        return user.is_staff

    @admin.action(description="Make a password reset link", permissions=["change"])
    def make_reset_links(self, request: HttpRequest, users: QuerySet[User]) -> None:
        for user in users:
            if user.is_active:
                self.log_change(request, user, "Made a password reset link.")
                link = format_html("Give this one-time link to {} alone: <code>{}</code>", user, reset_link(user))
                self.message_user(request, link)
            else:
                self.message_user(request, f"{user} is blocked or deleted.", messages.WARNING)

    @admin.action(description="Turn off two-factor login", permissions=["change"])
    def remove_second_factor(self, request: HttpRequest, users: QuerySet[User]) -> None:
        for user in users:
            turn_off_two_factor(user)
            self.log_change(request, user, "Turned off two-factor login.")
            self.message_user(request, f"{user} can sign in with the password alone.")
