"""Who may read and write in a competition's threads. Pages, search and mail all ask here."""

from django.db.models import Exists, OuterRef, Q, QuerySet

from competitions.discussion.models import Post, Thread
from competitions.participants.access import Viewer
from evaluation.formats.text import search_key

MOST_SEARCH_WORDS = 10


def visible_threads(viewer: Viewer) -> QuerySet[Thread]:
    threads = viewer.competition.threads.all()
    if viewer.is_organizer:
        return threads
    readable = Q(is_private=False)
    if viewer.user.is_authenticated:
        readable |= Q(team=None, asker=viewer.user)
    if viewer.team:
        readable |= Q(team=viewer.team)
    return threads.filter(readable, is_hidden=False, competition__published=True)


def matching_threads(viewer: Viewer, search: str) -> QuerySet[Thread]:
    threads = visible_threads(viewer)
    posts = Post.objects.filter(Q() if viewer.is_organizer else Q(is_hidden=False), thread=OuterRef("pk"))
    for word in search_key(search).split()[:MOST_SEARCH_WORDS]:
        threads = threads.filter(Exists(posts.filter(search_text__contains=word)))
    return threads


def may_read_post(viewer: Viewer, post: Post) -> bool:
    """For a post of a visible thread."""
    return bool(post.body) and (viewer.is_organizer or not post.is_hidden)


def may_post_publicly(viewer: Viewer) -> bool:
    """So a new account cannot put text on a competition's pages, and nor can a disqualified team."""
    return viewer.is_organizer or viewer.is_registered


def why_cannot_write(viewer: Viewer, thread: Thread) -> str:
    """Why a signed-in reader cannot reply or edit. Empty if they can."""
    if not (viewer.competition.allow_questions or viewer.is_organizer):
        return "This competition takes no questions here."
    if thread.is_locked and not viewer.is_organizer:
        return "The organizers have locked this thread."
    if not (thread.is_private or may_post_publicly(viewer)):
        return "Only registered teams write in public threads. You can ask the organizers a private question."
    return ""
