"""Processes that die or freeze."""

import os
import signal
import socket
import sqlite3
import time
from contextlib import closing, contextmanager

import httpx
import psutil
import psycopg2
import pytest

from tests.stack.faults.stage import SERVICES, TASK, has_ended
from tests.stack.services import wait_until

pytestmark = pytest.mark.stack


def test_worker_killed_in_mid_score(stage):
    with stage.stream():
        gate = stage.held()
        stage.site.kill("worker")
        gate.open()
        stage.wait_for_uploads()
        stage.site.start("worker")
    assert len(gate.scorers()) == 2


def test_killed_pool_processes_are_replaced_and_take_their_scorer_along(stage):
    with stage.stream():
        gate = stage.held()
        [scorer] = gate.scorers()
        for process in psutil.Process(stage.site.processes["worker"].pid).children():
            process.kill()
        wait_until(lambda: has_ended(scorer), what="the scorer to end")
        gate.open()


def test_web_server_killed_in_mid_upload(stage):
    head = (
        f"POST /api/v1{TASK}/submissions HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9000000\r\n"
        f"Authorization: {stage.headers['Authorization']}\r\nContent-Type: multipart/form-data; boundary=edge\r\n\r\n"
        '--edge\r\nContent-Disposition: form-data; name="method"\r\n\r\nCut short\r\n'
        '--edge\r\nContent-Disposition: form-data; name="files"; filename="results.json"\r\n\r\n'
    )
    drafts = stage.site.folder / "data" / "uploading"
    with stage.stream(), socket.create_connection(("127.0.0.1", stage.site.port)) as upload:
        upload.sendall(head.encode() + b" " * 4_000_000)
        wait_until(lambda: any(path.stat().st_size for path in drafts.iterdir()), what="half an upload on disk")
        stage.site.kill("web")
        stage.site.start("web")
    methods = stage.api.get("/competitions/signs/methods").json()
    assert "Cut short" not in [method["name"] for method in methods]


def kill_everything(stage):
    for name in SERVICES:
        stage.site.kill(name)
    if stage.postgres:
        stage.redis.stop()
        stage.postgres.stop("immediate")
        stage.postgres.start()
        stage.redis.start()


def test_everything_killed_in_embedded_mode(shared_embedded):
    stage = shared_embedded
    stage.start_missing()
    with stage.stream():
        gate = stage.held()
        kill_everything(stage)
        gate.open()
        stage.start_missing()


def test_everything_killed_recovers_within_a_minute_with_default_settings(staging):
    with staging("production", RUBRIC_LEASE_SECONDS=None) as stage:
        stage.start_missing()
        with stage.stream():
            gate = stage.held()
            killed_at = time.monotonic()
            kill_everything(stage)
            gate.open()
            stage.start_missing()
            stage.scored(gate.submission)
            recovery = time.monotonic() - killed_at
    print(f"Recovered in {recovery:.1f} s")
    assert recovery < 60


@contextmanager
def no_write_under_way(stage):
    """SQLite has no server that could take its one lock back from a frozen process."""
    if stage.postgres:
        yield
        return
    with closing(sqlite3.connect(stage.site.folder / "data/database/rubric.sqlite3", timeout=60)) as database:
        database.execute("BEGIN IMMEDIATE")
        yield


def test_stalled_worker_wakes_after_its_lease_has_passed_to_another(stage):
    with stage.stream():
        gate = stage.held()
        [stalled_scorer] = gate.scorers()
        with no_write_under_way(stage):
            stage.site.signal("worker", signal.SIGSTOP)
        try:
            stage.site.start("worker 2")
            gate.open()
            stage.scored(gate.submission)
        finally:
            stage.site.signal("worker", signal.SIGCONT)
            stage.site.kill("worker 2")
        wait_until(lambda: not psutil.pid_exists(stalled_scorer), what="the stalled worker to collect its result")
    assert len(gate.scorers()) == 2


def test_worker_that_stalls_while_it_holds_the_competitions_lock_loses_it(production):
    gate = production.held()
    worker = psutil.Process(gate.scorers()[0]).ppid()
    url = production.site.environment["DATABASE_URL"]
    with closing(psycopg2.connect(url)) as holder, closing(psycopg2.connect(url)) as watcher:
        watcher.autocommit = True
        # Recording takes the competition's row and then writes the evaluation's, where it now has to wait.
        holder.cursor().execute(
            "SELECT 1 FROM submissions_evaluation WHERE submission_id = %s FOR UPDATE", [gate.submission]
        )
        gate.open()
        wait_until(lambda: is_blocked_on(watcher, "submissions_evaluation"), what="the worker to wait")
        os.kill(worker, signal.SIGSTOP)
    try:
        with production.stream():
            production.scored(gate.submission)
    finally:
        os.kill(worker, signal.SIGCONT)
    production.scored(production.upload())
    production.audit()


def is_blocked_on(database, table):
    cursor = database.cursor()
    cursor.execute("SELECT 1 FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND query LIKE %s", [f"%{table}%"])
    return cursor.fetchone()


def test_health_check_notices_a_stalled_queue_and_keeps_the_site_up(production):
    def health(query=""):
        reply = httpx.get(f"{production.site.url}/healthz{query}", timeout=60)
        return reply.status_code, reply.json()

    production.site.kill("worker")
    first, second = production.upload(), production.upload()
    assert [production.read(pk)["place_in_queue"] for pk in (first, second)] == [1, 2]
    wait_until(lambda: health() == (200, {"status": "stalled", "queues": ["scoring"]}), what="the stall")
    assert health("?strict")[0] == 503
    # The scheduler has swept several times by now, and added nothing to the uploads' own two messages.
    assert production.redis.client.llen("scoring") <= 2
    production.site.start("worker")
    production.scored(second)
    assert health("?strict") == (200, {"status": "ok"})
