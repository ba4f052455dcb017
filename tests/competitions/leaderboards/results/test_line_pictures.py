"""The site cuts a line out of its page's picture, as offline reports do."""

import io

from PIL import Image

from competitions.catalog.models import ImageSet, Task
from competitions.catalog.storage import store
from evaluation.synthetic.files import image_file
from tests.competitions.cast import make_phase
from tests.competitions.catalog.test_images import zipped
from tests.competitions.leaderboards.results.test_pages import get, uploads
from tests.evaluation.protocols.transcription.test_line_pictures import PAGE


def test_a_lines_picture_and_thumbnail_show_the_line_alone(cast):
    fields = {"title": "Lines", "slug": "lines", "protocol": "transcription", "options": {"unit": "line"}}
    task = Task.objects.create(competition=cast.competition, **fields)
    archive = store(zipped({"p.png": image_file(Image.new("L", (400, 600)), "png")}))
    images = ImageSet.objects.create(competition=cast.competition, title="Pages", archive=archive)
    phase = make_phase(task, truth=uploads({"p.xml": PAGE}), images=images)
    entry = cast.submit(phase=phase, files=uploads({"r.tsv": "p_l\ta"}))
    for name in ("picture", "thumbnail"):
        # The line is 200 by 40, and its margin is 6.
        assert Image.open(io.BytesIO(get(cast.organizer, entry, f"samples/0/{name}").content)).size == (212, 52)
