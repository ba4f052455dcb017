"""Events, and the pictures on a competition's pages."""

from django.db import models
from django.urls import reverse
from django.utils.text import slugify

from competitions.catalog.models.competitions import Competition
from competitions.catalog.models.files import StoredFile
from competitions.names import name_key

SLUG_LENGTH = 40


class Event(models.Model):
    """A conference or a series. It belongs to the site, and shows once one of its competitions does."""

    title = models.CharField(max_length=200)
    slug = models.SlugField("short name", unique=True, help_text="Part of the event's address.")
    description = models.TextField(blank=True, help_text="Markdown.")

    class Meta:
        ordering = ["title"]

    def __str__(self) -> str:
        return self.title

    def get_absolute_url(self) -> str:
        return reverse("event", args=[self.slug])

    @classmethod
    def titled(cls, title: str) -> "Event":
        """The event of this title, whatever its case and spacing, or else a new one that is not saved yet."""
        title, events = " ".join(title.split()), list(cls.objects.all())
        stem = slugify(title)[:SLUG_LENGTH].strip("-") or "event"
        slugs = (stem, *(f"{stem}-{number}" for number in range(2, len(events) + 2)))
        free = next(slug for slug in slugs if all(event.slug != slug for event in events))
        same = (event for event in events if name_key(event.title) == name_key(title))
        return next(same, cls(title=title, slug=free))


class FigureRole(models.TextChoices):
    PAGE = "page", "A figure for pages"
    BANNER = "banner", "The overview's banner"
    SPONSOR = "sponsor", "A sponsor's logo"


class Figure(models.Model):
    competition = models.ForeignKey(Competition, models.CASCADE, related_name="figures")
    title = models.CharField(max_length=200, help_text="What it shows, or the sponsor's name. Screen readers say it.")
    slug = models.SlugField("short name")
    file = models.ForeignKey(StoredFile, models.PROTECT, related_name="+")
    role = models.CharField("use", max_length=20, choices=FigureRole, default=FigureRole.PAGE)
    link = models.URLField("sponsor's website", blank=True)
    position = models.PositiveSmallIntegerField(default=0)

    class Meta:
        ordering = ["position", "pk"]
        constraints = [models.UniqueConstraint(fields=["competition", "slug"], name="one_figure_per_slug")]

    def __str__(self) -> str:
        return self.title

    def get_absolute_url(self) -> str:
        return reverse("figure", args=[self.competition.slug, self.slug])
