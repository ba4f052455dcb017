from django.db import models

from competitions.catalog.models.competitions import Competition


class StoredFile(models.Model):
    """A file in storage. It never changes, and no URL leads to it but through a view that asks who may see it."""

    name = models.TextField()
    key = models.CharField(max_length=100, unique=True)
    size = models.BigIntegerField()
    sha256 = models.CharField(max_length=64)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return self.name


class ImageSet(models.Model):
    """A phase's images: an uploaded zip, or a folder that the operator allows."""

    competition = models.ForeignKey(Competition, models.CASCADE, related_name="image_sets")
    title = models.CharField(max_length=200)
    archive = models.ForeignKey(StoredFile, models.PROTECT, null=True, blank=True, related_name="+")
    folder = models.CharField(max_length=500, blank=True)

    def __str__(self) -> str:
        return self.title
