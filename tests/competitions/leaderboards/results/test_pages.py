import io
import zipfile
from datetime import timedelta

import pytest
from django.core.files.base import ContentFile
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from lxml import html
from PIL import Image

from competitions.catalog.models import ImageSet, Task
from competitions.catalog.setups import Split
from competitions.catalog.storage import store
from competitions.submissions.models import Evaluation
from tests.competitions.cast import WORDS, browser_of, make_phase, truth_file
from tests.competitions.catalog.test_images import picture, zipped
from tests.evaluation.protocols.evaltex.files import dataset_xml
from tests.evaluation.reports.reading import texts

PARTS = ("", "samples/", "samples/0/", "samples/0/picture", "samples/0/thumbnail")
NAMES = "//li[@class='sample-card']/a"


def images_of(cast):
    """Each word's picture has its own shade, ten times its id."""
    archive = store(zipped({f"{key}.png": picture(10 * int(key)) for key in WORDS}))
    return ImageSet.objects.create(competition=cast.competition, title="Crops", archive=archive)


def private(*names):
    return Split(private_list=store(ContentFile("\n".join(names).encode(), name="private.txt")))


def uploads(files):
    return [ContentFile(content.encode(), name=name) for name, content in files.items()]


def get(user, submission, part=""):
    return browser_of(user).get(f"/submissions/{submission.pk}/result/{part}")


def shade(response):
    return Image.open(io.BytesIO(response.content)).convert("L").getpixel((0, 0))


@pytest.mark.parametrize(
    ("details", "admitted"),
    [
        ("organizers", {"organizer"}),
        ("owners", {"organizer", "participant"}),
        ("everyone", {"organizer", "participant", "rival", "stranger"}),
    ],
)
def test_every_part_opens_to_the_phases_audience_alone(cast, details, admitted):
    cast.change_phase(details=details, images=images_of(cast))
    entry = cast.submit("123")
    for name in ("organizer", "participant", "rival", "stranger"):
        statuses = {get(getattr(cast, name, None), entry, part).status_code for part in PARTS}
        assert statuses == {200 if name in admitted else 404}, name


def test_private_samples_stay_closed_until_the_reveal(cast):
    phase = make_phase(cast.task, "final", split=private("1", "4"), details="everyone", images=images_of(cast))
    entry = cast.submit("123", phase=phase)
    assert texts(get(cast.organizer, entry, "samples/").text, NAMES) == ["4", "1"]
    for user in (None, cast.participant):
        assert texts(get(user, entry, "samples/?sort=name").text, NAMES) == ["2", "3", "5", "6"]
        assert shade(get(user, entry, "samples/0/picture")) == 20
        assert {get(user, entry, f"{part}?subset=private").status_code for part in PARTS} == {404}
        assert {get(user, entry, f"samples/4/{part}").status_code for part in ("", "picture", "thumbnail")} == {404}
    phase.reveal_at = timezone.now() - timedelta(seconds=1)
    phase.save(update_fields=["reveal_at"])
    assert texts(get(None, entry, "samples/").text, NAMES) == ["4", "1"]
    assert shade(get(None, entry, "samples/0/picture?subset=private")) == 10
    assert len(texts(get(None, entry, "samples/?subset=public").text, NAMES)) == 4


def test_hidden_board_and_private_method_close_the_pages(cast):
    cast.change_phase(details="everyone")
    secret, listed = cast.submit(method="Secret", visibility="private"), cast.submit("1")
    assert [get(user, secret).status_code for user in (cast.rival, cast.participant)] == [404, 200]
    cast.change_phase(board="hidden")
    assert [get(user, listed).status_code for user in (cast.participant, cast.organizer)] == [404, 200]


def test_anonymous_method_is_named_to_its_team_alone(cast):
    cast.change_phase(details="everyone")
    entry, other = cast.submit("1", method="Lantern", visibility="anonymous"), cast.submit("2", by=cast.rival)
    for part in ("", "samples/0/", f"versus/{other.pk}/", f"versus/{other.pk}/samples/0/"):
        assert "Lantern" in get(cast.participant, entry, part).text
        seen = get(cast.rival, entry, part).text
        assert "Lantern" not in seen
        assert "Home team" not in seen


