"""The base of the admin's pages: URLs, tabs, confirmations, and scoping rows to an organizer's competitions."""

from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar, TypeVar

from django import forms
from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied, ValidationError
from django.db import transaction
from django.db.models import DateTimeField, Model, QuerySet, TextField
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect
from django.template.response import TemplateResponse
from django.urls import URLPattern, path, reverse
from django.utils import timezone
from django.utils.text import capfirst

from competitions.accounts.views import signed_in_user
from competitions.catalog.formatting import moment
from competitions.catalog.models import (
    Announcement,
    AuditEntry,
    Competition,
    Download,
    FactField,
    Figure,
    ImageSet,
    OverallRanking,
    Page,
    Phase,
    Runtime,
    audit,
)
from competitions.catalog.models.competitions import former_text
from competitions.merging import retrying
from competitions.organizing import deleting
from competitions.organizing.admin.forms import EditForm
from competitions.participants.access import organized_competitions
from competitions.participants.models import Team
from competitions.submissions.models import Submission
from competitions.submissions.refusals import NotAccepted
from competitions.submissions.reports import shown_problems
from evaluation.findings import Refusal

ModelT = TypeVar("ModelT", bound=Model)
# The rows of other models are reached from the overview.
LIST_TABS: dict[type[Model], str] = {
    Team: "Teams",
    Submission: "Submissions",
    FactField: "Fact sheet",
    OverallRanking: "Overall",
    Page: "Pages",
    Figure: "Figures",
    Announcement: "Announcements",
    Download: "Downloads",
    ImageSet: "Inputs",
    Runtime: "Runtimes",
    AuditEntry: "Audit log",
}

RowView = Callable[[HttpRequest, Any], HttpResponseBase]


def _competition_of(row: Any) -> Competition:
    parent = row.task if isinstance(row, Phase) else row.team if isinstance(row, Submission) else row
    return parent if isinstance(parent, Competition) else parent.competition


def admin_url(target: Model | type[Model], view: str, **query: object) -> str:
    """A page of a row, such as "change", or of a model, such as "add"."""
    name = f"admin:{target._meta.app_label}_{target._meta.model_name}_{view}"
    return reverse(name, args=[target.pk] if isinstance(target, Model) else [], query=query)


def list_url(model: type[Model], competition: Competition, **filters: object) -> str:
    """The page that lists the competition's rows of this model."""
    if model not in LIST_TABS:
        return admin_url(competition, "control")
    return admin_url(model, "changelist", competition=competition.pk, **filters)


def get_row_or_404(rows: QuerySet[ModelT], key: str | None) -> ModelT:
    """Like get_object_or_404, for a primary key from a request, which may not be a number."""
    try:
        return get_object_or_404(rows, pk=key)
    except ValueError:
        raise Http404 from None


def _tab_context(competition: Competition, current: type[Model]) -> dict[str, Any]:
    timezone.activate(competition.zone)
    tabs = {
        "Overview": admin_url(competition, "control"),
        **{label: list_url(model, competition) for model, label in LIST_TABS.items()},
        "Mail": admin_url(competition, "mail"),
        "Settings": admin_url(competition, "change"),
    }
    return {"competition": competition, "tabs": tabs, "tab": LIST_TABS.get(current, "Overview")}


def show(request: HttpRequest, template: str, row: Model | None, **context: Any) -> HttpResponse:
    """A page about this row, under its competition's tabs."""
    tabs = _tab_context(_competition_of(row), type(row)) if row else {}
    return TemplateResponse(request, f"admin/organizing/{template}.html", tabs | context)


def form_data(request: HttpRequest) -> dict[str, Any]:
    """The arguments that bind a form, if one was sent."""
    return {"data": request.POST, "files": request.FILES} if request.method == "POST" else {}


def run_if_valid(form: forms.BaseForm, action: Callable[[], object]) -> bool:
    """Run the action if the form is valid. If it raises an error meant for users, add that to the form."""
    if not form.is_valid():
        return False
    try:
        action()
    except Refusal as refusal:
        _, decodings = shown_problems(refusal.problems)
        form.add_error(None, ValidationError([str(problem) for problem in refusal.problems]))
        if decodings and "encoding" in form.fields:
            form.decodings = decodings  # type: ignore[attr-defined]
            form.add_error("encoding", "Choose the encoding, and send the files once more.")
    except ValidationError as error:
        form.add_error(None, ValidationError(error.messages))
    except NotAccepted as error:
        form.add_error(None, str(error))
    return not form.errors


