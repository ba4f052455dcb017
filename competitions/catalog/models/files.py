import re
from typing import Any

from django.core.exceptions import ValidationError
from django.db import models
from django.utils import timezone

from competitions.catalog.models.competitions import Competition
from evaluation.findings import counted, first_few

LOCATION = re.compile(r"[0-9a-f]{2}/[0-9a-f]{32}(\.zst)?")


class StoredFile(models.Model):
    """A file in storage. It never changes, and no URL leads to it but through a view that asks who may see it.

    Files of equal content share a location. One that has been removed has none, and stays on record.
    """

    name = models.TextField()
    key = models.CharField(max_length=100, unique=True, help_text="How a task's options refer to it.")
    location = models.CharField(max_length=100, blank=True, db_index=True, help_text="Its name in storage.")
    size = models.BigIntegerField(help_text="Before compression.")
    sha256 = models.CharField(max_length=64, db_index=True)
    encoding = models.CharField(max_length=40, blank=True, help_text="As stated, for text in it that is not UTF-8.")
    created_at = models.DateTimeField(auto_now_add=True)
    carried_over_at = models.DateTimeField(null=True, help_text="By an upgrade or a restore, which restarts retention.")

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return self.name

    @property
    def is_removed(self) -> bool:
        return not self.location


def validate_other_types(types: Any) -> None:
    if unknown := [each for each in types if each not in ImageSet.OTHER_TYPES]:
        raise ValidationError(f"Found {first_few(unknown)}; expected some of: {', '.join(ImageSet.OTHER_TYPES)}.")


class ImageSet(models.Model):
    """A phase's images and other inputs: an uploaded zip, or a folder that the operator allows."""

    # By extension. None is taken unasked, since data sets often keep the truth in such files, beside the images.
    OTHER_TYPES = {"pdf": "PDF", "inkml": "InkML", "json": "JSON", "xml": "XML", "txt": "Text (.txt)"}

    competition = models.ForeignKey(Competition, models.CASCADE, related_name="image_sets")
    title = models.CharField(max_length=200)
    archive = models.ForeignKey(StoredFile, models.PROTECT, null=True, blank=True, related_name="+")
    folder = models.CharField(max_length=500, blank=True)
    other_types = models.JSONField(default=list, blank=True, validators=[validate_other_types])
    by_folder = models.BooleanField(
        "each sample is a folder", default=False, help_text="Programs get all its files, such as a document's pages."
    )
    shared_files = models.TextField(
        blank=True,
        help_text="Names of files in the set, one a line, such as lexicon.txt. Every program gets them, unchanged.",
    )
    # A folder is listed once, and again when this changes.
    scanned_at = models.DateTimeField(default=timezone.now, editable=False)

    class Meta:
        verbose_name = "input set"

    def __str__(self) -> str:
        return self.title

    def clean(self) -> None:
        names = [name.casefold() for name in self.shared_bare_names]
        if len(set(names)) < len(names):
            raise ValidationError({"shared_files": "Programs get these in one folder, so their names must differ."})

    @property
    def shared_names(self) -> tuple[str, ...]:
        return tuple(filter(None, map(str.strip, self.shared_files.replace("\\", "/").splitlines())))

    @property
    def shared_bare_names(self) -> list[str]:
        return [name.rpartition("/")[2] for name in self.shared_names]

    @property
    def source_key(self) -> str:
        """Equal for two sets of one zip or one folder."""
        return self.archive.sha256 if self.archive else self.folder.rstrip("/")


class ImageIndex(models.Model):
    """Digests of a set's pictures, by which copies of closed images are found. A worker fills it in batches."""

    image_set = models.OneToOneField(ImageSet, models.CASCADE, related_name="index")
    subject = models.CharField(max_length=64, help_text="The key of the images that it describes.")
    digests = models.BinaryField(default=b"", help_text="Eight bytes for each image, in the order of their names.")
    is_complete = models.BooleanField(default=False)
    problem = models.TextField(blank=True, help_text="Why the images cannot be read.")
    unknown = models.PositiveIntegerField(default=0, help_text="Files whose metadata cannot be taken out.")
    unknown_names = models.JSONField(default=list)

    def __str__(self) -> str:
        return self.problem or f"{counted(self.unknown, 'file')} cannot be read as an image or other input"

    @property
    def has_faults(self) -> bool:
        return bool(self.problem or self.unknown)


class ImageReport(models.Model):
    """How a phase's images fit its truth. For organizers."""

    phase = models.OneToOneField("catalog.Phase", models.CASCADE, related_name="image_report")
    subject = models.CharField(max_length=120, help_text="The images and the setup that it describes.")
    problem = models.TextField(blank=True, help_text="Why the images cannot be read.")
    matched = models.PositiveIntegerField(default=0)
    lacking = models.PositiveIntegerField(default=0)
    extra = models.PositiveIntegerField(default=0)
    # The first names of each kind.
    lacking_names = models.JSONField(default=list)
    ambiguous_names = models.JSONField(default=list)
    extra_names = models.JSONField(default=list)
    used = models.BinaryField(default=b"", help_text="A bit for each image: whether a sample has it. Empty: unknown.")

    def __str__(self) -> str:
        return self.problem or f"{self.matched:,} of {self.matched + self.lacking:,} samples have an input"
