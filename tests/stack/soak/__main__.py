"""The soak: uploads to a site on Postgres and Redis, with default settings, while its processes are killed."""

import itertools
import os
import statistics
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from tempfile import TemporaryDirectory

import click
import httpx
from pytest import approx

from evaluation.metrics import flattened
from tests.stack.services import Postgres, Redis, wait_until
from tests.stack.site import Site
from tests.stack.soak import entries
from tests.stack.soak.killing import SERVICES, kill_until

TASKS = "/api/v1/competitions/signs/tasks"
UPLOADERS = 4
UPLOAD_PAUSE_SECONDS = 0.5
RETRY_SECONDS = 300
PROGRAM_SPEED = "seconds_per_1000_images"


@click.command()
@click.option("--uploads", default=1000, show_default=True)
@click.option("--teams", default=50, show_default=True)
def soak(uploads, teams):
    """Exits with 1 unless nothing was lost, stuck, counted twice or scored wrongly."""
    files = [entries.upload_file(number) for number in range(uploads)]
    with (
        # At the lowest priority, so that it takes only the time that the site leaves.
        ProcessPoolExecutor(1, initializer=os.nice, initargs=(19,)) as offline,
        TemporaryDirectory() as folder,
        Postgres() as postgres,
        Redis() as redis,
        Site(folder, DATABASE_URL=postgres.new_database(), REDIS_URL=redis.url) as site,
    ):
        reports = offline.map(entries.offline_report, range(uploads))
        tokens = ask(site, f"open_competition({teams})")
        site.start(*SERVICES)
        began = time.monotonic()
        accepted, kills = upload_under_fire(site, postgres, redis, tokens, files)
        uploaded = time.monotonic()
        books = ask(site, "close_books()")
        drained = time.monotonic()
        board = [row for slug in entries.TASKS for row in read_board(site, slug)]
    faults = count_faults(accepted, books, board, list(reports))
    tasks = [entries.TASKS[entries.task_of(number)] for number in range(uploads)]
    protocols, programs = {task.fields["protocol"] for task in tasks}, [task for task in tasks if task.declared.program]
    click.echo(f"{len(accepted):,} uploads accepted from {teams} teams in {uploaded - began:.0f} s")
    click.echo(f"{len(protocols)} protocols, {len(programs)} programs, {len(set(files)):,} different files")
    click.echo(f"{len(books['submissions']) - len(accepted)} more were stored, but their reply was cut off")
    click.echo(f"{kills.total()} kills: " + ", ".join(f"{victim} {count}" for victim, count in sorted(kills.items())))
    if waits := books["waits"]:
        click.echo(f"From upload to score: median {statistics.median(waits):.2f} s, longest {max(waits):.1f} s")
    click.echo(f"The queue was empty {drained - uploaded:.0f} s after the last upload")
    for row in books["unscored"]:
        click.echo(f"Not scored: {row}")
    for name, count in faults.items():
        click.echo(f"{name}: {count}")
    sys.exit(1 if any(faults.values()) else 0)


def ask(site, expression):
    return site.python(f"from tests.stack.soak.inside import *; answer = {expression}")


def upload_under_fire(site, postgres, redis, tokens, files):
    """The accepted submissions' ids, and the kills."""
    done, accepted = threading.Event(), []
    with ThreadPoolExecutor(1) as killer, ThreadPoolExecutor(UPLOADERS) as uploaders, httpx.Client(timeout=60) as web:
        kills = killer.submit(kill_until, done, accepted, site, postgres, redis)
        try:
            sent = uploaders.map(partial(upload, web, site), itertools.count(), itertools.cycle(tokens), files)
            with click.progressbar(sent, len(files), "Uploading", file=sys.stderr) as progress:
                for submission in progress:
                    accepted.append(submission)
        finally:
            done.set()
    return accepted, kills.result()


def upload(web, site, number, token, file):
    """Tries until it is accepted. Each try names a method of its own, by which the books tell them apart."""
    tries = itertools.count()
    request = {"headers": {"Authorization": f"Bearer {token}"}, "files": {"files": file}}
    url = f"{site.url}{TASKS}/{entries.task_of(number)}/submissions"

    def send():
        time.sleep(UPLOAD_PAUSE_SECONDS)
        reply = web.post(url, data={"method": f"{number} try {next(tries)}"}, **request)
        return reply.raise_for_status().json()["id"]

    return wait_until(send, seconds=RETRY_SECONDS, ignoring=httpx.HTTPError, what=f"upload {number}")


def read_board(site, slug):
    rows, url = [], f"{site.url}{TASKS}/{slug}/leaderboard"
    while page := httpx.get(f"{url}?limit=1000&offset={len(rows)}", timeout=60).json()["items"]:
        rows += page
    return rows


def count_faults(accepted, books, board, reports):
    """Uploads whose reply was cut off are held to the same promise."""
    submissions = {row["id"]: row for row in books["submissions"]}
    pending = {pk for pk, row in submissions.items() if row["status"] in ("queued", "scoring")}
    scored = [row for row in books["evaluations"] if row["status"] == "scored"]
    listed = [row["submission"] for row in board]
    numbers = {pk: int(row["method__name"].split()[0]) for pk, row in submissions.items()}
    twice = [
        repeats(accepted),
        repeats(row["method__name"] for row in submissions.values()),
        repeats(row["submission"] for row in books["evaluations"]),
        repeats(listed),
        sum(row["rows"] > books["rankings"][entries.task_of(numbers[row["submission"]])] for row in scored),
        max(books["recordings"] - len(scored), 0),
        max(books["quota_spent"] - len(submissions), 0),
    ]
    return {
        "Lost": len({*accepted, *submissions} - pending - set(listed)),
        "Stuck": max(len(pending), books["jobs"]),
        "Counted twice": sum(twice),
        "Unequal to rubric score": sum(
            not equals_offline(row["metrics"]["public"], reports[numbers[row["submission"]]]) for row in scored
        ),
    }


def repeats(values):
    return sum(count - 1 for count in Counter(values).values())


def equals_offline(metrics, report):
    offline = report["metrics"] | flattened(report["breakdowns"])
    # A program meets its images in a new order on each run, which changes the last digits of its sums.
    tolerance = 1e-9 if PROGRAM_SPEED in metrics else 0
    keys = {*report["metrics"], *metrics} - {PROGRAM_SPEED}
    return {key: metrics.get(key) for key in keys} == approx({key: offline[key] for key in keys}, rel=tolerance, abs=0)


if __name__ == "__main__":
    soak()
