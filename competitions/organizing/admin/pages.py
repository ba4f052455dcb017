"""What the admin's views share: URLs, a competition's tabs, and confirmation pages."""

from collections.abc import Callable
from typing import Any, TypeVar

from django import forms
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.db.models import Model, QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.response import TemplateResponse
from django.urls import reverse

from competitions.catalog.models import Announcement, AuditEntry, Competition, Download, ImageSet, Page, Phase
from competitions.organizing.rescoring import NotReady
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
    Page: "Pages",
    Announcement: "Announcements",
    Download: "Downloads",
    ImageSet: "Images",
    AuditEntry: "Audit log",
}


def competition_of(row: Any) -> Competition:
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


def tab_context(competition: Competition, current: type[Model]) -> dict[str, Any]:
    tabs = {
        "Overview": admin_url(competition, "control"),
        **{label: list_url(model, competition) for model, label in LIST_TABS.items()},
        "Mail": admin_url(competition, "mail"),
        "Settings": admin_url(competition, "change"),
    }
    return {"competition": competition, "tabs": tabs, "tab": LIST_TABS.get(current, "Overview")}


def show(request: HttpRequest, template: str, row: Model | None, **context: Any) -> HttpResponse:
    """A page about this row, under its competition's tabs."""
    tabs = tab_context(competition_of(row), type(row)) if row else {}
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
            form.add_error("encoding", "Choose the encoding, and the files once more.")
    except ValidationError as error:
        form.add_error(None, ValidationError(error.messages))
    except (NotAccepted, NotReady) as error:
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
    back = admin_url(row, "change") if isinstance(row, Team | Submission) else list_url(type(row), competition_of(row))
    form = form or forms.Form(**form_data(request))
    if run_if_valid(form, action):
        messages.success(request, done)
        return redirect(onward or back)
    return show(request, "form", row, form=form, back=back, **context)