def confirm_action(
    request: HttpRequest,
    row: Model,
    action: Callable[[], object],
    *,
    done: str,
    onward: str = "",
    form: forms.BaseForm | None = None,
    **context: Any,
) -> HttpResponse:
    """A page that explains an action, and runs it once its form is sent. It needs a `title` and a `button`."""
    # Teams and submissions have pages of their own, which hold their buttons.
    back = admin_url(row, "change") if isinstance(row, Team | Submission) else list_url(type(row), _competition_of(row))
    form = form or forms.Form(**form_data(request))
    if run_if_valid(form, action):
        messages.success(request, done)
        return redirect(onward or back)
    return show(request, "form", row, form=form, back=back, **context)


def chosen_competition(request: HttpRequest) -> Competition | None:
    key = request.GET.get("competition")
    return get_row_or_404(organized_competitions(request.user), key) if key else None


def _time_column(field: "DateTimeField[Any, Any]") -> Callable[[Model], str | None]:
    @admin.display(description=field.verbose_name, ordering=field.name)
    def time(row: Model) -> str | None:
        value = field.value_from_object(row)
        return moment(value) if value else None

    return time


class CompetitionFilter(admin.SimpleListFilter):
    title = parameter_name = "competition"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[Any, str]]:
        self.path = model_admin.competition_path
        return [(each.pk, f"{each} ({each.slug})") for each in organized_competitions(request.user)]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        return queryset.filter(**{self.path: self.value()}) if self.value() else queryset


class SuperuserAdmin(admin.ModelAdmin[ModelT]):
    """Django's own pages, for rows that belong to the whole site."""

    def has_module_permission(self, request: HttpRequest, obj: ModelT | None = None) -> bool:
        return request.user.is_active and request.user.is_superuser

    has_view_permission = has_add_permission = has_change_permission = has_delete_permission = has_module_permission

    def changelist_view(self, request: HttpRequest, extra_context: dict[str, Any] | None = None) -> HttpResponse:
        return super().changelist_view(request, {"title": capfirst(self.opts.verbose_name_plural)})

    @transaction.atomic
    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **options: Any) -> HttpResponse:
        self.lock(request, object_id)
        return super().change_view(request, object_id, *args, **options)

    def lock(self, request: HttpRequest, object_id: str) -> None:
        """Django's forms write every column back, so the row must not change between their reading and saving it."""
        if row := self.get_object(request, object_id):
            self.get_queryset(request).select_for_update(no_key=True).get(pk=row.pk)


