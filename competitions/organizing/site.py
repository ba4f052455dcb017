"""The admin site. Its front page is the organizer's competitions."""

from collections.abc import Callable
from functools import wraps
from http import HTTPStatus
from typing import Any

from django.contrib import admin, messages
from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponseRedirect
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import URLPattern, URLResolver

from competitions.participants.access import organized_competitions
from competitions.participants.models import TeamStatus
from competitions.submissions.refusals import NotAccepted
from competitions.submissions.tus import attach_uploads

# Drop two of Django's URLs: view_on_site skips our access checks, and passwords change on the account page.
LEFT_OUT = {"view_on_site", "autocomplete", "password_change", "password_change_done"}


def _leaving_redirects_to_script(view: Callable[..., Any]) -> Callable[..., Any]:
    """admin.js sends a form with files itself. `fetch` would follow a redirect, and use up the next page's messages."""

    @wraps(view)
    def answer(request: HttpRequest, *arguments: Any, **named: Any) -> Any:
        response = view(request, *arguments, **named)
        if request.headers.get("X-Requested-With") == "fetch" and isinstance(response, HttpResponseRedirect):
            response.status_code = HTTPStatus.NO_CONTENT
        return response

    return answer


class OrganizingSite(admin.AdminSite):
    enable_nav_sidebar = False

    def get_urls(self) -> list[URLResolver | URLPattern]:
        return [url for url in super().get_urls() if getattr(url, "name", None) not in LEFT_OUT]

    def admin_view(self, view: Callable[..., Any], cacheable: bool = False) -> Any:
        """Any form's large file may have come ahead as a resumable upload. Its view finds it among the others."""

        @wraps(view)
        def with_uploads(request: HttpRequest, *arguments: Any, **named: Any) -> Any:
            try:
                attach_uploads(request)
            except NotAccepted as refusal:
                messages.error(request, str(refusal))
                return redirect(request.get_full_path())
            return view(request, *arguments, **named)

        return _leaving_redirects_to_script(super().admin_view(with_uploads, cacheable))

    def index(self, request: HttpRequest, extra_context: dict[str, Any] | None = None) -> TemplateResponse:
        ranked = Q(teams__status=TeamStatus.APPROVED, teams__is_baseline=False, teams__has_organizer=False)
        competitions = organized_competitions(request.user).annotate(
            team_count=Count("teams", ranked & Q(teams__is_imported=False)),
            waiting_count=Count("teams", Q(teams__status=TeamStatus.PENDING)),
        )
        context = {
            "title": "Your competitions",
            "competitions": competitions.order_by("-created_at"),
            "site_lists": self._site_lists(request),
        }
        return TemplateResponse(request, "admin/index.html", context)

    def app_index(
        self, request: HttpRequest, app_label: str, extra_context: dict[str, Any] | None = None
    ) -> TemplateResponse:
        return self.index(request)

    def _site_lists(self, request: HttpRequest) -> list[dict[str, Any]]:
        """Lists that belong to no competition, such as the users."""
        listed = [entry for app in self.get_app_list(request) for entry in app["models"]]
        return [entry for entry in listed if not hasattr(self.get_model_admin(entry["model"]), "competition_path")]
