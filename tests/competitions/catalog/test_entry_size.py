"""An OOV entry and its result take less than half of the upload's size."""

import json

import numpy as np
import pytest
from django.core.files.base import ContentFile

from benchmarks.workloads import END_TO_END
from competitions.catalog.setups import create_setup
from competitions.organizing.rescoring import adopt


def as_a_detector_writes(images):
    random = np.random.default_rng(0)
    for word in (word for image in images for word in image["text"]):
        word["vertices"] = (word["vertices"] + random.uniform(-0.05, 0.05, (4, 2))).astype(np.float32).tolist()
        word["confidence"] = float(random.random(dtype=np.float32))
    return images


@pytest.mark.parametrize("written", [list, as_a_detector_writes])
def test_an_entry_takes_under_half_of_its_size(held, cast, written):
    truth, answers = END_TO_END.at(1 / 34, seed=0).contents()
    cast.task.protocol, cast.task.options = "oov-end-to-end", {}
    cast.task.save()
    adopt(cast.phase, create_setup(cast.phase, truth_files=[ContentFile(truth["truth.json"], name="truth.json")]))
    upload = ContentFile(json.dumps(written(json.loads(answers["results.json"]))).encode(), name="results.json")
    before = sum(held().values())
    assert cast.submit(files=[upload]).status == "scored"
    assert sum(held().values()) - before < upload.size / 2
