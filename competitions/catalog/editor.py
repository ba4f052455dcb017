"""A text area for Markdown with a preview, which the server draws just as it will draw the page."""

import re
from http import HTTPStatus

from django import forms
from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_POST

from competitions.catalog.formatting import render_markdown

MOST_PREVIEWED_CHARACTERS = 50_000


class MarkdownEditor(forms.Textarea):
    """It brings its own script, and needs only a form with a CSRF token around it."""

    template_name = "forms/editor.html"


@require_POST
def preview(request: HttpRequest) -> HttpResponse:
    text, competition = request.POST.get("text", ""), request.POST.get("competition", "")
    if not request.user.is_authenticated:
        return _refusal("Sign in to see a preview.", HTTPStatus.FORBIDDEN)
    if len(text) > MOST_PREVIEWED_CHARACTERS:
        reason = f"The text has {len(text):,} characters, and a preview shows at most {MOST_PREVIEWED_CHARACTERS:,}."
        return _refusal(reason, HTTPStatus.REQUEST_ENTITY_TOO_LARGE)
    figures_of = competition if re.fullmatch(r"[-\w]+", competition, re.ASCII) else ""
    return HttpResponse(render_markdown(text, figures_of) or "<p>Nothing to preview yet.</p>")


def _refusal(reason: str, status: HTTPStatus) -> HttpResponse:
    return HttpResponse(reason, "text/plain; charset=utf-8", status)
