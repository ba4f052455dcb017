from django.db import models

from competitions.catalog.models.competitions import Competition


class FormerSlug(models.Model):
    """A short name that was changed. Its addresses lead on for as long as nothing else takes it."""

    competition = models.ForeignKey(Competition, models.CASCADE, related_name="former_slugs")
    # What had the name. With none of these, it was the competition.
    task = models.ForeignKey("catalog.Task", models.CASCADE, null=True, related_name="former_slugs")
    phase = models.ForeignKey("catalog.Phase", models.CASCADE, null=True, related_name="former_slugs")
    page = models.ForeignKey("catalog.Page", models.CASCADE, null=True, related_name="former_slugs")
    slug = models.SlugField()

    def __str__(self) -> str:
        return self.slug


def remember_slug(row: models.Model, slug: str, *, competition: Competition) -> None:
    """Call it when a row gives up its short name. Those of other models are in no address."""
    kind = str(row._meta.model_name)
    if kind in ("competition", "task", "phase", "page"):
        FormerSlug.objects.create(slug=slug, **{"competition": competition, kind: row})
