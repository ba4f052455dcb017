"""Mail to those who follow a thread."""

from django.conf import settings
from django.urls import reverse

from competitions.accounts.models import User
from competitions.catalog.mailing import send_emails
from competitions.catalog.models import Email
from competitions.discussion.access import visible_threads
from competitions.discussion.models import Notification, Post
from competitions.participants.access import Viewer


def notify_followers(post: Post) -> None:
    """Call it in the transaction that adds the post."""
    followers = User.objects.filter(subscriptions__thread=post.thread, subscriptions__is_active=True)
    emails = send_emails(post.thread.competition, followers.exclude(pk=post.author_id), subject=str(post), body="")
    Notification.objects.bulk_create(Notification(email=email, post=post) for email in emails)


def current_text(email: Email) -> tuple[str, str] | None:
    """Any email's subject and body. None if it is about a post that its reader may no longer see, or does not want."""
    notification = Notification.objects.filter(email=email).first()
    if not notification:
        return email.subject, email.body
    post, viewer = notification.post, Viewer(email.recipient, email.competition)
    if not post or post.is_hidden or not post.body:
        return None
    subscriptions = email.recipient.subscriptions.filter(is_active=True, thread__in=visible_threads(viewer))
    subscription = subscriptions.filter(thread=post.thread).first()
    if not subscription:
        return None
    verb = "asks" if post.is_question else "answers" if post.is_answer else "replies"
    # A team may call itself "Organizer".
    author = f"The team “{post.byline}”" if post.shows_team and post.team else post.byline
    # Quoted, so that the author's lines cannot pass for the site's.
    quoted = "\n".join(f"> {line}" for line in post.body.splitlines())
    body = (
        f"{author} {verb}{' in private' if post.thread.is_private else ''}:\n\n{quoted}\n\n"
        f"Read the thread and reply:\n{settings.SITE_URL}{post.get_absolute_url()}\n\n"
        f"Stop mail about this thread:\n{settings.SITE_URL}{reverse('unsubscribe', args=[subscription.code])}\n"
    )
    return post.thread.title if post.is_question else f"Re: {post.thread.title}", body
