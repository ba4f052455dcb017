"""The admin's pages for a competition as a whole: its overview, settings, mail and audit log."""

from typing import Any

from django import forms
from django.conf import settings
from django.contrib import admin, messages
from django.db import transaction
from django.db.models import Count, Prefetch, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.defaultfilters import linebreaksbr
from django.urls import URLPattern, path, reverse
from django.utils.html import format_html
from django.utils.text import Truncator
from django.views.decorators.http import require_POST

from competitions.accounts.models import User
from competitions.accounts.views import refusal_as_message, signed_in_user
from competitions.catalog.editor import MarkdownEditor
from competitions.catalog.figures import check_not_closed
from competitions.catalog.logos import MOST_MEGABYTES, check_picture
from competitions.catalog.mailing import reachable, send_emails
from competitions.catalog.models import (
    AuditEntry,
    Competition,
    Event,
    Phase,
    Registration,
    audit,
    lock_competition,
    new_secret,
)
from competitions.catalog.storage import store
from competitions.organizing import deleting, rescoring
from competitions.organizing.admin import bundles, report, submissions
from competitions.organizing.admin.base import ScopedAdmin, admin_url, confirm_action, form_data, get_row_or_404, show
from competitions.organizing.admin.dates import TimeZoneField, zone_change_notice
from competitions.organizing.admin.forms import EditForm, Section, file_in_words
from competitions.organizing.admin.overview import MOST_LISTED, Dashboard, checklist
from competitions.organizing.schedule import publish
from competitions.participants.forms import MultilineField
from competitions.participants.models import Membership, TeamStatus
from competitions.participants.teams import remember_organizer, why_cannot_organize
from competitions.submissions.models import Status, Submission
from evaluation.findings import counted, quoted

LONGEST_UNFOLDED = 300
AUDIENCES = {
    "registered": "Registered teams",
    "submitted": "Teams that have a scored entry",
    "silent": "Registered teams that have none",
    "pending": "Teams that wait for approval",
}


def control_page(request: HttpRequest, competition: Competition) -> HttpResponse:
    related = ["setup", "continues__setup", "images__archive", "image_report"]
    phases = Phase.objects.prefetch_related(*related).annotate(entry_count=Count("submissions"))
    tasks = list(competition.tasks.prefetch_related(Prefetch("phases", phases.order_by("position", "pk"))))
    found = checklist(competition, tasks)
    waiting = competition.teams.filter(status=TeamStatus.PENDING).order_by("pk")
    join_path = reverse("join", args=[competition.slug, competition.invitation_code])
    return show(
        request,
        "control",
        competition,
        title="Overview",
        tasks=tasks,
        missing=[item for item in found if not item.is_advice],
        advice=[item for item in found if item.is_advice],
        waiting=waiting[:MOST_LISTED],
        waiting_count=waiting.count(),
        invitation_url=settings.SITE_URL + join_path if competition.registration == Registration.INVITATION else "",
        dashboard=Dashboard(competition),
    )


@require_POST
def set_published(request: HttpRequest, competition: Competition) -> HttpResponse:
    published = "publish" in request.POST
    with refusal_as_message(request):
        publish(competition, published=published, actor=signed_in_user(request))
        messages.success(request, "Everyone can now see the competition." if published else "Only organizers see it.")
    return redirect(admin_url(competition, "control"))


def renew_invitation(request: HttpRequest, competition: Competition) -> HttpResponse:
    def renew() -> None:
        competition.invitation_code = new_secret()
        competition.save(update_fields=["invitation_code"])
        audit(competition.pk, signed_in_user(request), "Replaced the invitation link")

    return confirm_action(
        request,
        competition,
        renew,
        title="Replace the invitation link?",
        explanation="The present link stops working. Teams that have joined stay.",
        button="Replace",
        done="There is a new invitation link.",
    )


@require_POST
def retry_failures(request: HttpRequest, competition: Competition) -> HttpResponse:
    """Queue failed evaluations again: the whole competition's, or those of one phase's rescoring."""
    failed, back = rescoring.failures(competition.pk), admin_url(competition, "control")
    if "phase" in request.POST:
        phase = get_row_or_404(Phase.objects.filter(task__competition=competition), request.POST["phase"])
        failed, back = failed.filter(setup=phase.next_setup_id), admin_url(phase, "rescoring")
    evaluations = counted(rescoring.try_again(competition.pk, failed, actor=signed_in_user(request)), "evaluation")
    messages.success(request, f"Queued again: {evaluations}.")
    return redirect(back)


class MailForm(forms.Form):
    audience = forms.ChoiceField(
        label="To", choices=list(AUDIENCES.items()), initial="registered", widget=forms.RadioSelect
    )
    subject = forms.CharField(max_length=200)
    body = MultilineField(label="Message", max_length=20_000, help_text="Plain text.")


def write_mail(request: HttpRequest, competition: Competition) -> HttpResponse:
    if not settings.SENDS_MAIL:
        return show(request, "no_mail", competition, tab="Mail", title="Mail")
    form = MailForm(**form_data(request))

    @transaction.atomic
    def send() -> None:
        audience, subject, body = (form.cleaned_data[name] for name in ("audience", "subject", "body"))
        count = len(send_emails(competition, _members(competition, audience), subject=subject, body=body))
        if not count:
            raise forms.ValidationError("No one in these teams has a mail address.")
        detail = f"{subject}\n{AUDIENCES[audience]}: {counted(count, 'recipient')}"
        audit(competition.pk, signed_in_user(request), "Mailed participants", detail)

    return confirm_action(
        request,
        competition,
        send,
        form=form,
        tab="Mail",
        title="Mail the participants",
        explanation="Each person gets a message of their own, and sees no other address.",
        button="Send",
        done="The messages are on their way.",
    )


