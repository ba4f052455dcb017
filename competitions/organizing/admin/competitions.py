"""A competition's settings and its organizers."""

from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern, path

from competitions.accounts.models import User
from competitions.catalog.models import Competition, audit, lock_competition
from competitions.organizing import deleting
from competitions.organizing.admin import bundles, control, mail, submissions
from competitions.organizing.admin.editing import EditForm, Section
from competitions.organizing.admin.scoped import ScopedAdmin
from competitions.participants.teams import remember_organizer, why_cannot_organize
from competitions.submissions.models import Submission
from evaluation.findings import quoted


class CompetitionForm(EditForm[Competition]):
    usernames = forms.CharField(
        label="Organizers",
        required=False,
        widget=forms.Textarea({"rows": 3}),
        help_text="Usernames, one a line. Each sees the truth, and so is not ranked here, even once removed. "
        "They can then start competitions of their own too.",
    )

    class Meta:
        model = Competition
        fields = [
            *["title", "slug", "summary", "description", "terms"],
            *["registration", "allow_private_methods", "allow_anonymous_methods"],
        ]
        widgets = {"registration": forms.RadioSelect, "terms": forms.Textarea({"rows": 5})}

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.organizers = set(self.instance.organizers.all())
        self.initial["usernames"] = "\n".join(sorted(user.username for user in self.organizers))

    def sections(self) -> list[Section]:
        return [
            self.section("Front page", "title", "slug", "summary", "description"),
            self.section("Taking part", "registration", "terms", "allow_private_methods", "allow_anonymous_methods"),
            self.section("People", "usernames"),
        ]

    def siblings(self) -> QuerySet[Competition]:
        return Competition.objects.all()

    def clean_usernames(self) -> set[User]:
        users = {self._user(name) for name in self.cleaned_data["usernames"].replace(",", " ").split()}
        if self.actor not in users and not self.actor.is_superuser:
            raise forms.ValidationError("Keep your own username. Another organizer can remove you.")
        return users

    def commit(self) -> None:
        users: set[User] = self.cleaned_data["usernames"]
        with lock_competition(self.instance.pk):
            super().commit()
            self.instance.organizers.set(users)
            for user in users - self.organizers:
                if reason := why_cannot_organize(user, self.siblings().filter(pk=self.instance.pk)):
                    raise forms.ValidationError(reason)
                User.objects.filter(pk=user.pk).update(is_staff=True)
                audit(self.instance.pk, self.actor, "Added an organizer", user.username)
            for user in self.organizers - users:
                remember_organizer(user, [self.instance])
                audit(self.instance.pk, self.actor, "Removed an organizer", user.username)

    def _user(self, username: str) -> User:
        if known := [user for user in self.organizers if user.username == username]:
            return known[0]
        user = User.objects.filter(username__iexact=username, is_active=True).first()
        if not user:
            raise forms.ValidationError(f"There is no user {quoted(username)}. They need to sign up first.")
        return user


@admin.register(Competition)
class CompetitionAdmin(ScopedAdmin[Competition]):
    competition_path = "pk"
    edit_form = CompetitionForm
    row_views = {
        "control": control.control_page,
        "publish": control.set_published,
        "invitation": control.renew_invitation,
        "retry": control.retry_failures,
        "export": bundles.export,
        "archive": submissions.download_all,
        "mail": mail.write,
        "addresses": mail.addresses,
    }

    def get_urls(self) -> list[URLPattern]:
        importing = path("import/", self.admin_site.admin_view(bundles.upload), name="catalog_competition_import")
        return [importing, *super().get_urls()]

    def changelist_view(self, request: HttpRequest, extra_context: dict[str, Any] | None = None) -> HttpResponse:
        return redirect("admin:index")

    def add_view(self, request: HttpRequest, *args: Any, **options: Any) -> HttpResponse:
        return bundles.start(request)

    def edit(self, request: HttpRequest, row: Competition, **context: Any) -> HttpResponse:
        return super().edit(request, row, title="Settings", tab="Settings")

    def has_delete_permission(self, request: HttpRequest, obj: Competition | None = None) -> bool:
        return obj is not None and not Submission.objects.filter(team__competition=obj).exists()

    def delete_model(self, request: HttpRequest, obj: Competition) -> None:
        deleting.delete(obj, competition_id=obj.pk)
