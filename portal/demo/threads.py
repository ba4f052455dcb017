"""The demo's questions and answers."""

from django.db import transaction

from competitions.accounts.models import User
from competitions.catalog.models import Competition
from competitions.discussion import posting
from competitions.participants.access import Viewer

WELCOME = """\
Ask here about the data, the rules and the scoring. Search first: your question may have its answer already.

- Nobody but the organizers sees who wrote a post, unless you sign it with your team's name.
- Tick **Private** if your question would give away your method.
"""
TIES = "Two rows have different scores, yet each shows a range of ranks that includes the other's. Which is ahead?"
INTERVALS = """\
The higher row is ahead, but perhaps by luck. A score from $n$ samples has an uncertainty that shrinks only as \
$n^{-1/2}$, and the range lists the ranks that this test set cannot tell apart.

Tick both rows on the leaderboard and press **Compare** to see whether the lead is real.
"""


def add_threads() -> None:
    """Every competition gets the same questions, so each fits any task."""
    users = [User.objects.get(username=name) for name in ("organizer", "participant")]
    with transaction.atomic():
        for competition in Competition.objects.filter(threads=None):
            organizer, participant = (Viewer(user, competition) for user in users)
            welcome = posting.ask(organizer, title="Before you ask", body=WELCOME).thread
            competition.threads.filter(pk=welcome.pk).update(is_pinned=True)
            ranks = posting.ask(participant, title="Why does a row show a range of ranks?", body=TIES).thread
            posting.reply(organizer, ranks, body=INTERVALS, is_answer=True)
            body = "Our model was trained on pages from our own archive. May we enter it?"
            posting.ask(participant, title="May we use our own training data?", body=body, is_private=True)
            # The demo's addresses reach nobody.
            competition.emails.all().delete()
