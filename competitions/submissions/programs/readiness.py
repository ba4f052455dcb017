"""Whether programs could run, found out before anyone sends one. Only their worker knows: it may be on another host."""

from competitions.catalog.models import Competition
from competitions.jobs.models import Job, Priority, Queue
from competitions.jobs.queueing import enqueue, stalled_queues
from competitions.submissions.models import ProgramRun

PROBE_JOB = "probe_sandbox"
NO_WORKER = "No worker is taking them. The site's operator starts one with `rubric run programs`."


def why_programs_cannot_run(competition: Competition) -> str:
    """Empty if no reason is known. Until a program has been sent, this also queues a test of the worker's sandbox."""
    if Queue.PROGRAMS in stalled_queues():
        return NO_WORKER
    if ProgramRun.objects.filter(submission__team__competition=competition).exists():
        return ""
    found = Job.objects.filter(kind=PROBE_JOB, target=competition.pk).values_list("note", flat=True).first()
    if found is None:
        enqueue(PROBE_JOB, [competition.pk], priority=Priority.NORMAL, queue=Queue.PROGRAMS)
    return found or ""
