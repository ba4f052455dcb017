from django.db import models
from django.db.models.functions import Now


class Queue(models.TextChoices):
    SCORING = "scoring"
    PROGRAMS = "programs"
    # Runs that need a GPU. Only a worker that has one takes from it.
    GPU = "gpu", "GPU"


class Priority(models.IntegerChoices):
    """Lower goes first."""

    UPLOAD = 0
    NORMAL = 1
    RESCORING = 2
    ANALYSIS = 3


class Job(models.Model):
    """A queued or running job. The transaction that records its result deletes it, so a result is recorded once."""

    kind = models.CharField(max_length=40, help_text="Names its handler.")
    target = models.BigIntegerField(help_text="The primary key of what the handler works on.")
    queue = models.CharField(max_length=20, choices=Queue)
    priority = models.SmallIntegerField(choices=Priority)
    owner = models.BigIntegerField(null=True, help_text="The id of a team. Owners take turns.")
    waiting_since = models.DateTimeField(db_default=Now(), help_text="Set anew when its owner has had a turn.")
    created_at = models.DateTimeField(db_default=Now())
    # Times come from the database's clock, which all hosts share.
    available_at = models.DateTimeField(db_default=Now(), help_text="When a lease ends, or a retry may start.")
    lease = models.UUIDField(null=True)
    claims = models.PositiveSmallIntegerField(default=0)
    faults = models.PositiveSmallIntegerField(default=0)
    outages = models.PositiveSmallIntegerField(default=0, help_text="Tries that broke off for want of storage.")
    note = models.TextField(blank=True, help_text="The last fault, or why the job waits. For organizers.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["kind", "target"], name="one_job_per_target")]
        indexes = [models.Index(fields=["queue", "priority", "id"], name="job_order")]

    def __str__(self) -> str:
        return f"{self.kind} {self.target}"


class Heartbeat(models.Model):
    """When a worker last took or renewed a job of a queue."""

    queue = models.CharField(max_length=20, choices=Queue, primary_key=True)
    beat_at = models.DateTimeField(db_default=Now())

    def __str__(self) -> str:
        return self.queue


class PendingFile(models.Model):
    """A file in storage that is still being written, or that is no longer used (released) and may be deleted.

    The transaction that saves the file's StoredFile deletes this row. Housekeeping deletes only files that are listed
    here, so pointing a site at an empty or wrong database cannot delete its files.
    """

    key = models.CharField(max_length=100, primary_key=True)
    is_released = models.BooleanField(default=False)
    created_at = models.DateTimeField(db_default=Now())

    def __str__(self) -> str:
        return self.key
