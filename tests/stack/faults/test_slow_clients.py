"""More slow clients than one web process has threads."""

import resource
import socket
from contextlib import ExitStack, suppress

import httpx
import pytest

from tests.competitions.cast import result_file
from tests.stack.faults.stage import TASK

pytestmark = pytest.mark.stack
CROWD = 1100
# Admitting an upload takes real work, so there are fewer of those: four times the database connections.
UPLOADERS = 64
UPLOAD = f"POST /api/v1{TASK}/submissions HTTP/1.1\r\nHost: localhost\r\n"
MULTIPART = "Content-Type: multipart/form-data; boundary=edge\r\n"
OPENINGS = {
    "silent": "",
    "headers": "GET / HTTP/1.1\r\nHost: localhost\r\nX-Slow: ",
    "form": (
        f"POST /accounts/login/ HTTP/1.1\r\nHost: localhost\r\nCookie: csrftoken={'a' * 32}\r\n"
        "Content-Type: application/x-www-form-urlencoded\r\nContent-Length: 1000\r\n\r\nlogin="
    ),
    "upload": UPLOAD + MULTIPART + "Authorization: {token}\r\nContent-Length: 1000000\r\n\r\n--edge\r\n",
    "refused upload": UPLOAD + MULTIPART + "Connection: close\r\nContent-Length: 1000000\r\n\r\n--edge\r\n",
}


@pytest.fixture(scope="module")
def one_process(shared_production):
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 2 * CROWD), hard))
    site = shared_production.site
    shared_production.start_missing()
    site.kill("web")
    site.start("web", options=["--processes=1"])
    yield shared_production
    site.kill("web")


def connect(stage, opening):
    client = socket.create_connection(("127.0.0.1", stage.site.port), timeout=60)
    with suppress(ConnectionError):
        client.sendall(opening.format(token=stage.headers["Authorization"]).encode())
    return client


@pytest.mark.parametrize("kind", OPENINGS)
def test_readers_and_uploaders_get_through_a_crowd_of_slow_clients(one_process, kind):
    with ExitStack() as crowd:
        for _ in range(UPLOADERS if "upload" in kind else CROWD):
            crowd.enter_context(connect(one_process, OPENINGS[kind]))
        # Sooner than the minute after which a silent upload is dropped anyway.
        assert httpx.get(f"{one_process.site.url}/c/signs/words/leaderboard/", timeout=50).status_code == 200
        one_process.scored(one_process.upload())
    assert "too many clients" not in one_process.site.log()


def test_slow_uploads_outnumber_the_database_connections_and_all_finish(one_process):
    body = (
        '--edge\r\nContent-Disposition: form-data; name="method"\r\n\r\nSlow {number:02}\r\n'
        '--edge\r\nContent-Disposition: form-data; name="files"; filename="results.json"\r\n\r\n'
    )
    rest = result_file().read() + b"\r\n--edge--\r\n"
    with ExitStack() as crowd:
        clients = []
        for number in range(24):
            start = body.format(number=number)
            head = (
                f"{UPLOAD}{MULTIPART}Authorization: {{token}}\r\nContent-Length: {len(start + rest.decode())}\r\n\r\n"
            )
            clients.append(crowd.enter_context(connect(one_process, head + start)))
        one_process.scored(one_process.upload())
        for client in clients:
            client.sendall(rest)
        assert {client.recv(12) for client in clients} == {b"HTTP/1.1 201"}
    one_process.audit()


def test_upload_that_breaks_off_after_its_first_file_is_refused(one_process):
    opening = OPENINGS["upload"] + 'Content-Disposition: form-data; name="method"\r\n\r\nCut short\r\n'
    part = b'--edge\r\nContent-Disposition: form-data; name="files"; filename="results.json"\r\n\r\n'
    with connect(one_process, opening) as client:
        client.sendall(part + result_file().read() + b"\r\n" + part + b"[")
        client.shutdown(socket.SHUT_WR)
        assert client.recv(12) == b"HTTP/1.1 400"


def test_client_that_sends_a_large_refused_upload_whole_reads_the_refusal(one_process):
    address = f"{one_process.site.url}/api/v1{TASK}/submissions"
    reply = httpx.post(address, files={"files": ("results.json", b" " * 2**25)}, timeout=60)
    assert (reply.status_code, reply.headers["Connection"]) == (401, "close")
