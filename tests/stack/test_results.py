"""Result pages in a browser: from the portal, and from a folder on disk."""

import json

import pytest
from axe_playwright_python.sync_playwright import Axe
from click.testing import CliRunner
from PIL import Image
from playwright.sync_api import expect

from portal.cli import main
from tests.evaluation.protocols.evaltex.files import dataset_xml, saved
from tests.evaluation.scenes import ZOO, box, detection, images, word, zipped
from tests.stack.browser import strict_page
from tests.stack.site import outcome

pytestmark = pytest.mark.stack

HOSTILE = "</script><img src=x onerror=alert(1)>"
GATE = [word("GATE", box(20, 20))]
# Image 2 has three errors and image 3 has one. The 28 others have none.
TRUTH = [GATE, ZOO, GATE, *[GATE] * 27]
FOUND = [detection("TARONGA", box(0), 0.8), detection("ZOO", box(0, 40), 0.3), detection(HOSTILE, box(300, 200), 0.2)]
SCRIPTS = ["Eng", "Hin", "Ben", "Ori", "Guj", "Pun", "Kan", "Tam", "Tel", "Arb", "Mam", "Chi", "Tha", "Jap", "Kor"]
LINES = {f"{script}{row}.jpg": script for script in SCRIPTS for row in range(3)}
BOXES = {"1.jpg": [(0, 0, 100, 10), (0, 50, 10, 10)]}


def lines(answers):
    return {"lines.txt": "".join(f"{name} | {script}\n" for name, script in answers.items())}


def words(*texts):
    return {
        "words.json": json.dumps([{"text_id": row, "transcription": text, "oov": 0} for row, text in enumerate(texts)])
    }


# By protocol: the truth, then each entry.
TASKS = {
    "oov-end-to-end": [images(*TRUTH), images(GATE, FOUND, [], *TRUTH[3:]), images(*TRUTH)],
    "cvsi": [lines(LINES), lines(LINES | {"Tam0.jpg": "Tel", "Tam2.jpg": "Tel", "Eng1.jpg": "Kor"})],
    "oov-cropped-words": [words("Park", "Zoo" * 60, "gate"), words("PARK", "Z00" * 60, "")],
    "evaltex": [dataset_xml(BOXES), dataset_xml({"1.jpg": [(0, 0, 30, 10), (50, 0, 20, 10), (200, 0, 5, 5)]})],
}
PICTURES = zipped({f"{number}.png": saved(Image.new("RGB", (480, 320), "teal")) for number in (1, 2)})


def add_entries():
    """Runs in the site's shell."""
    from django.core.files.base import ContentFile

    from competitions.catalog.models import ImageSet, Task
    from competitions.catalog.storage import store
    from tests.competitions.cast import make_cast, make_phase

    def uploads(files):
        return [ContentFile(content.encode(), name=name) for name, content in files.items()]

    cast, entries = make_cast(), {}
    archive = store(ContentFile(PICTURES, name="images.zip"))
    pictures = ImageSet.objects.create(competition=cast.competition, title="Pictures", archive=archive)
    for protocol, (truth, *results) in TASKS.items():
        task = Task.objects.create(competition=cast.competition, title=protocol, slug=protocol, protocol=protocol)
        phase = make_phase(task, truth=uploads(truth), details="everyone", images=pictures)
        entries[protocol] = [
            cast.queue(phase=phase, files=uploads(files), method=f"Method {number}").pk
            for number, files in enumerate(results)
        ]
    return entries


@pytest.fixture(scope="module")
def results(site):
    """The address of each protocol's first result, and of the two end-to-end results side by side."""
    entries = site.python("from tests.stack.test_results import add_entries; answer = add_entries()")
    with site.api("organizer") as api:
        assert {outcome(api, entry)["status"] for each in entries.values() for entry in each} == {"scored"}
    addresses = {protocol: f"{site.url}/submissions/{first}/result/" for protocol, (first, *_) in entries.items()}
    return addresses | {"versus": f"{addresses['oov-end-to-end']}versus/{entries['oov-end-to-end'][1]}/"}


