from django.core.exceptions import ValidationError
from django.db import models
from django.urls import reverse

from competitions.catalog.models.competitions import Competition, ShownOnBoards
from competitions.catalog.site_limits import check_program_settings
from evaluation.findings import Refusal

# A task's address sits beside these.
RESERVED_SLUGS = {"downloads", "join", "methods", "pages", "submissions", "team", "terms"}


class Accepts(models.TextChoices):
    FILES = "files", "Result files"
    PROGRAMS = "programs", "Programs"
    BOTH = "both", "Result files or programs"


class BoardRows(models.TextChoices):
    METHOD = "method", "Each method's best entry"
    TEAM = "team", "Each team's best entry"


def validate_task_slug(slug: str) -> None:
    if slug in RESERVED_SLUGS:
        raise ValidationError(f'"{slug}" is the address of another page. Choose another short name.')


class Task(ShownOnBoards):
    """`protocol`, `options` and `limits` are what the next scoring setup copies. Scores follow the setup."""

    competition = models.ForeignKey(Competition, models.CASCADE, related_name="tasks")
    title = models.CharField(max_length=200)
    slug = models.SlugField("short name", validators=[validate_task_slug])
    description = models.TextField(blank=True, help_text="Markdown.")
    position = models.PositiveSmallIntegerField(default=0)
    protocol = models.CharField(max_length=100)
    options = models.JSONField(default=dict, blank=True, help_text="A file option holds a stored file's key.")
    limits = models.JSONField(default=dict, blank=True)
    rankings = models.JSONField(default=list, blank=True, help_text="Metric keys, in order. Empty: the protocol's.")
    shown_columns = models.JSONField(default=dict, blank=True, help_text="By key, where the protocol is overruled.")
    board_rows = models.CharField("leaderboards list", max_length=20, choices=BoardRows, default=BoardRows.METHOD)
    accepts = models.CharField(max_length=20, choices=Accepts, default=Accepts.FILES)
    command_line = models.CharField(max_length=500, blank=True, help_text="Empty: the protocol's convention.")
    runtimes = models.JSONField(default=list, blank=True, help_text="The names of the runtimes on offer.")
    program_caps = models.JSONField(default=dict, blank=True)

    class Meta:
        ordering = ["position", "pk"]
        constraints = [models.UniqueConstraint(fields=["competition", "slug"], name="one_task_per_slug")]

    def __str__(self) -> str:
        return self.title

    def get_absolute_url(self) -> str:
        return reverse("task", args=[self.competition.slug, self.slug])

    def clean(self) -> None:
        try:
            own = self.competition.own_runtimes() if self.runtimes else {}
            check_program_settings(self.command_line, self.program_caps, self.runtimes, own)
        except Refusal as refusal:
            raise ValidationError([str(problem) for problem in refusal.problems]) from refusal

    @property
    def takes_files(self) -> bool:
        return self.accepts != Accepts.PROGRAMS

    @property
    def takes_programs(self) -> bool:
        return self.accepts != Accepts.FILES
