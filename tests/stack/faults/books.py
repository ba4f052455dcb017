"""Runs inside a site, by `Site.python`: sets the scene, and reads what the database holds."""

from contextlib import suppress

from django.core.exceptions import ValidationError
from django.db.models import Count

from competitions.accounts.tokens import create_token
from competitions.catalog.models import Phase, StoredFile
from competitions.catalog.setups import create_setup
from competitions.jobs.models import Job, PendingFile
from competitions.organizing.rescoring import adopt, switch
from competitions.submissions.models import Evaluation, Submission
from tests.competitions.cast import make_cast, truth_file
from tests.stack.services import wait_until


def accounted_keys():
    return [*StoredFile.objects.values_list("location", flat=True), *PendingFile.objects.values_list("key", flat=True)]


def open_competition(protocol):
    """Returns the participant's token."""
    cast = make_cast()
    cast.task.protocol = protocol
    cast.task.save()
    cast.change_phase(total_quota=100_000)
    adopt(cast.phase, create_setup(cast.phase))
    return create_token(cast.participant, name="Faults")


def read_books_when_idle(*, seconds):
    with suppress(AssertionError):
        wait_until(lambda: not Job.objects.exists(), seconds=seconds)
    return read_books()


def read_books():
    submissions = Submission.objects.values("id", "status", "method__name")
    evaluations = Evaluation.objects.annotate(rows=Count("scores"))
    return {
        "jobs": Job.objects.count(),
        "submissions": list(submissions),
        "evaluations": list(evaluations.values("submission", "setup", "status", "metrics", "rows")),
        # Each recording of a score stores one.
        "recordings": StoredFile.objects.filter(name="scored.msgpack").count(),
    }


def replace_truth(words):
    phase = Phase.objects.get()
    adopt(phase, create_setup(phase, truth_files=[truth_file(words)]))
    return phase.next_setup_id


def switch_if_rescored():
    try:
        switch(Phase.objects.get())
    except ValidationError:
        return False
    return True


def copy_entry(count):
    """Adds entries that share the first one's file, as if they had been scored under the setup in use."""
    first = Submission.objects.earliest("pk")
    fields = Submission.objects.values().get(pk=first.pk) | {"id": None}
    copies = Submission.objects.bulk_create(Submission(**fields) for _ in range(count))
    link, file = Submission.files.through, first.files.get()
    link.objects.bulk_create(link(submission=copy, storedfile=file) for copy in copies)
    setup = first.phase.setup
    Evaluation.objects.bulk_create(Evaluation(submission=copy, setup=setup, status="scored") for copy in copies)
