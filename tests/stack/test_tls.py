"""Postgres and Redis servers with certificates. Each listens on loopback."""

import subprocess
from contextlib import contextmanager

import pytest
import redis
import trustme

from tests.competitions.cast import result_file
from tests.portal.configured import python_with
from tests.stack.services import Postgres, free_port, wait_until
from tests.stack.site import Site, outcome

pytestmark = pytest.mark.stack
AUTHORITY = trustme.CA()
ASK_POSTGRES = """
from django.db import connection
with connection.cursor() as cursor:
    cursor.execute("SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()")
    print("encrypted" if cursor.fetchone()[0] else "plain")
"""
ASK_REDIS = "from competitions.jobs.broker import wake_worker; wake_worker('scoring')"


@pytest.fixture(scope="module")
def authority(tmp_path_factory):
    path = tmp_path_factory.mktemp("tls") / "authority.pem"
    AUTHORITY.cert_pem.write_to_path(path)
    return str(path)


@pytest.fixture(scope="module")
def tls_postgres():
    with Postgres(AUTHORITY.issue_cert("db.example.org")) as server:
        yield server


def far_url(server, host="db.example.org"):
    """With `hostaddr`, libpq takes the name for the certificate alone, and never looks it up."""
    return f"postgres://rubric@{host}:{server.port}/postgres?hostaddr=127.0.0.1"


def postgres_answer(folder, url, **variables):
    done = python_with(folder, ASK_POSTGRES, DATABASE_URL=url, **variables)
    return done.stdout.strip() or done.stderr


def test_postgres_elsewhere_needs_a_trusted_certificate_for_its_name(tls_postgres, postgres, authority, tmp_path):
    assert "certificate verify failed" in postgres_answer(tmp_path, far_url(tls_postgres))
    misnamed = far_url(tls_postgres, "other.example.org")
    assert "does not match host name" in postgres_answer(tmp_path, misnamed, SSL_CERT_FILE=authority)
    assert "SSL was required" in postgres_answer(tmp_path, far_url(postgres))


def test_postgres_elsewhere_may_have_a_private_authority(tls_postgres, authority, tmp_path):
    url = far_url(tls_postgres)
    assert postgres_answer(tmp_path, f"{url}&sslrootcert={authority}") == "encrypted"
    assert postgres_answer(tmp_path, url, SSL_CERT_FILE=authority) == "encrypted"
    (tmp_path / ".postgresql").mkdir()
    AUTHORITY.cert_pem.write_to_path(tmp_path / ".postgresql" / "root.crt")
    assert postgres_answer(tmp_path, url, HOME=str(tmp_path)) == "encrypted"


def test_postgres_is_not_verified_on_this_machine_or_where_the_operator_says_so(tls_postgres, postgres, tmp_path):
    assert postgres_answer(tmp_path, tls_postgres.url()) == "encrypted"
    assert postgres_answer(tmp_path, f"postgres://rubric@:{postgres.port}/postgres?host={postgres.folder}") == "plain"
    assert postgres_answer(tmp_path, f"{far_url(tls_postgres)}&sslmode=require") == "encrypted"
    assert postgres_answer(tmp_path, f"{far_url(postgres)}&sslmode=disable") == "plain"


@contextmanager
def tls_redis(folder, host):
    """The address of a server whose certificate is for `host`, and a client of it."""
    port, pem = free_port(), folder / "redis.pem"
    AUTHORITY.issue_cert(host).private_key_and_cert_chain_pem.write_to_path(pem)
    command = ["redis-server", "--bind", "127.0.0.1", "--port", "0", "--save", "", "--tls-port", str(port)]
    command += ["--tls-cert-file", pem, "--tls-key-file", pem, "--tls-auth-clients", "no"]
    client = redis.Redis("127.0.0.1", port, ssl=True, ssl_cert_reqs="none")
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, cwd=folder) as server:
        try:
            wait_until(client.ping, ignoring=redis.ConnectionError, what="Redis")
            yield f"rediss://127.0.0.1:{port}/0", client
        finally:
            server.kill()


@pytest.mark.parametrize(
    ("host", "options", "complaint"),
    [
        ("127.0.0.1", "", "unable to get local issuer certificate"),
        ("127.0.0.1", "?ssl_ca_certs={}", ""),
        ("other.example.org", "?ssl_ca_certs={}", "IP address mismatch"),
        ("other.example.org", "?ssl_cert_reqs=none", ""),
    ],
)
def test_redis_needs_a_trusted_certificate_for_its_name(authority, tmp_path, host, options, complaint):
    with tls_redis(tmp_path, host) as (url, client):
        done = python_with(tmp_path, ASK_REDIS, REDIS_URL=url + options.format(authority))
        assert client.llen("scoring") == (0 if complaint else 1)
    assert complaint in done.stderr


def test_a_site_scores_over_verified_connections(tls_postgres, authority, tmp_path):
    with (
        tls_redis(tmp_path, "127.0.0.1") as (url, _),
        Site(tmp_path, DATABASE_URL=far_url(tls_postgres), REDIS_URL=url, SSL_CERT_FILE=authority) as site,
    ):
        site.make_cast()
        site.start("web", "worker", options=["--processes=1"])
        api, files = site.api("participant"), {"files": ("results.json", result_file().read())}
        reply = api.post("/competitions/signs/tasks/words/submissions", data={"method": "Reader"}, files=files)
        assert outcome(api, reply.json()["id"])["status"] == "scored"
