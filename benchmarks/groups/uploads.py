"""From an upload to its leaderboard row, through the API, `rubric submit` and a browser."""

import time
from contextlib import suppress
from functools import partial

from playwright.sync_api import Error, Page

from benchmarks.measuring import Figure, median_of, process, timed
from benchmarks.report import Report, beside, under
from benchmarks.stage import EMBEDDED, METHOD_NAMES, Stage, in_each_mode, poll
from benchmarks.workloads import BOXES, CRISP, CROPPED_WORDS, CVSI, DEMO, END_TO_END, FULL, MASKS, TENFOLD, generate
from tests.stack.browser import chromium
from tests.stack.site import RUBRIC

TASKS = {
    "demo": (END_TO_END, DEMO),
    "full": (END_TO_END, FULL),
    "cropped": (CROPPED_WORDS, FULL),
}
# The modes differ in nothing that depends on the protocol, so these run in one.
EMBEDDED_TASKS = TASKS | {
    "crisp": (CRISP, FULL),
    "cvsi": (CVSI, FULL),
    "boxes": (BOXES, FULL),
    "masks": (MASKS, FULL),
    "tenfold": (CROPPED_WORDS, TENFOLD),
}
SECONDS_TO_ROW = {DEMO: 0.5, FULL: 3}
SHOWS_SCORE = "location.pathname.startsWith('/submissions/') && document.querySelector('.tiles dd') !== null"
RESULT_PAGES = {
    "Result page": "",
    "Gallery": "samples/",
    "Gallery, page 50": "samples/?page=50",
    "One image": "samples/7/",
}


def run(report: Report, seed: int) -> None:
    generate(workload.at(scale, seed) for workload, scale in EMBEDDED_TASKS.values())
    in_each_mode(report, "From upload to leaderboard", lambda stage: Uploads(report, stage, seed).run())


class Uploads:
    def __init__(self, report: Report, stage: Stage, seed: int) -> None:
        self.report, self.stage = report, stage
        tasks = EMBEDDED_TASKS if stage.mode == EMBEDDED else TASKS
        self.workloads = {task: workload.at(scale, seed) for task, (workload, scale) in tasks.items()}
        self.submissions = {task: workload.files()[1] for task, workload in self.workloads.items()}

    def run(self) -> None:
        self.stage.add_tasks(self.workloads)
        self.stage.site.start()
        for task, workload in self.workloads.items():
            with self.report.guarding(f"API, from the last byte to the row: {workload}") as name:
                figure = self.stage.measured(partial(self._by_api, task), runs=1 if workload.scale > FULL else None)
                seconds = SECONDS_TO_ROW.get(workload.scale)
                self.report.row(name, figure, *([under(figure, seconds)] if seconds else []))
        for task in ("demo", "full"):
            with self.report.guarding(f"`rubric submit`, whole process: {self.workloads[task]}") as name:
                self.report.row(name, median_of(partial(self._by_command, task)))
            name = f"Chromium, from the click to the score: {self.workloads[task]}"
            with self.report.guarding(name), chromium() as browser:
                self.report.row(name, self.stage.measured(partial(self._by_browser, browser.new_page(), task)))
        self._result_pages()

    def _by_api(self, task: str) -> Figure:
        upload = self.stage.upload(task, self.submissions[task])
        self.stage.await_row(task, upload.method)
        figure = Figure(time.perf_counter() - upload.sent_at)
        self._await_analysis(task, upload.method)
        return figure

    def _by_command(self, task: str) -> Figure:
        method, token = next(METHOD_NAMES), self.stage.headers["participant"]["Authorization"].split()[1]
        command = [RUBRIC, "submit", "signs", task, self.submissions[task], f"--method={method}"]
        figure = process(*command, environment=self.stage.site.environment | {"RUBRIC_TOKEN": token})
        self._await_analysis(task, method)
        return figure

    def _by_browser(self, page: Page, task: str) -> Figure:
        url, method = self.stage.site.url, next(METHOD_NAMES)
        cookie, _, session = self.stage.headers["participant"]["Cookie"].partition("=")
        page.context.add_cookies([{"name": cookie, "value": session, "url": url}])
        page.goto(f"{url}/c/signs/{task}/submit/")
        page.get_by_label("Result files").set_input_files(self.submissions[task])
        page.get_by_label("Method name").fill(method)

        def submit() -> None:
            page.get_by_role("button", name="Submit").click()
            # Playwright's own waiting looks only twice a second after a while.
            poll(lambda: _shows_score(page))

        figure = timed(submit)
        self._await_analysis(task, method)
        return figure

    def _result_pages(self) -> None:
        upload = self.stage.upload("full", self.submissions["full"])
        self.stage.await_row("full", upload.method)
        figure = timed(lambda: self._await_analysis("full", upload.method))
        self.report.row("From the row to its interval, 10,000 images", figure, under(figure, 5))
        for title, ending in RESULT_PAGES.items():
            with self.report.guarding(f"{title}, 10,000 images") as name:
                path = f"/submissions/{upload.submission}/result/{ending}"
                first = self.stage.timed_get(path)
                figure = self.stage.measured(partial(self.stage.timed_get, path))
                self.report.row(name, figure, under(figure, 0.2), baseline=beside(figure, "first visit", first))

    def _await_analysis(self, task: str, method: str) -> None:
        self.stage.await_row(task, method, with_field="interval")


def _shows_score(page: Page) -> bool:
    # The page may be reloading itself.
    with suppress(Error):
        return bool(page.evaluate(SHOWS_SCORE))
    return False
