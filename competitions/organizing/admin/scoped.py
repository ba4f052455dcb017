"""The base of every admin for a competition's rows. An organizer reaches no row but through `get_queryset`."""

from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar, TypeVar

from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.db.models import Model, QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect
from django.urls import URLPattern, path, reverse

from competitions.accounts.views import signed_in_user
from competitions.catalog.models import AuditEntry, Competition, audit
from competitions.merging import retrying
from competitions.organizing import deleting
from competitions.organizing.admin.editing import EditForm
from competitions.organizing.admin.pages import (
    admin_url,
    competition_of,
    confirm_action,
    form_data,
    get_row_or_404,
    list_url,
    run_if_valid,
    show,
    tab_context,
)
from competitions.participants.access import organized_competitions

ModelT = TypeVar("ModelT", bound=Model)
RowView = Callable[[HttpRequest, Any], HttpResponseBase]


def chosen_competition(request: HttpRequest) -> Competition | None:
    key = request.GET.get("competition")
    return get_row_or_404(organized_competitions(request.user), key) if key else None


class CompetitionFilter(admin.SimpleListFilter):
    title = parameter_name = "competition"

    def __init__(self, request: HttpRequest, params: Any, model: type[Model], model_admin: Any) -> None:
        self.path = model_admin.competition_path
        super().__init__(request, params, model, model_admin)

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[Any, str]]:
        return list(organized_competitions(request.user).values_list("pk", "title"))

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        return queryset.filter(**{self.path: self.value()}) if self.value() else queryset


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
            context |= tab_context(competition, self.model)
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
        return self.edit(request, get_row_or_404(self.get_queryset(request), object_id))

    def history_view(self, request: HttpRequest, object_id: str, *args: Any, **options: Any) -> HttpResponse:
        competition = competition_of(get_row_or_404(self.get_queryset(request), object_id))
        return redirect(list_url(AuditEntry, competition))

    def delete_view(self, request: HttpRequest, object_id: str, *args: Any, **options: Any) -> HttpResponse:
        row = get_row_or_404(self.get_queryset(request), object_id)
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
        competition, name = competition_of(obj), str(obj)
        deleting.delete(obj, competition_id=competition.pk)
        audit(competition.pk, signed_in_user(request), f"Deleted {self.opts.verbose_name}", name)

    def new_row(self, request: HttpRequest) -> ModelT | None:
        """An unsaved row that belongs to the parent named in the URL."""
        competition = chosen_competition(request)
        return self.model(competition=competition) if competition else None

    def edit(self, request: HttpRequest, row: ModelT, **context: Any) -> HttpResponse:
        assert self.edit_form
        competition, is_new = competition_of(row), row._state.adding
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
            return redirect(self.url_after_saving(row))
        return show(request, "form", row, form=form, back=self.home_url(row), **context)

    def home_url(self, row: ModelT) -> str:
        """The page that lists the row."""
        return list_url(self.model, competition_of(row))

    def url_after_saving(self, row: ModelT) -> str:
        return self.home_url(row)

    def _with_row(self, view: RowView) -> Callable[..., Any]:
        @retrying
        def scoped_view(request: HttpRequest, key: int) -> HttpResponseBase:
            return view(request, get_row_or_404(self.get_queryset(request), str(key)))

        return scoped_view
