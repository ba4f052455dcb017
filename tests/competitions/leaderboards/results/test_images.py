"""The images that result pages make from truth and answers, and pictures that samples share."""

from django.core.files.base import ContentFile
from lxml import html

from competitions.catalog.images.archives import ImageArchive, match
from competitions.catalog.images.closed import request_closed_indexes
from competitions.catalog.models import Task
from tests.competitions.cast import browser_of, drain, make_phase
from tests.competitions.leaderboards.results.test_pages import get, images_of, private
from tests.competitions.secrecy.test_closed_images import closed_phase, picture
from tests.competitions.submissions.programs.closed import image_set
from tests.evaluation.reports.test_views import ANSWERS, TRUTH, ink, looks  # noqa: F401

IMAGES = ("small-0-errors", "full-0-errors", "full-0-truth", "full-0-answer")


def uploads(files):
    return [ContentFile(content, name=name) for name, content in files.items()]


def ink_phase(cast, **fields):
    task = Task.objects.create(competition=cast.competition, title="Ink", slug="ink", protocol="ink")
    return make_phase(task, truth=uploads(TRUTH), **fields)


def test_each_side_links_to_its_own_map_of_errors(cast, ink):  # noqa: F811
    phase = ink_phase(cast, details="everyone")
    flawed, perfect = (cast.submit(phase=phase, files=uploads(files)) for files in (ANSWERS, TRUTH))
    page = html.fromstring(get(None, flawed, f"versus/{perfect.pk}/samples/0/").text)
    maps = [browser_of(None).get(link) for link in page.xpath("//figure[@class='errors-image']//image/@href")]
    assert [looks(each.content) for each in maps] == [
        ["right", "missed", "wrong", "plain"],
        ["right", "right", "plain", "plain"],
    ]
    assert (maps[0]["Content-Type"], maps[0]["Cache-Control"]) == ("image/png", "private, max-age=3600")


def test_images_open_to_those_who_may_see_the_page(cast, ink):  # noqa: F811
    entry = cast.submit(phase=ink_phase(cast, details="owners", split=private("a")), files=uploads(ANSWERS))

    def statuses(user, number=0, query="", names=IMAGES):
        return {get(user, entry, f"samples/{number}/{name}{query}").status_code for name in names}

    assert statuses(cast.participant) == statuses(cast.organizer, query="?subset=private") == {200}
    assert statuses(None) == statuses(cast.rival) == {404}
    assert statuses(cast.participant, query="?subset=private") == statuses(cast.participant, number=2) == {404}
    assert statuses(cast.participant, names=("full-1-errors", "full-0-other", "errors")) == {404}
    assert looks(get(cast.participant, entry, "samples/0/full-0-errors").content) == ["right", *["plain"] * 3]


def test_no_image_traces_a_picture_that_is_also_in_a_closed_set(cast, ink):  # noqa: F811
    closed_phase(cast.competition)
    request_closed_indexes()
    images = image_set(cast.competition, {"a.png": picture(1), "b.png": picture(3)})
    entry = cast.submit(phase=ink_phase(cast, details="everyone", images=images), files=uploads(ANSWERS))

    def statuses(user, number):
        return {get(user, entry, f"samples/{number}/{name}").status_code for name in IMAGES}

    for _ in ("before the open set is indexed", "after"):
        assert (statuses(None, 0), statuses(None, 1), statuses(cast.organizer, 0)) == ({404}, {200}, {200})
        drain()
    assert ["are not shown" in get(None, entry, f"samples/{number}/").text for number in (0, 1)] == [True, False]


def test_pages_say_why_pictures_are_missing_until_closed_sets_are_indexed(cast, ink):  # noqa: F811
    images = image_set(cast.competition, {"a.png": picture(3)})
    entry = cast.submit(phase=ink_phase(cast, details="everyone", images=images), files=uploads(ANSWERS))
    closed_phase(cast.competition)

    assert "The pictures appear once" in get(None, entry, "samples/").text
    request_closed_indexes()
    drain()
    assert "The pictures appear once" not in get(None, entry, "samples/").text


def test_several_samples_may_name_one_image(cast):
    archive = ImageArchive.of(images_of(cast))
    rows = match(archive, ["2.png", "1", "2.png", "9.png"])
    assert [archive.listing().names[row] if row >= 0 else "" for row in rows] == ["2.png", "1.png", "2.png", ""]
