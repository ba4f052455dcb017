"""Retakes the README's pictures from a throwaway demo. Run it with `make screenshots`."""

import io
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image
from playwright.sync_api import Page

from tests.stack.browser import chromium, strict_page
from tests.stack.demo import Demo

HERE = Path(__file__).parent
WIDTH = 1280
MARGIN = 16


def save(page: Page, name: str, *, first: str, last: str, palette: Image.Quantize) -> None:
    """The strip of the page from one element down to another, in 256 colours to keep the file small."""
    page.evaluate("scrollTo(0, 0)")
    page.wait_for_function("() => [...document.images].every(image => image.complete)")
    top, bottom = (page.locator(selector).first.bounding_box() for selector in (first, last))
    assert top and bottom
    start = max(top["y"] - MARGIN, 0)
    strip = {"x": 0, "y": start, "width": WIDTH, "height": bottom["y"] + bottom["height"] + MARGIN - start}
    picture = Image.open(io.BytesIO(page.screenshot(clip=strip, full_page=True))).convert("RGB")
    picture.quantize(method=palette).save(HERE / name, optimize=True)


def retake(page: Page, url: str) -> None:
    page.goto(f"{url}/c/oov/end-to-end/leaderboard/")
    save(page, "leaderboard.png", first=".site-header", last=".plots", palette=Image.Quantize.MEDIANCUT)

    page.locator("tbody th > a").first.click()
    page.get_by_role("link", name="Per-sample results").click()
    page.locator(".sample-card > a").first.click()
    page.wait_for_load_state("networkidle")
    save(page, "viewer.png", first=".report-title", last=".viewer", palette=Image.Quantize.FASTOCTREE)


def main() -> None:
    screen = {"viewport": {"width": WIDTH, "height": 920}, "device_scale_factor": 1.5}
    with (
        TemporaryDirectory() as folder,
        Demo(folder) as demo,
        chromium() as browser,
        strict_page(browser, **screen) as page,
    ):
        retake(page, demo.url)


if __name__ == "__main__":
    main()
