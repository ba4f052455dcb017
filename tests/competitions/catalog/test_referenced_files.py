"""A protocol whose truth and results refer to files, through the portal."""

import io

import numpy as np
import pytest
from django.core.files.base import ContentFile
from PIL import Image

from competitions.catalog.models import Task
from competitions.catalog.prepared import files_by_name, prepare
from competitions.catalog.setups import create_setup
from competitions.organizing import rescoring
from competitions.organizing.bundles.exporting import export_bundle
from competitions.organizing.bundles.importing import import_bundle
from competitions.workers.scheduler import run_housekeeping
from evaluation.findings import Refusal
from tests.competitions.cast import api_of, browser_of, drain, make_phase
from tests.competitions.submissions.programs import closed
from tests.evaluation.bases.ink import Ink, ink, page  # noqa: F401
from tests.evaluation.formats.packing import tarred
from tests.evaluation.scenes import zipped

# Large and plain, so that storage compresses a file that is sent bare.
SIZE = (100, 80)
TRUTH = {"a_gt.bmp": page(20, "BMP", SIZE), "b_gt.png": page(60, "PNG", SIZE)}
ANSWERS = {"a.bmp": page(10, "BMP", SIZE), "b.png": page(30, "PNG", SIZE)}
PACKINGS = {
    "bare": lambda files: files,
    "zip": lambda files: {"pages.zip": zipped(files)},
    "tar": lambda files: {"pages.tgz": tarred(files, "gz")},
}


def uploads(files):
    return [ContentFile(content, name=name) for name, content in files.items()]


def columns_of_ink(user, submission, sample, side):
    image = browser_of(user).get(f"/submissions/{submission}/result/samples/{sample}/full-0-{side}").content
    return int((np.asarray(Image.open(io.BytesIO(image)).convert("RGBA"))[0, :, 0] == 0).sum())


def recall(user, submission):
    return closed.read(user, submission)["metrics"]["recall"]


@pytest.fixture
def task(cast, ink):  # noqa: F811
    return Task.objects.create(competition=cast.competition, title="Ink", slug="ink", protocol=ink)


@pytest.mark.parametrize("packed", PACKINGS.values(), ids=PACKINGS)
def test_a_host_with_no_cache_draws_a_page_from_the_uploads(cast, task, packed, settings, tmp_path):
    phase = make_phase(task, truth=uploads(packed(TRUTH)))
    entry = cast.submit(phase=phase, files=uploads(packed(ANSWERS)))
    run_housekeeping()
    settings.CACHE_FOLDER = tmp_path
    files_by_name.cache_clear()
    drawn = [columns_of_ink(cast.organizer, entry.pk, n, side) for n in (0, 1) for side in ("truth", "answer")]
    assert (recall(cast.participant, entry.pk), drawn) == (0.5, [20, 10, 60, 30])
    assert entry.evaluations.get().scored.size < 1000


def test_truth_is_decoded_when_it_is_uploaded_and_not_by_a_host_that_loads_it(task, settings, tmp_path, monkeypatch):
    phase = make_phase(task, truth=uploads(TRUTH | {"c.png": page(10)}))
    assert phase.setup.warnings == ['Every pixel is ink. This concerns 1 file: "c.png".']
    with pytest.raises(Refusal, match="cannot be decoded"):
        create_setup(phase, truth_files=uploads({"a.bmp": TRUTH["a_gt.bmp"][:-9]}))
    settings.CACHE_FOLDER = tmp_path
    monkeypatch.setattr(Ink, "pixels", lambda *_: pytest.fail("decoded"))
    assert prepare(phase.setup).truth.samples == ["a", "b", "c"]


def test_the_sample_file_is_accepted(cast, task):
    phase = make_phase(task, truth=uploads(TRUTH))
    sample = api_of(cast.participant).get("/api/v1/competitions/signs/tasks/ink/sample")
    entry = cast.submit(phase=phase, files=uploads({"sample.zip": sample.getvalue()}))
    assert recall(cast.participant, entry.pk) > 0


def test_a_check_knows_the_true_sizes(cast, task):
    make_phase(task, truth=uploads(TRUTH))
    files = uploads(ANSWERS | {"b.png": page(1)})
    reply = api_of(cast.participant).post("/api/v1/competitions/signs/tasks/ink/checks", {"files": files}).json()
    [error] = reply["errors"]
    assert (error["file"], error["message"]) == (
        "b.png",
        "is 10 x 4 pixels; expected 100 x 80, the size of the picture",
    )


def test_rescoring_draws_the_same_answers_against_the_corrected_truth(cast, task):
    phase = make_phase(task, truth=uploads(TRUTH))
    entry = cast.submit(phase=phase, files=uploads(ANSWERS))
    rescoring.adopt(phase, create_setup(phase, truth_files=uploads({"b_gt.png": page(40, "PNG", SIZE)})))
    drain()
    rescoring.switch(phase)
    run_housekeeping()
    drawn = [columns_of_ink(cast.organizer, entry.pk, 0, side) for side in ("truth", "answer")]
    assert (recall(cast.participant, entry.pk), drawn) == (0.75, [40, 30])


def test_a_bundle_carries_the_truths_files(cast, task, tmp_path):
    make_phase(task, truth=uploads(TRUTH))
    with (tmp_path / "bundle.zip").open("wb") as target:
        export_bundle(cast.competition, target, with_truth=True)
    copy = import_bundle(tmp_path / "bundle.zip", organizer=None, slug="copy").tasks.get(slug="ink")
    assert prepare(copy.phases.get().setup).truth.files[0].open().read() == TRUTH["a_gt.bmp"]


@pytest.mark.stack
def test_a_closed_runs_output_is_paired_and_drawn_under_its_aliases(cast, ink):  # noqa: F811
    fields = {"title": "Closed", "slug": "closed", "protocol": ink, "accepts": "programs"}
    task = Task.objects.create(competition=cast.competition, **fields)
    make_phase(task, truth=uploads(TRUTH), images=closed.image_set(cast.competition, ANSWERS))
    entry = closed.run(cast.participant, 'cp "$1"/* "$2"')
    drawn = [columns_of_ink(cast.organizer, entry["id"], 1, side) for side in ("truth", "answer")]
    assert (entry["metrics"]["recall"], drawn) == (0.5, [60, 30])
