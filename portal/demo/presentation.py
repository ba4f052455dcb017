"""Dresses the demo's competitions: an event, credits, pictures, a page with mathematics, and a past edition."""

import io
from datetime import timedelta

from django.core.files.base import ContentFile
from django.db import transaction
from django.utils import timezone
from PIL import Image, ImageDraw, ImageFont

from competitions.catalog.models import Accepts, Competition, Event, FigureRole, Phase
from competitions.catalog.prepared import prepare
from competitions.catalog.storage import store
from portal.demo.installing import SHARED_COMPETITION

ORGANIZERS = "Demo Organizer, Example University\nDemo Co-organizer, Example Archive"
SPONSORS = {"Example Foundation": "#1b4f72", "Example Library": "#1b6840"}
PAGE = r"""A detection $D$ finds a true box $G$ if they overlap enough, most often if $\mathrm{IoU}(D, G) > 0.5$:

$$\mathrm{IoU}(D, G) = \frac{|D \cap G|}{|D \cup G|}$$

![Two boxes and their intersection](figures/overlap)

A transcription of $N$ lines is scored by its edit distances $d$ to the true lines $t_i$:

$$\mathrm{CER} = \frac{\sum_{i=1}^{N} d(t_i, \hat{t}_i)}{\sum_{i=1}^{N} |t_i|}$$

Each task's page gives its exact rules.
"""
RED, BLUE, INK = "#b3261e", "#1b4f72", "#292725"


@transaction.atomic
def add_presentation() -> None:
    if Event.objects.exists():
        return
    about = "A made-up conference, whose competitions are listed together."
    event = Event.objects.create(title="Demo Conference", slug="demo-conference", description=about)
    Competition.objects.update(organized_by=ORGANIZERS, contact="organizer@example.org")
    Competition.objects.exclude(slug=SHARED_COMPETITION["slug"]).update(event=event)
    for phase in Phase.objects.exclude(setup=None).select_related("setup", "task"):
        if phase.setup and (phase.is_trial or phase.task.accepts == Accepts.FILES):
            Phase.objects.filter(pk=phase.pk).update(example_sample=prepare(phase.setup).truth.samples[0])
    for competition in Competition.objects.filter(slug=SHARED_COMPETITION["slug"]):
        competition.pages.create(slug="metrics", title="Metrics", body=PAGE)
        _add_figure(competition, "overlap", "Two boxes and their intersection", _overlap())
        _add_figure(competition, "banner", "Lines of text with their boxes", _banner(), role=FigureRole.BANNER)
        for number, (name, colour) in enumerate(SPONSORS.items(), 1):
            logo = _logo(name, colour)
            _add_figure(
                competition, f"sponsor-{number}", name, logo, role=FigureRole.SPONSOR, link="https://example.org"
            )
        _add_past_edition(competition)


def _add_past_edition(current: Competition) -> None:
    summary = "A competition that has closed, with its final results and a certificate."
    past = Competition.objects.create(title="Last Year's Edition", slug="past", summary=summary, published=True)
    past.organizers.set(current.organizers.all())
    task = past.tasks.create(title="Classification", slug="classification", protocol="classification")
    task.phases.create(title="Test", slug="test", closes_at=timezone.now() - timedelta(days=365))


def _add_figure(competition: Competition, slug: str, title: str, picture: Image.Image, **fields: str) -> None:
    picture.save(content := io.BytesIO(), "PNG", compress_level=1)
    file = store(ContentFile(content.getvalue(), name=f"{slug}.png"))
    competition.figures.create(slug=slug, title=title, file=file, **fields)


def _overlap() -> Image.Image:
    picture, font = Image.new("RGB", (420, 200), "white"), ImageFont.load_default(24)
    draw = ImageDraw.Draw(picture)
    draw.rectangle((150, 70, 270, 130), "#f3d5d2")
    draw.rectangle((30, 25, 270, 130), outline=BLUE, width=3)
    draw.rectangle((150, 70, 390, 175), outline=RED, width=3)
    draw.text((44, 34), "G", BLUE, font)
    draw.text((360, 138), "D", RED, font)
    return picture


def _banner() -> Image.Image:
    picture, font = Image.new("RGB", (1500, 200), INK), ImageFont.load_default(44)
    draw = ImageDraw.Draw(picture)
    lines = "detection transcription layout tables retrieval", "binarization scripts dates forms questions writers"
    for row, line in enumerate(lines):
        left = 170 - 60 * row
        for word in line.split():
            top, width = 36 + 76 * row, int(font.getlength(word))
            draw.text((left, top), word, "#eeebe6", font)
            draw.rectangle((left - 10, top - 4, left + width + 10, top + 56), outline="#ff9d92", width=2)
            left += width + 74
    return picture


def _logo(name: str, colour: str) -> Image.Image:
    picture = Image.new("RGB", (440, 120), colour)
    ImageDraw.Draw(picture).text((220, 60), name, "white", ImageFont.load_default(40), anchor="mm")
    return picture
