"""Finding objects and words in a closed set, where a program knows neither the images' ids nor their files' names."""

import json

import pytest

from competitions.catalog.models import Task
from tests.competitions.cast import make_phase
from tests.competitions.submissions.programs.closed import image_set, run, text_file
from tests.evaluation.protocols.detection.files import true, truth

pytestmark = pytest.mark.stack
# Each "image" holds its box's left edge, or its word.
DETECT = """for image in "$1"/*; do
  printf '{"image_id": "%s", "category_id": 1, "bbox": [%s, 10, 40, 40], "score": 1}\\n' "$image" "$(cat "$image")"
done > "$2/results.jsonl"
"""
SPOT = 'for image in "$1"/*; do echo "0,0,90,0,50,30,$(cat "$image")" > "$2/res_$(basename "$image" .png).txt"; done'


def add_task(cast, protocol, truth_text, images):
    fields = {"title": "Closed", "slug": "closed", "protocol": protocol, "accepts": "programs"}
    task = Task.objects.create(competition=cast.competition, **fields)
    make_phase(task, truth=[text_file(truth_text, "truth.json")], images=image_set(cast.competition, images))


def test_a_detector_is_scored_on_the_images_that_it_was_shown(cast):
    files = truth(true(), true([90, 10, 40, 40], image=2), images={1: "2.png", 2: "1.png"})
    add_task(cast, "object-detection", files["truth.json"], {"2.png": "10", "1.png": "90"})
    assert run(cast.participant, DETECT)["metrics"]["ap"] == 1


def test_a_spotter_is_scored_on_images_that_are_named_as_in_art(cast):
    points = [[0, 0], [90, 0], [50, 30]]
    words = {f"gt_{number}": [{"points": points, "transcription": text}] for number, text in enumerate(["in", "out"])}
    images = {"gt_0.png": "IN", "gt_1.png": "OFF"}
    add_task(cast, "text-spotting", json.dumps(words), images)
    assert run(cast.participant, SPOT)["metrics"]["hmean"] == 0.5
