"""The system's Chromium, driven by Playwright."""

import shutil
from contextlib import contextmanager

from axe_playwright_python.base import AXE_SCRIPT
from playwright.sync_api import expect, sync_playwright

PATIENCE_MS = 60_000
PHONE, DESKTOP = 375, 1280
RUN_AXE = """async () => {
    const {violations} = await axe.run({resultTypes: ["violations"]});
    return violations.map((violation) => `${violation.id} at ${violation.nodes[0].html}`);
}"""

expect.set_options(timeout=PATIENCE_MS)


@contextmanager
def chromium():
    path = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    assert path, "Install Chromium to run the browser tests."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-background-networking"])


@contextmanager
def strict_page(browser, **options):
    """A page in a session of its own. A script error, or a breach of the content security policy, fails the test."""
    faults = []
    with browser.new_context(**options) as context:
        context.set_default_timeout(PATIENCE_MS)
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        yield page
    assert faults == []


def page_faults(page):
    """Whatever axe finds, or spills sideways, in dark on a phone and in light on a desktop."""
    faults = []
    page.evaluate(AXE_SCRIPT)
    for scheme, width in [("dark", PHONE), ("light", DESKTOP)]:
        page.emulate_media(color_scheme=scheme)
        page.set_viewport_size({"width": width, "height": 720})
        where = f"{page.url}, {scheme} at {width} px"
        if page.evaluate("document.documentElement.scrollWidth") > width:
            faults.append(f"{where}: overflows")
        faults += [f"{where}: {violation}" for violation in page.evaluate(RUN_AXE)]
    return faults


def sign_in(page, url, username, password=None):
    page.goto(f"{url}/accounts/login/")
    page.fill("[name=login]", username)
    page.fill("[name=password]", password or f"{username}-password")
    with page.expect_navigation():
        page.press("[name=password]", "Enter")
