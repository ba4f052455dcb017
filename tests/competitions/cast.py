"""A small competition and its people, built through the product's own functions."""

import json
from dataclasses import dataclass

from django.core.files.base import ContentFile
from django.test import Client

from competitions.accounts.models import User
from competitions.accounts.tokens import create_token
from competitions.catalog.models import Competition, Phase, Task
from competitions.catalog.setups import Split, create_setup
from competitions.jobs.models import Queue
from competitions.organizing.rescoring import adopt
from competitions.participants.models import Membership, Team, TeamStatus
from competitions.submissions.submitting import Entrant, submit
from competitions.workers.tasks import work_once

# Words 1 to 3 are out of vocabulary, and words 4 to 6 in it.
WORDS = {"1": "Taronga", "2": "Mosman", "3": "Bradleys", "4": "park", "5": "gate", "6": "ferry"}
# A random split of six words could leave one side empty. With this seed, a share of 30% to 70% does not.
SEED = "seed-0"


def truth_file(words=WORDS):
    rows = [{"text_id": key, "transcription": text, "oov": int(key) <= 3} for key, text in words.items()]
    return ContentFile(json.dumps(rows).encode(), name="truth.json")


def result_file(right="123456"):
    """Reads the words whose ids are in `right` correctly, and the others as "x"."""
    rows = [{"text_id": key, "transcription": text if key in right else "x"} for key, text in WORDS.items()]
    return ContentFile(json.dumps(rows).encode(), name="results.json")


def make_user(username, **fields):
    return User.objects.create_user(username, f"{username}@example.org", f"{username}-password", **fields)


def make_team(competition, name, *members, status=TeamStatus.APPROVED):
    team = Team.objects.create(competition=competition, name=name, status=status)
    for member in members:
        Membership.objects.create(team=team, competition=competition, user=member)
    return team


def make_phase(task, slug="test", *, truth=None, split=None, **fields):
    phase = Phase.objects.create(task=task, slug=slug, title=slug.title(), **fields)
    if not phase.continues:
        adopt(phase, create_setup(phase, truth_files=truth or [truth_file()], split=split or Split(seed=SEED)))
    return phase


def drain(queue=Queue.SCORING):
    """Do every job that is due, as a worker would."""
    while work_once(queue):
        pass


def browser_of(user):
    client = Client(SERVER_NAME="localhost")
    if user:
        client.force_login(user)
    return client


def api_of(user, **options):
    headers = {"Authorization": f"Bearer {create_token(user, name='Test', **options)}"} if user else {}
    if user:
        # No call then records the token's use, which would add to the queries and writes that tests count.
        user.tokens.filter(name="Test").update(last_used_at="9000-01-01T00:00Z")
    return Client(SERVER_NAME="localhost", headers=headers)


@dataclass
class Cast:
    competition: Competition
    task: Task
    phase: Phase
    organizer: User
    participant: User
    rival: User
    outsider: User
    team: Team
    rival_team: Team

    def submit(self, right="123456", *, by=None, method="Reader", phase=None, files=None, **details):
        """Submit and score. The returned submission is fresh from the database."""
        submission = self.queue(right, by=by, method=method, phase=phase, files=files, **details)
        drain()
        return type(submission).objects.get(pk=submission.pk)

    def queue(self, right="123456", *, by=None, method="Reader", phase=None, files=None, **details):
        user = by or self.participant
        team = self.competition.teams.get(memberships__user=user, memberships__left_at=None)
        entrant = Entrant(user, team, Phase.objects.get(pk=(phase or self.phase).pk))
        return submit(entrant, method=method, files=files or [result_file(right)], method_details=details)

    def change_phase(self, **fields):
        for name, value in fields.items():
            setattr(self.phase, name, value)
        self.phase.save(update_fields=list(fields))


def make_cast():
    organizer = make_user("organizer", is_staff=True)
    participant, rival, outsider = (make_user(name) for name in ("participant", "rival", "outsider"))
    competition = Competition.objects.create(title="Signs", slug="signs", published=True, registration="open")
    competition.organizers.add(organizer)
    task = Task.objects.create(competition=competition, title="Words", slug="words", protocol="oov-cropped-words")
    phase = make_phase(task, daily_quota=None, total_quota=None)
    teams = make_team(competition, "Home team", participant), make_team(competition, "Rival team", rival)
    return Cast(competition, task, phase, organizer, participant, rival, outsider, *teams)
