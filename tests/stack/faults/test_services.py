"""Redis and Postgres going away, and messages that repeat."""

import signal
import socket

import httpx
import psutil
import pytest

from portal.cli.processes import CORES
from tests.stack.services import wait_until

pytestmark = pytest.mark.stack


def test_uploads_are_accepted_while_redis_is_down_and_scored_when_it_is_back(production):
    with production.stream():
        gate = production.held()
        production.redis.stop()
        try:
            waiting = production.upload()
            gate.open()
            production.scored(gate.submission)
            production.wait_for_uploads()
        finally:
            production.redis.start()
        production.scored(waiting)
    assert len(gate.scorers()) == 1


def test_worker_reconnects_when_none_of_its_processes_could_acknowledge(production):
    gates = [production.held() for _ in range(min(CORES, 4) + 1)]
    worker = psutil.Process(production.site.processes["worker"].pid)
    production.redis.stop()
    try:
        # In Redis's place, a server that hangs up on everyone. The worker's main process sends the acknowledgements.
        with socket.create_server(("127.0.0.1", production.redis.port)) as broken:
            broken.settimeout(60)
            for gate in gates:
                gate.open()
            tries = 0
            while tries < len(gates):
                caller, address = broken.accept()
                with caller:
                    tries += address in [connection.laddr for connection in worker.net_connections()]
        for gate in gates:
            production.scored(gate.submission)
    finally:
        production.redis.start()
    production.scored(production.upload())


def test_uploads_are_accepted_while_redis_hangs(production):
    with production.stream():
        production.redis.process.send_signal(signal.SIGSTOP)
        try:
            production.upload()
            production.wait_for_uploads()
        finally:
            production.redis.process.send_signal(signal.SIGCONT)


def test_redis_flushed_of_the_messages_for_waiting_jobs(production):
    production.site.kill("worker")
    waiting = production.upload()
    wait_until(lambda: production.redis.client.llen("scoring"), what="a message")
    production.site.kill("scheduler")
    production.redis.client.flushall()
    production.start_missing()
    production.scored(waiting)
    with production.stream():
        gate = production.held()
        production.redis.client.flushall()
        gate.open()


def test_postgres_restarted_as_a_score_is_ready(production):
    with production.stream():
        gate = production.held()
        production.postgres.stop()
        try:
            assert httpx.get(f"{production.site.url}/healthz", timeout=60).status_code == 503
            gate.open()
            wait_until(lambda: "The database is away" in production.site.log(), what="a process to notice")
        finally:
            production.postgres.start()
    assert [process.poll() for process in production.site.processes.values()] == [None] * 3


def test_message_delivered_twice(stage):
    stage.site.kill("worker")
    gate = stage.gated()
    if stage.redis:
        message = wait_until(lambda: stage.redis.client.lindex("scoring", 0), what="a message")
        stage.redis.client.lpush("scoring", message, message)
    else:
        message = wait_until(lambda: next(stage.site.folder.glob("data/broker/*.msg"), None), what="a message")
        message.with_name(f"again-{message.name}").write_bytes(message.read_bytes())
    with stage.stream():
        stage.site.start("worker")
        gate.wait_for_scorers(1)
        stage.scored(stage.upload())
        gate.open()
    assert len(gate.scorers()) == 1


def test_job_that_outlasts_the_visibility_timeout_runs_once(production):
    redis = production.redis.client
    gate = production.held()
    # Kombu goes by these times, and a worker that starts sends again all that are over an hour old.
    tags = wait_until(lambda: redis.zrange("unacked_index", 0, -1), what="the unacknowledged message")
    redis.zadd("unacked_index", dict.fromkeys(tags, 1), xx=True)
    redis.delete("unacked_mutex")
    with production.stream():
        production.site.start("worker 2")
        wait_until(lambda: not redis.zcount("unacked_index", 0, 1), what="the message to be sent again")
        production.scored(production.upload())
        gate.open()
        production.scored(gate.submission)
        production.site.kill("worker 2")
    assert len(gate.scorers()) == 1
