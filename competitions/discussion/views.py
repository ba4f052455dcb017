"""A competition's questions and answers."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from django import forms
from django.conf import settings
from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import ValidationError
from django.core.paginator import Paginator
from django.db.models import Count, Q
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import cache_control, never_cache
from django.views.decorators.http import require_POST, require_safe

from competitions.accounts.views import signed_in_user
from competitions.discussion import moderation, posting
from competitions.discussion.access import matching_threads, may_read_post, visible_threads, why_cannot_write
from competitions.discussion.forms import PostChangeForm, QuestionForm, ReplyForm
from competitions.discussion.models import POSTS_A_PAGE, Post, Subscription, Thread
from competitions.merging import retrying
from competitions.participants.access import Viewer, viewer_or_404

THREADS_A_PAGE = 25


@dataclass(frozen=True)
class ShownPost:
    post: Post
    is_readable: bool
    is_own: bool
    actions: dict[str, moderation.Action]


@require_safe
@cache_control(private=True, no_cache=True)
def threads(request: HttpRequest, competition: str) -> HttpResponse:
    viewer, search = viewer_or_404(request.user, competition=competition), request.GET.get("search", "").strip()[:100]
    shown = Q(posts__is_hidden=False, posts__body__gt="")
    found = matching_threads(viewer, search).annotate(
        shown_posts=Count("posts", filter=shown),
        replies=Count("posts", filter=shown & Q(posts__number__gt=1)),
        answers=Count("posts", filter=Q(posts__is_answer=True)),
    )
    # A query that counts ignores the model's own order.
    listed = found.filter(shown_posts__gt=0).order_by(*Thread._meta.ordering or ())
    page = Paginator(listed, THREADS_A_PAGE).get_page(request.GET.get("page"))
    return render(request, "discussion/threads.html", {"viewer": viewer, "page": page, "search": search})


@login_required
def ask(request: HttpRequest, competition: str) -> HttpResponse:
    viewer = viewer_or_404(request.user, competition=competition)
    # A question typed before they were turned off comes back, with the reason.
    if not (viewer.competition.allow_questions or request.POST):
        return redirect("threads", competition)
    form = QuestionForm(request.POST or None, viewer=viewer)
    if form.is_valid():
        with _showing_refusal(form):
            return redirect(posting.ask(viewer, **form.cleaned_data).thread)
    return render(request, "discussion/ask.html", {"viewer": viewer, "form": form})


@cache_control(private=True, no_cache=True)
def thread(request: HttpRequest, competition: str, thread: int) -> HttpResponse:
    viewer, user = viewer_or_404(request.user, competition=competition), request.user
    found = visible_threads(viewer).filter(pk=thread).first()
    # A link in a mail may lead to a private thread. One that does not exist gets the same reply.
    if not user.is_authenticated and (request.method == "POST" or not found):
        return redirect_to_login(request.get_full_path())
    if not found:
        raise Http404
    answer = found.posts.filter(is_answer=True).first()
    form = ReplyForm(request.POST or None, viewer=viewer, initial={"is_answer": not answer})
    if form.is_valid():
        with _showing_refusal(form):
            return redirect(posting.reply(viewer, found, **form.cleaned_data))
    page = Paginator(found.posts.select_related("author", "team"), POSTS_A_PAGE).get_page(request.GET.get("page"))
    context = {
        "viewer": viewer,
        "thread": found,
        "answer": answer,
        "page": page,
        "posts": [_shown(viewer, post) for post in page],
        "form": form,
        "obstacle": why_cannot_write(viewer, found),
        "actions": moderation.offered_actions(found) if viewer.is_organizer else {},
        "can_follow": settings.SENDS_MAIL and user.is_authenticated,
        "is_following": user.is_authenticated and user.subscriptions.filter(thread=found, is_active=True).exists(),
    }
    return render(request, "discussion/thread.html", context)


@login_required
@never_cache
@retrying
def edit(request: HttpRequest, competition: str, thread: int, post: int) -> HttpResponse:
    viewer, own = _own_post_or_404(request, competition, thread, post)
    form = PostChangeForm(request.POST or None, viewer=viewer, post=own)
    if form.is_valid():
        with _showing_refusal(form):
            if form.has_changed():
                posting.edit(viewer, own, **form.cleaned_data)
            return redirect(own)
    return render(request, "discussion/edit.html", {"viewer": viewer, "post": own, "form": form})


@login_required
@require_POST
def delete(request: HttpRequest, competition: str, thread: int, post: int) -> HttpResponse:
    _, own = _own_post_or_404(request, competition, thread, post)
    posting.delete(own)
    messages.success(request, "Your post is deleted.")
    return redirect("threads", competition) if own.is_question else redirect(own)


@login_required
@require_POST
def moderate(request: HttpRequest, competition: str, thread: int, post: int | None = None) -> HttpResponse:
    viewer, found = _thread_or_404(request, competition, thread)
    if not viewer.is_organizer:
        raise Http404
    row = found if post is None else get_object_or_404(found.posts, number=post)
    moderation.moderate(row, request.POST.get("decision", ""), actor=signed_in_user(request))
    return redirect(row)


@login_required
@require_POST
def follow(request: HttpRequest, competition: str, thread: int) -> HttpResponse:
    _, found = _thread_or_404(request, competition, thread)
    found.subscriptions.update_or_create(user=request.user, defaults={"is_active": "stop" not in request.POST})
    return redirect(found)


@never_cache
def unsubscribe(request: HttpRequest, code: str) -> HttpResponse:
    """It needs no sign-in, so it names no thread. It asks first, since mail scanners open links."""
    found = Subscription.objects.filter(code=code)
    if request.method == "POST":
        found.update(is_active=False)
    subscription = found.first()
    context = {"subscription": subscription}
    return render(request, "discussion/unsubscribe.html", context, status=200 if subscription else 404)


@contextmanager
def _showing_refusal(form: forms.BaseForm) -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        form.add_error(None, error)


def _shown(viewer: Viewer, post: Post) -> ShownPost:
    actions = moderation.offered_actions(post) if viewer.is_organizer else {}
    return ShownPost(post, may_read_post(viewer, post), post.author_id == viewer.user.pk, actions)


def _thread_or_404(request: HttpRequest, competition: str, thread: int) -> tuple[Viewer, Thread]:
    viewer = viewer_or_404(request.user, competition=competition)
    return viewer, get_object_or_404(visible_threads(viewer), pk=thread)


def _own_post_or_404(request: HttpRequest, competition: str, thread: int, number: int) -> tuple[Viewer, Post]:
    viewer, found = _thread_or_404(request, competition, thread)
    return viewer, get_object_or_404(found.posts.exclude(body=""), number=number, author=request.user)
