from django.core.exceptions import ValidationError
from django.db import models

from competitions.catalog.models.competitions import Competition
from competitions.catalog.models.files import StoredFile
from competitions.catalog.site_limits import check_runtime_source, site_runtimes
from evaluation.findings import Refusal


class Runtime(models.Model):
    """An organizer's environment for programs and scorers. It never changes once it has its archive.

    That is an uploaded image, the image that `reference` named when it was added, or a tar of the installed `packages`.
    """

    competition = models.ForeignKey(Competition, models.CASCADE, related_name="runtimes")
    name = models.SlugField(help_text="Tasks and participants choose it by this name.")
    packages = models.TextField(blank=True)
    reference = models.CharField(max_length=400, blank=True)
    digest = models.CharField(max_length=100, blank=True, editable=False, help_text="In the registry.")
    archive = models.ForeignKey(StoredFile, models.PROTECT, null=True, blank=True, related_name="+")
    versions = models.JSONField(null=True, editable=False, help_text="Null until a worker has tried it.")
    problem = models.TextField(blank=True, editable=False, help_text="Why it cannot be used.")

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["competition", "name"], name="one_runtime_per_name")]

    def __str__(self) -> str:
        return self.name

    def clean(self) -> None:
        if self.name in site_runtimes():
            raise ValidationError({"name": "This site's operator offers a runtime of this name. Choose another."})
        if self.packages and self.reference:
            raise ValidationError("A runtime has packages or a reference, and not both.")
        try:
            if not self.archive and (self.packages or self.reference):
                check_runtime_source(self.packages, self.reference)
        except Refusal as refusal:
            raise ValidationError([str(problem) for problem in refusal.problems]) from refusal

    @property
    def is_ready(self) -> bool:
        return self.versions is not None
