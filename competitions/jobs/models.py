from django.db import models
from django.db.models.functions import Now


class Queue(models.TextChoices):
    SCORING = "scoring"
    PROGRAMS = "programs"


class Priority(models.IntegerChoices):
    """Lower goes first."""

    UPLOAD = 0
    ERRAND = 1
    RESCORING = 2
    ANALYSIS = 3


class Job(models.Model):
    """Work that is owed. The row is deleted in the transaction that records the result, so that happens once."""

    kind = models.CharField(max_length=40, help_text="A module of competitions.workers.handlers.")
    target = models.BigIntegerField(help_text="The primary key of what the handler works on.")
    queue = models.CharField(max_length=20, choices=Queue)
    priority = models.SmallIntegerField(choices=Priority)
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


class Pulse(models.Model):
    """When a worker last took or renewed a job of a queue. It tells a long queue from a stalled one."""

    queue = models.CharField(max_length=20, choices=Queue, primary_key=True)
    beat_at = models.DateTimeField(db_default=Now())

    def __str__(self) -> str:
        return self.queue


class PendingFile(models.Model):
    """A location in storage that is being written, or that a file has released and that may now be deleted.

    The transaction that gives a written file its row deletes this one. Housekeeping deletes no file but those named
    here, so an empty or wrong database can cost a site none.
    """

    key = models.CharField(max_length=100, primary_key=True)
    is_released = models.BooleanField(default=False)
    created_at = models.DateTimeField(db_default=Now())

    def __str__(self) -> str:
        return self.key
