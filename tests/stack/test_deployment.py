"""The processes under production's settings."""

import json
import re
import secrets
import signal
import subprocess

import httpx
import psutil
import pytest

from tests.stack.services import Redis, wait_until
from tests.stack.site import COMPOSE_SERVICES, ROOT, Site, clean_environment

pytestmark = pytest.mark.stack


def test_djangos_deployment_checks_are_clean_with_an_https_address(tmp_path):
    site = Site(tmp_path, RUBRIC_URL="https://competitions.example.org", RUBRIC_PROXIES="1")
    assert "no issues (2 silenced)" in site.rubric("manage", "check", "--deploy", "--fail-level=WARNING")


def test_every_variable_of_the_settings_is_in_the_docs():
    settings = "".join(path.read_text() for path in (ROOT / "portal").rglob("*.py") if "demo" not in path.parts)
    pages = "".join((ROOT / "docs" / f"{page}.md").read_text() for page in ("operating", "accounts", "sandbox"))
    assert [name for name in re.findall(r'env\.\w+\("(\w+)"', settings) if f"`{name}`" not in pages] == []


def test_head_gets_the_headers_of_a_page_or_a_file_and_leaves_no_warning(tmp_path):
    with Site(tmp_path) as site, httpx.Client(base_url=site.url, timeout=60) as client:
        site.start("web")
        for path in ("/healthz", "/static/admin/css/base.css"):
            head, get = client.head(path), client.get(path)
            assert (head.status_code, head.headers["Content-Length"]) == (200, get.headers["Content-Length"])
        assert site.log() == ""


def is_healthy(service, alive_file):
    script = COMPOSE_SERVICES[service]["healthcheck"]["test"][1].replace("$$", "$")
    environment = clean_environment(RUBRIC_ALIVE_FILE=str(alive_file))
    return subprocess.run(script, shell=True, env=environment, capture_output=True).returncode == 0


def test_processes_pass_their_health_checks_and_log_json_without_secrets(postgres, tmp_path):
    password, link = secrets.token_hex(8), secrets.token_hex(8)
    with Redis() as redis:
        redis.client.config_set("requirepass", password)
        variables = {
            "DATABASE_URL": postgres.new_database().replace("rubric@", f"rubric:{password}@"),
            "REDIS_URL": redis.url.replace("//", f"//:{password}@"),
            "RUBRIC_LOG_FORMAT": "json",
            "RUBRIC_LOG_LEVEL": "INFO",
        }
        with Site(tmp_path, **variables) as site:
            site.start("web")
            for service in ("worker", "programs", "scheduler"):
                assert not is_healthy(service, tmp_path / service)
                site.start(service, RUBRIC_ALIVE_FILE=str(tmp_path / service))
            for service in ("worker", "programs", "scheduler"):
                wait_until(lambda service=service: is_healthy(service, tmp_path / service), what=service)
            assert httpx.post(f"{site.url}/accounts/password/reset/key/1-{link}/", timeout=60).status_code == 403
            psutil.Process(site.processes["web"].pid).children()[0].kill()
            redis.stop()
            postgres.stop()
            try:
                wait_until(lambda: re.search('"ERROR", "name": "celery', site.log()), what="Celery's complaint")
                wait_until(lambda: "The database is away" in site.log(), what="the scheduler's complaint")
            finally:
                postgres.start()
            for process in site.processes.values():
                process.send_signal(signal.SIGTERM)
            for process in site.processes.values():
                process.wait(60)
    loggers = {json.loads(line)["name"].split(".")[0] for line in site.log().splitlines()}
    assert loggers >= {"gunicorn", "celery", "django", "competitions"}
    assert password not in site.log()
    assert link not in site.log()