@pytest.fixture(scope="module")
def offline(tmp_path_factory):
    def write(protocol):
        folder = tmp_path_factory.mktemp(protocol)
        for role, files in zip(("truth", "results"), TASKS[protocol], strict=False):
            (folder / role).mkdir()
            for name, content in files.items():
                (folder / role / name).write_text(content)
        (folder / "images.zip").write_bytes(PICTURES)
        options = ["--truth", folder / "truth", "--images", folder / "images.zip", "--report", folder / "out"]
        assert CliRunner().invoke(main, ["score", protocol, *map(str, [folder / "results", *options])]).exit_code == 0
        return (folder / "out" / "index.html").as_uri()

    return {protocol: write(protocol) for protocol in ("oov-end-to-end", "cvsi")}


@pytest.fixture(params=["results", "offline"])
def addresses(request):
    return request.getfixturevalue(request.param)


def open_worst(page, address):
    page.goto(address)
    page.locator(".sample-card a").first.click()
    page.wait_for_load_state()


def view_boxes(page):
    boxes = [canvas.get_attribute("viewBox") for canvas in page.locator(".stage .canvas").all()]
    return [pytest.approx(list(map(float, each.split())), abs=0.5) for each in boxes]


def place_of_false_detection(page):
    return page.locator(".mark.look-wrong .detection").evaluate("path => path.getBoundingClientRect().toJSON()")


def test_viewer_zooms_and_pans_by_key_wheel_and_drag(page, addresses):
    open_worst(page, addresses["oov-end-to-end"])
    load = "async image => { const it = new Image(); it.src = image.href.baseVal; await it.decode(); return it.width }"
    assert page.locator(".stage image").evaluate(load) == 480
    page.keyboard.press("+")
    assert view_boxes(page) == [[80, 53.3, 320, 213.3]]
    before = place_of_false_detection(page)
    page.keyboard.press("Shift+ArrowRight")
    assert place_of_false_detection(page)["x"] == pytest.approx(before["x"] - 60, abs=1)
    page.keyboard.press("0")
    assert view_boxes(page) == [[0, 0, 480, 320]]

    before = place_of_false_detection(page)
    page.mouse.move(before["x"], before["y"])
    page.mouse.wheel(0, -200)
    expect(page.locator(".stage .canvas")).not_to_have_attribute("viewBox", "0 0 480 320")
    page.mouse.down()
    page.mouse.move(before["x"] - 70, before["y"] - 30, steps=3)
    page.mouse.up()
    after = place_of_false_detection(page)
    expected = before["x"] - 70, before["y"] - 30, 1.5 * before["width"]
    assert (after["x"], after["y"], after["width"]) == pytest.approx(expected, abs=2)


def test_two_fingers_zoom(browser, results):
    with strict_page(browser, has_touch=True, viewport={"width": 375, "height": 700}) as page:
        open_worst(page, results["oov-end-to-end"])
        canvas = page.locator(".stage .canvas").bounding_box()
        x, y = canvas["x"] + canvas["width"] / 2, canvas["y"] + canvas["height"] / 2
        screen = page.context.new_cdp_session(page)
        for kind, offsets in [("touchStart", (-40, 40)), ("touchMove", (-80, 80)), ("touchEnd", ())]:
            fingers = [{"x": x + offset, "y": y, "id": finger} for finger, offset in enumerate(offsets)]
            screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
        assert view_boxes(page) == [[120, 80, 240, 160]]


def test_legend_filters_shapes_and_list_from_one_image_to_the_next(page, addresses):
    open_worst(page, addresses["oov-end-to-end"])
    shown = page.locator(".mark-list li:visible bdi")
    expect(shown).to_have_text(["ZOOLOGICAL → ZOO", "PARK", HOSTILE, "TARONGA"])
    dashes = page.locator(".mark > path:last-of-type").evaluate_all(
        "paths => paths.map(path => getComputedStyle(path).strokeDasharray)"
    )
    assert len(set(dashes)) == 4
    page.get_by_label("False").uncheck()
    page.get_by_label("IV", exact=True).uncheck()
    expect(shown).to_have_text(["TARONGA"])
    expect(page.locator(".mark:visible")).to_have_count(1)
    expect(page.locator(".mark-label:visible")).to_have_count(1)
    page.keyboard.press("ArrowRight")
    expect(page.locator("#sample h2")).to_have_text("3")
    expect(page.locator(".mark:visible")).to_have_count(0)


