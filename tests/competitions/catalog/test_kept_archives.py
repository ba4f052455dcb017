"""What an outside scorer is handed for a tar or a gzip file."""

import gzip

import pytest

from competitions.catalog.models import Task
from evaluation import pipeline
from evaluation.registry import load_protocol
from tests.competitions.migrating import before
from tests.evaluation.formats.packing import tarred
from tests.evaluation.running import written

SENT = {"a.tgz": tarred({"a.txt": "a"}, "gz"), "b.csv.gz": gzip.compress(b"b")}


def handed_over(name, options):
    with written(SENT) as sources:
        return pipeline.read_submission(load_protocol(name, options), sources, None)[0].files


@pytest.mark.parametrize("name", ["rrc-script", "codabench-program"])
def test_they_are_opened_as_a_zip_is(name):
    assert handed_over(name, {}) == {"a.txt": b"a", "b.csv": b"b"}


def test_a_task_from_before_they_were_opened_still_gets_them_whole(transactional_db):
    with before("catalog", "0009_scorers_keep_archives") as apps:
        competition = apps.get_model("catalog", "Competition").objects.create(slug="old", title="Old")
        for protocol in ("codabench-program", "cvsi"):
            apps.get_model("catalog", "Task").objects.create(competition=competition, slug=protocol, protocol=protocol)
    assert handed_over("codabench-program", Task.objects.get(slug="codabench-program").options) == SENT
    assert Task.objects.get(slug="cvsi").options == {}
    stored = load_protocol("codabench-program", Task.objects.get(slug="codabench-program").options).options
    assert (stored.keep_folders, stored.errors_at) == (False, "")
