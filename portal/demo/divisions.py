"""A fact sheet with divisions, and an overall ranking, for the demo's competition on out-of-vocabulary words."""

import io

from django.core.files.base import ContentFile
from PIL import Image, ImageDraw

from competitions.catalog.models import Accepts, Competition, FactKind, lock_competition
from competitions.catalog.storage import store
from competitions.submissions.facts import attach_pdfs
from competitions.submissions.models import Submission

TRACKS = ["Provided", "External"]
MILLIONS_OF_PARAMETERS = [340.0, 24.0, 88.0, 8.5]
A4_POINTS = 595, 842


def add_divisions() -> None:
    competition = Competition.objects.get(slug="oov")
    if competition.overall_rankings.exists():
        return
    with lock_competition(competition.pk):
        add = competition.fact_fields.create
        add(
            label="Training data",
            key="data",
            kind=FactKind.CHOICE,
            choices=TRACKS,
            on_leaderboard=True,
            has_divisions=True,
        )
        add(
            label="Parameters (M)",
            key="parameters",
            kind=FactKind.NUMBER,
            help_text="In millions.",
            on_leaderboard=True,
        )
        add(label="Report", key="report", kind=FactKind.PDF)
        add(label="GPU hours", key="gpu-hours", kind=FactKind.NUMBER, organizers_only=True)
        entries = Submission.objects.filter(team__competition=competition).order_by("pk")
        for entry in entries:
            parameters = MILLIONS_OF_PARAMETERS[entry.team_id % len(MILLIONS_OF_PARAMETERS)]
            entry.facts = {"data": TRACKS[entry.team_id % len(TRACKS)], "parameters": parameters, "gpu-hours": 48.0}
            if entry == entries[0]:
                entry.facts["report"] = "report.pdf"
                attach_pdfs(entry, ["report"], [store(_report())])
            entry.save(update_fields=["facts"])
        ranking = competition.overall_rankings.create(title="Overall ranking", slug="all-tasks")
        tasks = competition.tasks.filter(accepts=Accepts.FILES)
        ranking.set_boards({task.phases.get(slug="test"): "" for task in tasks})


def _report() -> "ContentFile[bytes]":
    page, saved = Image.new("L", A4_POINTS, "white"), io.BytesIO()
    ImageDraw.Draw(page).text((72, 72), "This stands in for the report on a simulated method.", font_size=16)
    page.save(saved, "PDF")
    return ContentFile(saved.getvalue(), name="report.pdf")