def test_legend_of_another_protocol_starts_afresh(page, results):
    open_worst(page, results["oov-end-to-end"])
    page.get_by_label("Detections", exact=True).uncheck()
    open_worst(page, results["evaltex"])
    expect(page.get_by_label("Detections", exact=True)).to_be_checked()


def test_wide_matrix_says_that_it_scrolls(page, results):
    page.goto(results["cvsi"])
    hint = page.locator(".view:has(.matrix) .scroll-hint")
    expect(hint).to_be_hidden()
    page.set_viewport_size({"width": 390, "height": 700})
    expect(hint).to_be_visible()


def test_line_of_the_list_zooms_to_its_shape_and_lights_its_partners(page, results):
    open_worst(page, results["evaltex"])
    page.get_by_role("button", name="Cov 0.50 Acc 1.00").click()
    expect(page.locator(".mark.lit")).to_have_count(3)
    left, top, width, height = map(float, page.locator(".stage .canvas").get_attribute("viewBox").split())
    assert (left + width / 2, top + height / 2) == pytest.approx((50, 5))


def test_gallery_is_sorted_paged_and_searched_and_keys_follow_its_order(page, addresses):
    page.goto(addresses["oov-end-to-end"])
    page.get_by_role("link", name="See all 30 images").click()
    names = page.locator(".sample-card > a")
    expect(names).to_have_text(["2", "3", "1", *map(str, range(4, 25))])
    page.get_by_label("Sort by").select_option("Best first")
    page.get_by_role("button", name="Apply").click()
    expect(names.first).to_have_text("1")
    page.get_by_role("link", name="Next").click()
    expect(names).to_have_text(["27", "28", "29", "30", "3", "2"])
    page.get_by_role("searchbox").fill("3")
    page.keyboard.press("Enter")
    expect(names).to_have_text(["13", "23", "30", "3"])
    names.nth(2).click()
    for key, name in [("ArrowRight", "3"), ("ArrowRight", "3"), ("ArrowLeft", "30"), ("ArrowLeft", "23")]:
        page.wait_for_load_state()
        page.keyboard.press(key)
        expect(page.locator("#sample h2")).to_have_text(name)
    page.get_by_role("link", name="2 of 4").click()
    expect(names).to_have_text(["13", "23", "30", "3"])


def test_confusion_matrix_clicks_through_to_its_samples(page, addresses):
    page.goto(addresses["cvsi"])
    page.get_by_title("Tam → Tel").click()
    expect(page.locator(".sample-card > a")).to_have_text(["Tam0.jpg", "Tam2.jpg"])
    expect(page.locator("[name=show] :checked")).to_have_text("Tam → Tel")
    expect(page.get_by_role("status")).to_have_text("2 images")


def test_two_methods_side_by_side_zoom_together(page, results):
    open_worst(page, results["versus"])
    expect(page.locator("#sample h2")).to_have_text("2")
    expect(page.locator(".sample-verdict")).to_have_text(["1 correct, 1 misread, 1 missed, 1 false", "✓ 3 correct"])
    page.get_by_role("button", name="Zoom in").last.click()
    assert view_boxes(page) == [[80, 53.3, 320, 213.3]] * 2


def test_portal_pages_work_without_scripts(browser, results):
    with strict_page(browser, java_script_enabled=False) as page:
        open_worst(page, results["oov-end-to-end"])
        expect(page.locator(".mark:visible")).to_have_count(4)
        page.get_by_role("link", name="Next").click()
        expect(page.locator("#sample h2")).to_have_text("3")


@pytest.mark.parametrize("scheme", ["light", "dark"])
@pytest.mark.parametrize("result", [*TASKS, "versus", "offline"])
def test_pages_pass_axe_and_fit_a_phone(browser, results, offline, result, scheme):
    with strict_page(browser, color_scheme=scheme, viewport={"width": 375, "height": 700}) as page:
        page.goto((results | {"offline": offline["oov-end-to-end"]})[result])
        for onward in (".report-head a:last-child", ".sample-card a", None):
            page.wait_for_load_state()
            assert page.evaluate("document.documentElement.scrollWidth") <= 375, page.url
            findings = Axe().run(page)
            assert findings.violations_count == 0, f"{page.url}: {findings.generate_report()}"
            if onward:
                page.locator(onward).first.click()
