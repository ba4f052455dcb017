"""Why a program has not started, in words for its team. They name no other team, and nothing in a test set."""

from competitions.jobs.models import Job, Queue
from competitions.jobs.queueing import leased_jobs, place_in_queue, stalled_queues
from competitions.submissions.evaluations import RUN_JOB
from competitions.submissions.models import Status, Submission
from evaluation.findings import counted

NO_DATA = "The phase's data is not ready for programs. The organizers were told."
NO_SANDBOX = "The worker cannot start its sandbox. The organizers were told."
NO_ROOM = "The worker has too little free disk for the program. The organizers were told."
NO_RUNTIME = "The worker cannot provide the runtime {}. The organizers were told."
NO_INDEX = "The worker cannot use the site's package index. The organizers were told."
NO_GPU = "The worker cannot provide a GPU. The organizers were told."
GPUS_BUSY = "The worker's GPUs are all in use."
UPGRADING = "The task's scoring is being upgraded."
RETRYING = "The site had a problem with it, and will try again."


def why_waiting(submission: Submission) -> str | None:
    """None unless its run is queued."""
    jobs = Job.objects.filter(kind=RUN_JOB, target=submission.pk)
    job = jobs.first() if submission.status == Status.QUEUED else None
    if not job:
        return None
    running = list(leased_jobs(job.queue).filter(kind=RUN_JOB))
    if job in running:
        return "A worker is preparing the run."
    worker = "worker with a GPU" if job.queue == Queue.GPU else "worker"
    if job.queue in stalled_queues():
        return f"No {worker} is taking programs at the moment. The run starts when one does."
    if job.note:
        return f"Waiting. {submission.run.note or RETRYING}"
    ahead = place_in_queue(job) - 1 + len(running)
    if not ahead:
        return f"Waiting for a {worker}. It is next."
    return f"Waiting for a {worker}, behind {counted(ahead, 'run')}. Teams take turns."
