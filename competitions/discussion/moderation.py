"""An organizer's decisions about threads and posts. Each is audited."""

from typing import NamedTuple

from competitions.accounts.models import User
from competitions.catalog.models import audit, lock_competition
from competitions.discussion.models import Post, Thread


class Action(NamedTuple):
    """It sets a value, and does not toggle it, so a button on a stale page does what it says."""

    label: str
    logged: str
    field: str
    value: bool


THREAD_ACTIONS = {
    "pin": Action("Pin", "Pinned a thread", "is_pinned", True),
    "unpin": Action("Unpin", "Unpinned a thread", "is_pinned", False),
    "lock": Action("Lock", "Locked a thread", "is_locked", True),
    "unlock": Action("Unlock", "Unlocked a thread", "is_locked", False),
    "hide": Action("Hide thread", "Hid a thread", "is_hidden", True),
    "show": Action("Show thread", "Showed a thread", "is_hidden", False),
    # Nothing undoes this: people write in a private thread on the promise that it stays so.
    "private": Action("Make private for good", "Made a thread private", "is_private", True),
}
REPLY_ACTIONS = {
    "mark": Action("Mark as the answer", "Marked an answer", "is_answer", True),
    "unmark": Action("Unmark", "Unmarked an answer", "is_answer", False),
    "hide": Action("Hide", "Hid a post", "is_hidden", True),
    "show": Action("Show", "Showed a post", "is_hidden", False),
}


def offered_actions(row: Thread | Post) -> dict[str, Action]:
    """Those that would change something. A question is hidden with its thread."""
    if isinstance(row, Thread):
        actions = THREAD_ACTIONS
    elif row.is_question or not row.body:
        actions = {}
    else:
        actions = {"show": REPLY_ACTIONS["show"]} if row.is_hidden else REPLY_ACTIONS
    return {name: action for name, action in actions.items() if getattr(row, action.field) != action.value}


def moderate(row: Thread | Post, name: str, *, actor: User) -> None:
    """Does nothing if the action is no longer on offer."""
    thread = row if isinstance(row, Thread) else row.thread
    with lock_competition(thread.competition_id):
        row.refresh_from_db()
        if not (action := offered_actions(row).get(name)):
            return
        setattr(row, action.field, action.value)
        if isinstance(row, Post):
            row.is_answer &= not row.is_hidden
            if row.is_answer:
                set_answer(row)
        row.save()
        audit(thread.competition_id, actor, action.logged, f"{row}: {row.get_absolute_url()}")


def set_answer(post: Post) -> None:
    """A thread has at most one. Needs the competition's lock."""
    post.thread.posts.filter(is_answer=True).update(is_answer=False)
    post.is_answer = True
    post.save()
