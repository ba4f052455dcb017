"""An image against an image, and the other shared views, in a browser."""

import io

import pytest
from PIL import Image, ImageDraw, ImageFilter
from playwright.sync_api import expect

from tests.evaluation.reports.ink import LETTER, install
from tests.evaluation.scenes import zipped
from tests.stack.browser import page_faults
from tests.stack.site import ROOT, Site, outcome
from tests.stack.test_results import open_worst, view_boxes

pytestmark = pytest.mark.stack


def scans(threshold=None):
    """Three stained letters: as scanned, as binarized at a threshold or, with 0, their ink alone."""
    files = {}
    for number in range(3):
        scan = Image.new("L", (900, 500), 255 if threshold == 0 else 215)
        if threshold != 0:
            ImageDraw.Draw(scan).ellipse((500, 200, 620 + 100 * number, 420), fill=135)
        ImageDraw.Draw(scan).text((40, 40), LETTER.replace(", ", ",\n").replace(" be", "\nbe"), font_size=52)
        scan = scan if threshold == 0 else scan.filter(ImageFilter.GaussianBlur(1 + number / 2))
        buffer = io.BytesIO()
        (scan.point([255 * (shade > threshold) for shade in range(256)]) if threshold else scan).save(buffer, "PNG")
        files[f"letter{number}.png"] = buffer.getvalue()
    return files


def add_entries():
    """Runs in the site's shell."""
    from django.core.files.base import ContentFile

    from competitions.catalog.models import ImageSet, Task
    from competitions.catalog.storage import store
    from tests.competitions.cast import make_cast, make_phase

    def upload(files):
        return ContentFile(zipped(files), name="pages.zip")

    cast, entries = make_cast(), []
    pictures = ImageSet.objects.create(competition=cast.competition, title="Scans", archive=store(upload(scans())))
    for protocol, thresholds in {"ink": (70, 140), "ink-notes": (70,)}.items():
        task = Task.objects.create(competition=cast.competition, title=protocol, slug=protocol, protocol=protocol)
        phase = make_phase(task, truth=[upload(scans(0))], details="everyone", images=pictures)
        entries += [cast.queue(phase=phase, files=[upload(scans(each))], method=f"At {each}").pk for each in thresholds]
    return entries


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ink")
    install(folder)
    with Site(folder / "site", PYTHONPATH=f"{folder}:{ROOT}") as site:
        site.start("web", "worker")
        entries = site.python("from tests.stack.test_result_images import add_entries; answer = add_entries()")
        with site.api("organizer") as api:
            assert {outcome(api, entry)["status"] for entry in entries} == {"scored"}
        one, _, notes = (f"{site.url}/submissions/{entry}/result/" for entry in entries)
        yield {"one": one, "versus": f"{one}versus/{entries[1]}/", "notes": notes}


def test_all_six_images_of_two_entries_load_and_move_together_by_key(page, results):
    open_worst(page, results["versus"])
    load = """images => Promise.all(images.map(async image => {
        const it = new Image(); it.src = image.href.baseVal; await it.decode(); return it.width }))"""
    assert page.locator(".layer").evaluate_all(load) == [900] * 6
    page.keyboard.press("+")
    assert view_boxes(page) == [[150, 83.3, 600, 333.3]] * 6
    page.get_by_label("Show errors").first.press("Space")
    expect(page.locator(".layer:visible")).to_have_count(5)


@pytest.mark.parametrize("result", ["one", "versus", "notes"])
def test_pages_pass_axe_and_fit_a_phone(page, results, result):
    page.goto(results[result])
    assert page_faults(page) == []
    open_worst(page, results[result])
    assert page_faults(page) == []
