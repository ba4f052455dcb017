from django.db import models
from django.urls import reverse

from competitions.catalog.models.competitions import Competition
from competitions.catalog.models.files import StoredFile


class Audience(models.TextChoices):
    PUBLIC = "public", "Everyone"
    REGISTERED = "registered", "Registered teams"
    SUBMITTED = "submitted", "Teams that have submitted"


class Released(models.Model):
    """Content with an audience and a release date."""

    title = models.CharField(max_length=200)
    audience = models.CharField(max_length=20, choices=Audience, default=Audience.PUBLIC)
    release_at = models.DateTimeField(null=True, blank=True, help_text="Empty: at once.")

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return self.title


class Page(Released):
    competition = models.ForeignKey(Competition, models.CASCADE, related_name="pages")
    slug = models.SlugField("short name")
    body = models.TextField(help_text="Markdown.")
    position = models.PositiveSmallIntegerField(default=0)

    class Meta:
        ordering = ["position", "pk"]
        constraints = [models.UniqueConstraint(fields=["competition", "slug"], name="one_page_per_slug")]

    def get_absolute_url(self) -> str:
        return reverse("page", args=[self.competition.slug, self.slug])


class Announcement(Released):
    competition = models.ForeignKey(Competition, models.CASCADE, related_name="announcements")
    body = models.TextField(help_text="Markdown.")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-pk"]


class Download(Released):
    competition = models.ForeignKey(Competition, models.CASCADE, related_name="downloads")
    description = models.CharField(max_length=300, blank=True)
    file = models.ForeignKey(StoredFile, models.PROTECT, null=True, blank=True, related_name="+")
    path = models.CharField(max_length=500, blank=True, help_text="A file in a folder that the operator allows.")
    position = models.PositiveSmallIntegerField(default=0)

    class Meta:
        ordering = ["position", "pk"]
