"""Boards of entries that send only some parts, or nothing of worth."""

import pytest
from django.core.files.base import ContentFile

from competitions.catalog.columns import possible_rankings
from competitions.catalog.models import Task
from evaluation.registry import load_protocol
from tests.competitions.cast import browser_of, make_phase

LABELS = "a.tif,1\nb.tif,1\nc.tif,2"
DISTANCES = "a.tif,0,0.1,0.2\nb.tif,0.1,0,0.2\nc.tif,0.2,0.2,0"


def files(*contents):
    return [ContentFile(content.encode(), name=f"{number}.csv") for number, content in enumerate(contents)]


@pytest.mark.parametrize(
    ("parts", "ranking", "title"),
    [
        ([LABELS, DISTANCES], "accuracy", "Accuracy (%) against Intraclass distance"),
        ([DISTANCES], "retrieval_map", "Intraclass distance against Retrieval mAP"),
        ([DISTANCES], "accuracy", None),
        ([LABELS], "accuracy", None),
    ],
)
def test_a_scatter_plot_is_of_metrics_that_the_entries_have(cast, parts, ranking, title):
    task = Task.objects.create(competition=cast.competition, title="Scripts", slug="scripts", protocol="clamm-crisp")
    cast.submit(phase=make_phase(task, truth=files(LABELS)), files=files(*parts))
    for browser in (browser_of(cast.participant), browser_of(cast.organizer)):
        page, plot = (
            browser.get(f"/c/signs/scripts/leaderboard/{view}", {"ranking": ranking})
            for view in ("", "plots/contrast.svg")
        )
        assert ("contrast.svg" in page.text, plot.status_code) == ((True, 200) if title else (False, 404))
        assert not title or (title in page.text and "Reader" in plot.text)


def test_fragmentation_cannot_rank_since_an_empty_entry_would_lead():
    protocol = load_protocol("evaltex")
    offered = possible_rankings(protocol.rankings, protocol.metrics)
    assert {metric.key for metric in protocol.metrics} - offered.keys() == {"fragmentation"}
