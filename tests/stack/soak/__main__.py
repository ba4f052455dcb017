"""The soak: uploads to a site on Postgres and Redis, with default settings, while its processes are killed."""

import itertools
import json
import statistics
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import httpx
from click.testing import CliRunner

from portal.cli import main as rubric
from tests.stack.services import Postgres, Redis, wait_until
from tests.stack.site import Site
from tests.stack.soak import entries
from tests.stack.soak.killing import SERVICES, kill_until

TASK = "/api/v1/competitions/signs/tasks/words"
UPLOADERS = 4
UPLOAD_PAUSE_SECONDS = 0.5
RETRY_SECONDS = 300
RANKINGS = 2


@click.command()
@click.option("--uploads", default=1000, show_default=True)
@click.option("--teams", default=50, show_default=True)
def soak(uploads, teams):
    """Exits with 1 unless nothing was lost, stuck, counted twice or scored wrongly."""
    with (
        TemporaryDirectory() as folder,
        Postgres() as postgres,
        Redis() as redis,
        Site(folder, DATABASE_URL=postgres.new_database(), REDIS_URL=redis.url) as site,
    ):
        tokens = ask(site, f"open_competition({teams})")
        site.start(*SERVICES)
        began = time.monotonic()
        accepted, kills = upload_under_fire(site, postgres, redis, tokens, uploads)
        uploaded = time.monotonic()
        books = ask(site, "close_books()")
        drained = time.monotonic()
        faults = count_faults(accepted, books, read_board(site), Path(folder))
    click.echo(f"{len(accepted):,} uploads accepted from {teams} teams in {uploaded - began:.0f} s")
    click.echo(f"{len(books['submissions']) - len(accepted)} more were stored, but their reply was cut off")
    click.echo(f"{kills.total()} kills: " + ", ".join(f"{victim} {count}" for victim, count in sorted(kills.items())))
    if waits := books["waits"]:
        click.echo(f"From upload to score: median {statistics.median(waits):.2f} s, longest {max(waits):.1f} s")
    click.echo(f"The queue was empty {drained - uploaded:.0f} s after the last upload")
    for name, count in faults.items():
        click.echo(f"{name}: {count}")
    sys.exit(1 if any(faults.values()) else 0)


def ask(site, expression):
    return site.python(f"from tests.stack.soak.inside import *; answer = {expression}")


def upload_under_fire(site, postgres, redis, tokens, uploads):
    """The accepted submissions' ids, and the kills."""
    done, accepted = threading.Event(), []
    with ThreadPoolExecutor(1) as killer, ThreadPoolExecutor(UPLOADERS) as uploaders, httpx.Client(timeout=60) as web:
        kills = killer.submit(kill_until, done, accepted, site, postgres, redis)
        try:
            sent = uploaders.map(lambda number: upload(web, site, tokens[number % len(tokens)], number), range(uploads))
            with click.progressbar(sent, uploads, "Uploading", file=sys.stderr) as progress:
                for submission in progress:
                    accepted.append(submission)
        finally:
            done.set()
    return accepted, kills.result()


def upload(web, site, token, number):
    """Tries until it is accepted. Each try names a method of its own, by which the books tell them apart."""
    tries = itertools.count()
    request = {"headers": {"Authorization": f"Bearer {token}"}, "files": {"files": ("r.json", entries.results(number))}}

    def send():
        time.sleep(UPLOAD_PAUSE_SECONDS)
        reply = web.post(f"{site.url}{TASK}/submissions", data={"method": f"{number} try {next(tries)}"}, **request)
        return reply.raise_for_status().json()["id"]

    return wait_until(send, seconds=RETRY_SECONDS, ignoring=httpx.HTTPError, what=f"upload {number}")


def read_board(site):
    rows = []
    while page := httpx.get(f"{site.url}{TASK}/leaderboard?limit=1000&offset={len(rows)}", timeout=60).json()["items"]:
        rows += page
    return rows


def count_faults(accepted, books, board, folder):
    """Uploads whose reply was cut off are held to the same promise."""
    submissions = {row["id"]: row for row in books["submissions"]}
    pending = {pk for pk, row in submissions.items() if row["status"] in ("queued", "scoring")}
    scored = [row for row in books["evaluations"] if row["status"] == "scored"]
    listed = [row["submission"] for row in board]
    (folder / "truth.json").write_bytes(entries.truth())
    twice = [
        repeats(accepted),
        repeats(row["method__name"] for row in submissions.values()),
        repeats(row["submission"] for row in books["evaluations"]),
        repeats(listed),
        sum(row["rows"] > RANKINGS for row in scored),
        max(books["recordings"] - len(scored), 0),
        max(books["quota_spent"] - len(submissions), 0),
    ]
    numbers = {pk: int(row["method__name"].split()[0]) for pk, row in submissions.items()}
    return {
        "Lost": len({*accepted, *submissions} - pending - set(listed)),
        "Stuck": max(len(pending), books["jobs"]),
        "Counted twice": sum(twice),
        "Unequal to rubric score": sum(
            row["metrics"]["public"] != offline_metrics(numbers[row["submission"]], folder) for row in scored
        ),
    }


def repeats(values):
    return sum(count - 1 for count in Counter(values).values())


def offline_metrics(number, folder):
    (folder / "results.json").write_bytes(entries.results(number))
    files = ["--truth", str(folder / "truth.json"), str(folder / "results.json")]
    printed = CliRunner().invoke(rubric, ["score", entries.PROTOCOL, *files, "--json"], catch_exceptions=False)
    return json.loads(printed.stdout)["metrics"]


if __name__ == "__main__":
    soak()
