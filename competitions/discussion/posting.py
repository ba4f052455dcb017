"""Asking, replying, editing and deleting. Each raises ValidationError with a reason for the writer."""

from datetime import timedelta
from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import Max
from django.utils import timezone
from django.utils.timesince import timeuntil

from competitions.accounts.models import User
from competitions.catalog.models import lock_competition
from competitions.discussion.access import may_post_publicly, why_cannot_write
from competitions.discussion.models import Post, Subscription, Thread
from competitions.discussion.moderation import set_answer
from competitions.discussion.notifications import notify_followers
from competitions.merging import Outdated
from competitions.participants.access import Viewer
from competitions.participants.models import Team

# The most posts by one person in one competition, by period.
RATE_LIMITS = {"10 minutes": (10, timedelta(minutes=10)), "a day": (50, timedelta(days=1))}


def ask(viewer: Viewer, *, title: str, body: str, is_private: bool = False, shows_team: bool = False) -> Post:
    competition, asker = viewer.competition, _author(viewer)
    with lock_competition(competition.pk):
        is_private = is_private or not may_post_publicly(viewer)
        thread = competition.threads.create(title=title, asker=asker, team=viewer.team, is_private=is_private)
        thread.subscriptions.bulk_create(
            Subscription(thread=thread, user=user) for user in competition.organizers.all()
        )
        return reply(viewer, thread, body=body, shows_team=shows_team)


def reply(viewer: Viewer, thread: Thread, *, body: str, shows_team: bool = False, is_answer: bool = False) -> Post:
    author = _author(viewer)
    with lock_competition(thread.competition_id):
        thread.refresh_from_db()
        if reason := why_cannot_write(viewer, thread) or _why_must_wait(viewer):
            raise ValidationError(reason)
        post = thread.posts.create(
            number=thread.posts.count() + 1,
            author=author,
            author_number=0 if viewer.is_organizer else _author_number(thread, author, shows_team),
            team=viewer.team,
            shows_team=shows_team,
            by_organizer=viewer.is_organizer,
            body=body,
        )
        thread.active_at = post.created_at
        thread.save(update_fields=["active_at"])
        if is_answer and viewer.is_organizer:
            set_answer(post)
        thread.subscriptions.get_or_create(user=author)
        notify_followers(post)
    return post


def edit(viewer: Viewer, post: Post, *, body: str, title: str = "") -> None:
    """Raises Outdated if the post has changed since it was read."""
    with lock_competition(viewer.competition.pk):
        stored = Post.objects.get(pk=post.pk)
        if stored.edited_at != post.edited_at:
            raise Outdated
        if stored.is_hidden:
            raise ValidationError("The organizers have hidden this post, so it cannot be edited.")
        if reason := why_cannot_write(viewer, stored.thread):
            raise ValidationError(reason)
        # The organizers marked the words that they read.
        stored.is_answer &= viewer.is_organizer or body == stored.body
        _rewrite(stored, title=title, body=body)


def delete(post: Post) -> None:
    """The text is erased. The row stays, to keep the replies' numbers and the rate limit."""
    with lock_competition(post.thread.competition_id):
        stored = Post.objects.get(pk=post.pk)
        stored.is_answer = False
        _rewrite(stored, title="Deleted question", body="")


def forget_author(user: User, **signal: Any) -> None:
    """When an account is deleted. Its public posts stay, with no name, since others have replied to them."""
    user.subscriptions.all().delete()
    Thread.objects.filter(asker=user, is_private=True, team=None).delete()
    user.posts.update(shows_team=False)


def hide_private_threads(instance: Team, **signal: Any) -> None:
    """When a team is deleted. With no team, they would go back to their askers, who may have left it long ago."""
    Thread.objects.filter(team=instance, is_private=True).update(is_hidden=True)


def _rewrite(post: Post, *, title: str, body: str) -> None:
    if post.is_question:
        post.thread.title = title
        post.thread.save(update_fields=["title"])
    post.body, post.edited_at = body, timezone.now()
    post.save()


def _author(viewer: Viewer) -> User:
    assert isinstance(viewer.user, User)
    return viewer.user


def _author_number(thread: Thread, author: User, shows_team: bool) -> int:
    """A signed post uses up a number whoever wrote it, or the later numbers would tell which participant signed."""
    earlier = thread.posts.filter(author=author, by_organizer=False, shows_team=False).first()
    if earlier and not shows_team:
        return earlier.author_number
    last: int = thread.posts.aggregate(last=Max("author_number", default=0))["last"]
    return last + 1


def _why_must_wait(viewer: Viewer) -> str:
    if viewer.is_organizer:
        return ""
    posts = _author(viewer).posts.filter(thread__competition=viewer.competition).order_by("-created_at")
    for name, (most, period) in reversed(RATE_LIMITS.items()):
        if oldest := posts.filter(created_at__gt=timezone.now() - period)[most - 1 : most].first():
            wait = timeuntil(oldest.created_at + period + timedelta(minutes=1))
            return f"You have written {most} posts within {name}, which is the limit. Send this one again in {wait}."
    return ""
