"""The other pages and the admin's lists, on a site with few submissions and then with many."""

from functools import partial

from benchmarks.groups.boards import ENTRIES, RESCORING
from benchmarks.report import Report, Target, beside, under
from benchmarks.stage import Stage, in_each_mode, task_api
from benchmarks.workloads import DEMO, END_TO_END

FEW = 10
# The site's first two submissions are the participant's, and its second task and phase are those that get filled.
PATHS = {
    "stranger": ["/", "/c/signs/", "/c/signs/long/", "/c/signs/downloads/", "/api/v1/competitions/signs"],
    "participant": [
        "/c/signs/long/",
        "/c/signs/long/submit/",
        "/c/signs/team/",
        "/submissions/1/",
        "/submissions/1/result/",
        "/submissions/1/versus/2/",
        f"{task_api('long')}/submissions",
        "/api/v1/submissions/1",
    ],
    "organizer": [
        "/admin/",
        "/admin/accounts/user/",
        "/admin/catalog/auditentry/",
        "/admin/catalog/competition/1/control/",
        "/admin/catalog/competition/1/mail/",
        "/admin/catalog/task/",
        "/admin/catalog/phase/",
        "/admin/catalog/phase/2/change/",
        "/admin/catalog/phase/2/truth/",
        "/admin/participants/team/",
        "/admin/participants/team/1/change/",
        "/admin/submissions/submission/",
        "/admin/submissions/submission/?q=method",
        "/admin/submissions/submission/1/change/",
    ],
}
VISITS = [(path, role) for role, paths in PATHS.items() for path in paths]
MOST_SECONDS = 0.2


def run(report: Report, seed: int) -> None:
    in_each_mode(report, f"Pages with {ENTRIES:,} submissions", lambda stage: _cases(report, stage, seed))


def _cases(report: Report, stage: Stage, seed: int) -> None:
    workload = END_TO_END.at(DEMO, seed)
    stage.add_tasks({"long": workload}, private_share=0.5)
    stage.site.start("web", "worker")
    for _ in range(2):
        stage.await_row("long", stage.upload("long", workload.files()[1]).method, with_field="interval")
    requests = [(path, stage.headers[role]) for path, role in VISITS]
    stage.call("furnishing.add_entries", "long", FEW - 2, seed)
    few_queries, few_times = stage.call("probes.count_queries", requests), {}
    for visit in VISITS:
        with report.guarding(f"`{visit[0]}` with {FEW} submissions"):
            few_times[visit] = stage.measured(partial(stage.timed_get, *visit), runs=3)
    stage.call("furnishing.add_entries", "long", ENTRIES - FEW, seed)
    many_queries = stage.call("probes.count_queries", requests)
    for (path, role), few, many in zip(VISITS, few_queries, many_queries, strict=True):
        with report.guarding(f"`{path}`, {role}") as name:
            figure = stage.measured(partial(stage.timed_get, path, role), runs=5)
            targets = under(figure, MOST_SECONDS), Target("no more queries", many <= few)
            baseline = f"{beside(figure, f'with {FEW}', few_times[path, role])}, {few} queries"
            report.row(f"{name}, {many} queries", figure, *targets, baseline=baseline)
    stage.call("furnishing.finish_rescoring", "long", seed)
    figure = stage.measured(partial(stage.timed_get, RESCORING, "organizer"))
    report.row(f"`{RESCORING}`, organizer, with every rank changed", figure, under(figure, MOST_SECONDS))
