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

from competitions.accounts.models import User
from competitions.catalog.models import Competition
from competitions.organizing.rescoring import NotReady
from competitions.submissions.refusals import NotAccepted
from competitions.submissions.reports import shown_problems
from evaluation.findings import Refusal

ModelT = TypeVar("ModelT", bound=Model)
LIST_TABS = {
    "Teams": "participants_team",
    "Submissions": "submissions_submission",
    "Pages": "catalog_page",
    "Announcements": "catalog_announcement",
    "Downloads": "catalog_download",
    "Images": "catalog_imageset",
    "Audit log": "catalog_auditentry",
}


def actor_of(request: HttpRequest) -> User:
    assert isinstance(request.user, User), "The admin lets no stranger in."
    return request.user


def admin_url(row: Model, view: str) -> str:
    return reverse(f"admin:{row._meta.app_label}_{row._meta.model_name}_{view}", args=[row.pk])


def list_url(model_label: str, competition: Competition) -> str:
    return f"{reverse(f'admin:{model_label}_changelist')}?competition={competition.pk}"


def get_row_or_404(rows: QuerySet[ModelT], key: str | None) -> ModelT:
    """Like get_object_or_404, for a primary key from a request, which may not be a number."""
    try:
        return get_object_or_404(rows, pk=key)
    except ValueError:
        raise Http404 from None


def frame(competition: Competition | None, tab: str) -> dict[str, Any]:
    if not competition:
        return {}
    tabs = {
        "Overview": admin_url(competition, "control"),
        **{label: list_url(model_label, competition) for label, model_label in LIST_TABS.items()},
        "Mail": admin_url(competition, "mail"),
        "Settings": admin_url(competition, "change"),
    }
    return {"competition": competition, "tabs": tabs, "tab": tab}


def show(
    request: HttpRequest, template: str, competition: Competition | None, *, tab: str = "Overview", **context: Any
) -> HttpResponse:
    return TemplateResponse(request, f"admin/organizing/{template}.html", frame(competition, tab) | context)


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
    competition: Competition,
    action: Callable[[], object],
    *,
    title: str,
    button: str,
    done: str,
    back: str,
    onward: str = "",
    form: forms.BaseForm | None = None,
    template: str = "form",
    **context: Any,
) -> HttpResponse:
    """A page that explains an action, and runs it once its form is sent."""
    form = form or forms.Form(**form_data(request))
    if run_if_valid(form, action):
        messages.success(request, done)
        return redirect(onward or back)
    return show(request, template, competition, title=title, form=form, button=button, back=back, **context)
