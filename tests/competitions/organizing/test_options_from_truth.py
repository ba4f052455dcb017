"""A new `classification` task takes its public list of classes from its first truth."""

import pytest
from django.core.files.base import ContentFile

from competitions.catalog.models import Phase, Task
from competitions.catalog.setups import Split
from competitions.catalog.storage import store
from competitions.organizing.truth import change_scoring, change_truth
from evaluation.findings import Refusal
from tests.competitions.cast import browser_of

TRUTH = "id,label\na,memo\nb,Letter\nc,memo\nd,poem"


@pytest.fixture
def phase(cast):
    task = Task.objects.create(competition=cast.competition, title="Kinds", slug="kinds", protocol="classification")
    return Phase.objects.create(task=task, slug="test", title="Test")


def upload(cast, phase, content, **more):
    change_truth(
        Phase.objects.get(pk=phase.pk),
        actor=cast.organizer,
        files=[ContentFile(content.encode(), name="t.csv")],
        **more,
    )
    return Phase.objects.get(pk=phase.pk)


def test_the_first_truth_gives_the_list_and_entries_may_then_send_scores(cast, phase):
    phase = upload(cast, phase, TRUTH)
    assert phase.task.options == phase.setup.options == {"classes": ["Letter", "memo", "poem"]}
    assert "poem" in browser_of(cast.participant).get("/c/signs/kinds/").text
    scores = ContentFile(b"id,letter,memo,poem\na,0,1,0\nb,1,0,0\nc,0,1,0\nd,0,0,1", name="r.csv")
    assert cast.submit(phase=phase, files=[scores]).evaluations.get().metrics["public"]["macro_auc"] == 1
    with pytest.raises(Refusal, match="add it to the option"):
        upload(cast, phase, TRUTH + "\ne,form")


def test_a_cleared_list_stays_clear(cast, phase):
    task = upload(cast, phase, TRUTH).task
    task.options = {}
    change_scoring(task, actor=cast.organizer, save=task.save)
    assert upload(cast, phase, TRUTH + "\ne,form").task.options == {}
    assert upload(cast, Phase.objects.create(task=task, slug="final", title="Final"), TRUTH).task.options == {}


def test_a_class_that_only_private_samples_have_is_not_published(cast, phase):
    phase = upload(cast, phase, TRUTH, split=Split(store(ContentFile(b"c\nd", name="private.txt"))))
    assert phase.task.options == {}
    assert "poem" not in browser_of(cast.participant).get("/c/signs/kinds/").text