def test_scores_show_at_display_precision(cast):
    cast.change_phase(details="everyone")
    page = get(None, cast.submit("145")).text
    assert texts(page, "//div[@class='score-groups']//dd") == ["50.00", "33.33", "14", "66.67", "5"]
    assert "33.333" not in page


def test_side_by_side_needs_both_entries_open_and_one_test_set(cast):
    cast.change_phase(details="owners")
    own, second, rivals = cast.submit("12"), cast.submit("13", method="Second"), cast.submit("1", by=cast.rival)
    elsewhere = cast.submit("1", phase=make_phase(cast.task, "other", details="owners"))
    assert texts(get(cast.participant, own, f"versus/{second.pk}/").text, NAMES)[:2] == ["3", "2"]
    refused = [(own, rivals), (rivals, own), (own, elsewhere)]
    assert {get(cast.participant, one, f"versus/{other.pk}/").status_code for one, other in refused} == {404}


def test_entry_with_no_score_under_the_present_setup_has_no_page(cast):
    entry = cast.submit()
    Evaluation.objects.update(setup=make_phase(cast.task, "other").setup)
    assert [get(cast.organizer, each).status_code for each in (entry, cast.queue("1"))] == [404, 404]


def test_pictures_are_cached_by_the_readers_browser_alone(cast):
    cast.change_phase(images=images_of(cast))
    entry = cast.submit("12345")
    page = get(cast.organizer, entry)
    thumbnail = browser_of(cast.organizer).get(html.fromstring(page.text).xpath("//li/img/@src")[0])
    assert (thumbnail["Content-Type"], shade(thumbnail)) == ("image/jpeg", 60)
    assert (thumbnail["Cache-Control"], page["Cache-Control"]) == ("private, max-age=3600", "private, no-cache")


def test_odd_query_gives_a_page(cast):
    entry = cast.submit()
    for query in ("page=0", "page=x", "page=²", "page=" + "9" * 5000, "sort=x&show=x", "search=%ff"):
        assert get(cast.organizer, entry, f"samples/?{query}").status_code == 200, query


def test_report_files_hold_the_open_samples_alone(cast):
    task = Task.objects.create(competition=cast.competition, title="Boxes", slug="boxes", protocol="evaltex")
    boxes = dataset_xml({"closed.jpg": [(0, 0, 5, 5)], "open.jpg": [(0, 0, 9, 9)]})
    phase = make_phase(task, truth=uploads(boxes), split=private("closed.jpg"), details="owners")
    entry = cast.submit(phase=phase, files=uploads(boxes))
    archive = zipfile.ZipFile(io.BytesIO(get(cast.participant, entry, "reports.zip").getvalue()))
    assert archive.namelist() == ["local/1_open.xml", "global.xml"]
    assert b"closed" not in archive.read("global.xml")
    assert get(cast.rival, entry, "reports.zip").status_code == 404
    assert get(cast.organizer, cast.submit(), "reports.zip").status_code == 404


def test_class_distances_are_kept_for_each_split(cast):
    task = Task.objects.create(competition=cast.competition, title="Scripts", slug="scripts", protocol="clamm-crisp")
    truth = uploads({"t.csv": "a,1\nb,1\nc,2\nd,2"})
    phase = make_phase(task, truth=truth, split=private("c", "d"), details="everyone")
    distances = uploads({"d.csv": "N/A,a,b,c,d\na,0,1,4,4\nb,1,0,4,4\nc,4,4,0,2\nd,4,4,2,0"})
    entry = cast.submit(phase=phase, files=distances)
    assert texts(get(None, entry).text, "//tbody/tr") == ["Caroline 100"]
    assert texts(get(cast.organizer, entry).text, "//tbody/tr") == ["Cursiva 100"]


def test_gallery_takes_as_many_queries_for_many_samples_as_for_few(cast):
    many = WORDS | {str(key): "word" for key in range(7, 200)}
    counts = []
    for slug, words in {"few": WORDS, "many": many}.items():
        phase = make_phase(cast.task, slug, truth=[truth_file(words)], details="everyone", images=images_of(cast))
        entry = cast.submit(phase=phase)
        get(None, entry, "samples/")
        with CaptureQueriesContext(connection) as queries:
            assert get(None, entry, "samples/").status_code == 200
        counts.append(len(queries))
    assert counts[0] == counts[1]
