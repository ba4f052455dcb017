"""A long leaderboard: its page, its API, its exports, recording one more result, and starting a rescoring."""

import re
from collections.abc import Callable
from functools import partial

from benchmarks.measuring import Figure, process, timed
from benchmarks.report import Report, Target, beside, under
from benchmarks.stage import SERVICES, Stage, board_page, in_each_mode, task_api
from benchmarks.workloads import DEMO, END_TO_END

ENTRIES = 10_000
PAGE, API = board_page("long"), f"{task_api('long')}/leaderboard"
# Each with its reader, and the most seconds that it may take when nothing is cached.
REQUESTS = {
    "Page of 100 rows": (PAGE, "stranger", 0.05),
    "API, 100 rows": (API, "stranger", 0.05),
    "Page, signed in": (PAGE, "participant", 0.05),
    "Last page": (f"{PAGE}?page={ENTRIES // 100}", "stranger", 0.2),
    "Private split, for an organizer": (f"{PAGE}?subset=private", "organizer", 0.2),
    "Search": (f"{PAGE}?search=method+7", "stranger", 0.2),
    "Sorted by another column": (f"{PAGE}?sort=iv_recall", "stranger", 0.2),
    "Plot of the best score over time": (f"{PAGE}plots/history.svg", "stranger", 0.2),
    **{
        f"Export of all rows, {suffix}": (f"{PAGE}export.{suffix}", "stranger", 0.5)
        for suffix in ("csv", "json", "tex")
    },
}
WRK = ("wrk", "--threads=1", "--connections=8", "--duration=4s", "--timeout=30s")
LEAST_RATE = 500
RECORDINGS = 9
# The most seconds for any uncached view on Postgres, and for a division in either mode, by the board's entries.
VIEW_TARGETS = {ENTRIES: 0.04, 10 * ENTRIES: 0.15}
RESCORING = "/admin/catalog/phase/2/rescoring/"


def run(report: Report, seed: int) -> None:
    in_each_mode(report, f"A leaderboard of {ENTRIES:,} entries", lambda stage: _cases(report, stage, seed))


def _cases(report: Report, stage: Stage, seed: int) -> None:
    workload = END_TO_END.at(DEMO, seed)
    stage.add_tasks({"long": workload}, private_share=0.5)
    stage.call("furnishing.add_entries", "long", ENTRIES, seed)
    stage.site.start("web")
    for _ in range(RECORDINGS):
        stage.upload("long", workload.files()[1])
    with report.guarding("Recording one result") as name:
        seconds = stage.call("probes.time_recording", RECORDINGS)
        figure = Figure(seconds["recording"])
        report.row(name, figure, under(figure, 0.05), baseline=beside(figure, "its whole job", Figure(seconds["job"])))
    outdate = _outdating(stage)
    for title, (path, role, most) in REQUESTS.items():
        with report.guarding(f"{title}, uncached") as name:
            figure = stage.measured(partial(_uncached, stage, outdate, path, role))
            again = stage.measured(partial(stage.timed_get, path, role))
            report.row(name, figure, under(figure, most), baseline=beside(figure, "asked again", again))
    for title, path in {"page": PAGE, "API": API}.items():
        with report.guarding(f"`wrk -c8` on the {title}, mean latency") as name:
            _under_load(report, stage, name, path)
    stage.call("furnishing.add_overall_ranking")
    for entries, most in VIEW_TARGETS.items():
        if entries > ENTRIES:
            stage.call("furnishing.add_entries", "long", entries - ENTRIES, seed)
        stage.call("furnishing.add_divisions", "long")
        for title, (path, role) in _views(entries).items():
            with report.guarding(f"{entries:,} entries with a fact sheet, uncached: {title}") as name:
                figure = stage.measured(partial(_uncached, stage, outdate, path, role))
                has_target = stage.mode == SERVICES or "division=" in path
                report.row(name, figure, *[under(figure, most)] if has_target else [])
    with report.guarding(f"Starting a rescoring of {entries:,} entries, until its page is shown") as name:
        figure = _start_rescoring(stage)
        report.row(name, figure, under(figure, 1))


def _views(entries: int) -> dict[str, tuple[str, str]]:
    """Each with its reader."""
    return {
        "first page": (PAGE, "stranger"),
        "first page, signed in": (PAGE, "participant"),
        "first page, API": (API, "stranger"),
        "last page": (f"{PAGE}?page={entries // 100}", "stranger"),
        "search": (f"{PAGE}?search=method+7", "stranger"),
        "sorted by another column": (f"{PAGE}?sort=iv_recall", "stranger"),
        "sorted by name": (f"{PAGE}?sort=method", "stranger"),
        "private split, for an organizer": (f"{PAGE}?subset=private", "organizer"),
        "a division with a third of them": (f"{PAGE}?division=size:Small", "stranger"),
        "that division, API": (f"{API}?division=size:Small", "stranger"),
        "an overall ranking": ("/c/signs/overall/all/ranking/", "stranger"),
    }


def _start_rescoring(stage: Stage) -> Figure:
    token = stage.get(RESCORING, "organizer").cookies["csrftoken"]
    headers = {"Cookie": f"{stage.headers['organizer']['Cookie']}; csrftoken={token}", "X-CSRFToken": token}

    def start() -> None:
        reply = stage.client.post(RESCORING, data={"decision": "start"}, headers=headers)
        if reply.headers.get("Location") != RESCORING:
            raise RuntimeError(f"No rescoring began: {reply.text}")
        stage.get(RESCORING, "organizer")

    return timed(start)


def _outdating(stage: Stage) -> Callable[[], object]:
    """Saving a method outdates the competition's cached boards in every process, as a new result does."""
    methods = "/api/v1/competitions/signs/methods"
    route = f"{methods}/{stage.get(methods, 'participant').json()[0]['id']}"
    headers = stage.headers["participant"]
    return lambda: stage.client.patch(route, json={"authors": "Participant"}, headers=headers).raise_for_status()


def _uncached(stage: Stage, outdate: Callable[[], object], path: str, role: str) -> Figure:
    outdate()
    return stage.timed_get(path, role)


def _under_load(report: Report, stage: Stage, name: str, path: str) -> None:
    with stage.watching_memory(pause=1) as peak:
        printed = process(*WRK, stage.site.url + path).output
    if "Non-2xx" in printed or "Socket errors" in printed:
        raise RuntimeError(printed)
    rate = float(re.findall(r"Requests/sec:\s*([\d.]+)", printed)[0])
    latency, unit = re.findall(r"Latency\s+([\d.]+)(us|ms|s)", printed)[0]
    figure = Figure(float(latency) * {"us": 1e-6, "ms": 1e-3, "s": 1}[unit], peak.megabytes)
    report.row(f"{name} at {rate:,.0f} requests/s", figure, Target(f"{LEAST_RATE} requests/s", rate >= LEAST_RATE))