@require_POST
def addresses(request: HttpRequest, competition: Competition) -> HttpResponse:
    found = sorted(reachable(_members(competition, "registered")).values_list("email", flat=True))
    audit(competition.pk, signed_in_user(request), "Viewed the address list")
    return show(request, "addresses", competition, tab="Mail", title="Addresses", addresses=", ".join(found))


def _members(competition: Competition, audience: str) -> QuerySet[User]:
    status = TeamStatus.PENDING if audience == "pending" else TeamStatus.APPROVED
    members = Membership.objects.filter(
        competition=competition, left_at=None, team__status=status, team__disqualification=""
    )
    scored = Submission.objects.filter(team__competition=competition, status=Status.SCORED, phase__is_trial=False)
    if audience == "submitted":
        members = members.filter(team__in=scored.values("team"))
    elif audience == "silent":
        members = members.exclude(team__in=scored.values("team"))
    return User.objects.filter(pk__in=members.values("user"))


class CompetitionForm(EditForm[Competition]):
    new_logo = forms.FileField(
        label="Logo",
        required=False,
        help_text=f"A PNG, JPEG, GIF or WebP of up to {MOST_MEGABYTES} MB, for the overview and the home page.",
    )
    time_zone = TimeZoneField("Changing it moves no date: each stays the same moment, and is written anew.")
    event_title = forms.CharField(
        label="Event",
        max_length=200,
        required=False,
        help_text="Such as a conference and its year. Competitions that name the same one are listed together.",
    )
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
            *["title", "slug", "summary", "description", "terms", "time_zone"],
            *["organized_by", "contact", "citation"],
            *["registration", "allow_private_methods", "allow_anonymous_methods", "allow_questions"],
        ]
        widgets = {
            "registration": forms.RadioSelect,
            "description": MarkdownEditor,
            "terms": MarkdownEditor({"rows": 5}),
            **dict.fromkeys(["organized_by", "citation"], forms.Textarea({"rows": 5})),
        }

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.organizers = set(self.instance.organizers.all())
        self.initial["usernames"] = "\n".join(sorted(user.username for user in self.organizers))
        self.initial["event_title"] = self.instance.event.title if self.instance.event else ""
        if logo := self.instance.logo:
            self.fields["remove_logo"] = forms.BooleanField(label=f"Remove the present logo, {logo}", required=False)
            self.replaces |= dict.fromkeys(["new_logo", "remove_logo"], file_in_words(logo))

    def sections(self) -> list[Section]:
        return [
            self.section("Front page", "title", "slug", "summary", "description", "new_logo", "remove_logo"),
            self.section("Credits", "event_title", "organized_by", "contact", "citation"),
            self.section("Taking part", "registration", "terms", "allow_private_methods", "allow_anonymous_methods"),
            self.section("Questions", "allow_questions"),
            self.section("Dates", "time_zone"),
            self.section("People", "usernames"),
        ]

    def siblings(self) -> QuerySet[Competition]:
        return Competition.objects.all()

    def clean_usernames(self) -> set[User]:
        users = {self._user(name) for name in self.cleaned_data["usernames"].replace(",", " ").split()}
        if self.actor not in users and not self.actor.is_superuser:
            raise forms.ValidationError("Keep your own username. Another organizer can remove you.")
        if self.actor in self.organizers and not users:
            raise forms.ValidationError("The competition would have no organizer. Name another, or stay.")
        return users

    def commit(self) -> None:
        users: set[User] = self.cleaned_data["usernames"]
        if upload := self.cleaned_data["new_logo"]:
            check_picture(upload, "logo")
        logo = store(upload) if upload else None
        if logo:
            with deleting.deleting_on_error([logo]):
                check_not_closed(logo, self.instance.pk)
        if logo or self.cleaned_data.get("remove_logo"):
            self.instance.logo = logo
        with deleting.deleting_on_error([logo] if logo else []), lock_competition(self.instance.pk):
            event = Event.titled(title) if (title := self.cleaned_data["event_title"]) else None
            if event and not event.pk:
                event.save()
            self.instance.event = event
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
        if self.instance.time_zone != self.before["time_zone"]:
            self.notices.append(zone_change_notice(self.instance))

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
        "control": control_page,
        "publish": set_published,
        "invitation": renew_invitation,
        "retry": retry_failures,
        "export": bundles.export,
        "archive": submissions.download_all,
        "report": report.download_report,
        "teams": report.export_teams,
        "certificates": report.certificates_page,
        "mail": write_mail,
        "addresses": addresses,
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


@admin.register(AuditEntry)
class AuditLogAdmin(ScopedAdmin[AuditEntry]):
    empty_text = "What organizers do is recorded here, and no one can change the record."
    list_display = ["created_at", "actor", "action", "details"]
    list_display_links = None
    list_select_related = ["actor"]
    search_fields = ["action", "detail", "actor__username"]

    def edit(self, request: HttpRequest, row: AuditEntry, **context: Any) -> HttpResponse:
        return redirect(self.home_url(row))

    def details(self, entry: AuditEntry) -> str:
        if len(entry.detail) <= LONGEST_UNFOLDED:
            return linebreaksbr(entry.detail)
        start = Truncator(entry.detail).chars(80)
        return format_html("<details><summary>{}</summary>{}</details>", start, linebreaksbr(entry.detail))
