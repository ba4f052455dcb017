"""A closed set of text lines, in the real sandbox. Each image holds the text that the program reads in it."""

import pytest

from competitions.catalog.models import Task
from tests.competitions.cast import make_phase
from tests.competitions.submissions.programs.closed import image_set, run, text_file

pytestmark = pytest.mark.stack

TRUTH = 'a.png\tDear friend\nb.png\t"Yours", truly\n'
IMAGES = {"a.png": "Dear fiend", "b.png": '"Yours", truly'}
LINES = 'for image in "$1"/*; do printf "%s\\t%s\\n" "$image" "$(cat "$image")"; done > "$2/results.txt"'
FILE_EACH = 'for image in "$1"/*; do cp "$image" "$2/$(basename "$image" .png).txt"; done'


@pytest.mark.parametrize("script", [LINES, FILE_EACH], ids=["lines", "a file each"])
def test_a_programs_texts_are_scored(cast, script):
    fields = {"title": "Lines", "slug": "closed", "protocol": "transcription", "accepts": "programs"}
    task = Task.objects.create(competition=cast.competition, **fields)
    make_phase(task, truth=[text_file(TRUTH)], images=image_set(cast.competition, IMAGES))
    metrics = run(cast.participant, script)["metrics"]
    assert (metrics["cer"], metrics["wer"], metrics["accuracy"]) == (1 / 25, 1 / 4, 50)
