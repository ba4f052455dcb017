"""Object detection as a closed test set, where a program knows neither the images' ids nor their files' names."""

from competitions.catalog.models import Task
from tests.competitions.cast import make_phase
from tests.competitions.submissions.programs.closed import image_set, run, text_file
from tests.evaluation.protocols.detection.files import BOX, FAR, true, truth

# Each "image" holds the box to answer.
DETECT = """for image in "$1"/*; do
  printf '{"image_id": "%s", "category_id": 1, "bbox": %s, "score": 1}\\n' "$image" "$(cat "$image")"
done > "$2/results.jsonl"
"""


def test_a_program_is_scored_on_the_images_that_it_was_shown(cast):
    fields = {"title": "Closed", "slug": "closed", "protocol": "object-detection", "accepts": "programs"}
    task = Task.objects.create(competition=cast.competition, **fields)
    files = truth(true(), true(FAR, image=2), images={1: "2.png", 2: "1.png"})
    images = image_set(cast.competition, {"2.png": str(BOX), "1.png": str(FAR)})
    make_phase(task, truth=[text_file(files["truth.json"], "truth.json")], images=images)
    assert run(cast.participant, DETECT)["metrics"]["ap"] == 1