class ScopedAdmin(admin.ModelAdmin[ModelT]):
    """It uses Django's list pages, but its own form pages: Django's hold a transaction open while a file is stored."""

    # The lookup from the model to its competition.
    competition_path: ClassVar[str] = "competition"
    edit_form: ClassVar[type[EditForm[Any]] | None] = None
    # Extra pages of a row, by the last part of their URL. Each is called only with a row that the user may edit.
    row_views: ClassVar[dict[str, RowView]] = {}
    empty_text: ClassVar[str] = ""

    actions: Any = None
    list_per_page = 50
    list_max_show_all = 0
    show_facets = admin.ShowFacets.NEVER
    show_full_result_count = False
    view_on_site = False

    def get_queryset(self, request: HttpRequest) -> QuerySet[ModelT]:
        own = organized_competitions(request.user).values("pk")
        return super().get_queryset(request).filter(**{f"{self.competition_path}__in": own})

    def has_module_permission(self, request: HttpRequest, obj: ModelT | None = None) -> bool:
        return self.admin_site.has_permission(request)

    has_view_permission = has_change_permission = has_module_permission

    def has_add_permission(self, request: HttpRequest) -> bool:
        return self.edit_form is not None and self.has_module_permission(request)

    def has_delete_permission(self, request: HttpRequest, obj: ModelT | None = None) -> bool:
        # With no row, Django is asking about deleting many at once, which is not on offer.
        return obj is not None and self.has_add_permission(request)

    def get_list_display(self, request: HttpRequest) -> list[Any]:
        times = {field.name: _time_column(field) for field in self.opts.fields if isinstance(field, DateTimeField)}
        return [times.get(str(column), column) for column in super().get_list_display(request)]

    def get_list_filter(self, request: HttpRequest) -> list[Any]:
        return [CompetitionFilter, *self.list_filter]

    def get_urls(self) -> list[URLPattern]:
        prefix = f"{self.opts.app_label}_{self.opts.model_name}"
        own = [
            path(f"<int:key>/{name}/", self.admin_site.admin_view(self._with_row(view)), name=f"{prefix}_{name}")
            for name, view in self.row_views.items()
        ]
        return own + super().get_urls()

    def changelist_view(self, request: HttpRequest, extra_context: dict[str, Any] | None = None) -> HttpResponse:
        context = {"title": str(self.opts.verbose_name_plural).capitalize(), "empty_text": self.empty_text}
        if competition := chosen_competition(request):
            context |= _tab_context(competition, self.model)
        return super().changelist_view(request, context)

    def add_view(self, request: HttpRequest, *args: Any, **options: Any) -> HttpResponse:
        if not self.has_add_permission(request):
            raise PermissionDenied
        row = self.new_row(request)
        if not row:
            messages.info(request, "Open the competition that you want to add to.")
            return redirect("admin:index")
        return self.edit(request, row)

    @retrying
    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **options: Any) -> HttpResponse:
        return self.edit(request, self._row_or_404(request, object_id))

    def history_view(self, request: HttpRequest, object_id: str, *args: Any, **options: Any) -> HttpResponse:
        competition = _competition_of(self._row_or_404(request, object_id))
        return redirect(list_url(AuditEntry, competition))

    def delete_view(self, request: HttpRequest, object_id: str, *args: Any, **options: Any) -> HttpResponse:
        row = self._row_or_404(request, object_id)
        if not self.has_delete_permission(request, row):
            raise PermissionDenied
        return confirm_action(
            request,
            row,
            partial(self.delete_model, request, row),
            title=f"Delete {row}?",
            explanation="Everything in it goes too, with its files. This cannot be undone.",
            button="Delete",
            done=f"{row} was deleted.",
            onward=reverse("admin:index") if isinstance(row, Competition) else "",
        )

    def delete_model(self, request: HttpRequest, obj: ModelT) -> None:
        competition, name = _competition_of(obj), str(obj)
        deleting.delete(obj, competition_id=competition.pk)
        texts = {field.name: field.value_from_object(obj) for field in self.opts.fields if isinstance(field, TextField)}
        detail = "\n".join([name, *(former_text(label, text) for label, text in texts.items() if text)])
        audit(competition.pk, signed_in_user(request), f"Deleted {self.opts.verbose_name}", detail)

    def new_row(self, request: HttpRequest) -> ModelT | None:
        """An unsaved row that belongs to the parent named in the URL."""
        competition = chosen_competition(request)
        return self.model(competition=competition) if competition else None

    def edit(self, request: HttpRequest, row: ModelT, **context: Any) -> HttpResponse:
        assert self.edit_form
        competition, is_new = _competition_of(row), row._state.adding
        context = {
            "title": f"Add {self.opts.verbose_name}" if is_new else str(row),
            "delete_url": not is_new and self.has_delete_permission(request, row) and admin_url(row, "delete"),
            "button": "Save",
            **context,
        }
        form = self.edit_form(
            **form_data(request), instance=row, actor=signed_in_user(request), competition=competition
        )
        if run_if_valid(form, form.commit):
            messages.success(request, f"{row} was saved.")
            for notice in form.notices:
                messages.warning(request, notice)
            return redirect(self.url_after_saving(row))
        return show(request, "form", row, form=form, back=self.home_url(row), **context)

    def home_url(self, row: ModelT) -> str:
        """The page that lists the row."""
        return list_url(self.model, _competition_of(row))

    def url_after_saving(self, row: ModelT) -> str:
        return self.home_url(row)

    def _row_or_404(self, request: HttpRequest, key: str) -> ModelT:
        row = get_row_or_404(self.get_queryset(request), key)
        timezone.activate(_competition_of(row).zone)
        return row

    def _with_row(self, view: RowView) -> Callable[..., Any]:
        @retrying
        def scoped_view(request: HttpRequest, key: int) -> HttpResponseBase:
            return view(request, self._row_or_404(request, str(key)))

        return scoped_view
