"""What Compose makes of docker-compose.yml and .env, and what Rubric makes of that."""

import json
import shutil
import subprocess

import pytest

from evaluation.limits import MEGABYTE
from tests.portal.configured import settings_with
from tests.stack.site import PROCESSES, ROOT, clean_environment

pytestmark = pytest.mark.stack
REQUIRED = {"RUBRIC_COMPOSE_NAME": "icdar", "POSTGRES_PASSWORD": "password", "RUBRIC_SECRET_KEY": "key"}


def compose_config(folder, **variables):
    """As an operator would have it: the example's settings in .env, with these filled in."""
    assert shutil.which("docker-compose"), "Install Docker Compose to run the stack tests."
    shutil.copy(ROOT / "docker-compose.yml", folder)
    filled = "".join(f"{name}={value}\n" for name, value in (REQUIRED | variables).items())
    (folder / ".env").write_text((ROOT / ".env.example").read_text() + filled)
    environment = {name: value for name, value in clean_environment().items() if name not in REQUIRED}
    command = ["docker-compose", "config", "--format=json"]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


def project(folder, **variables):
    # Compose prints each $ twice, so that its output is a Compose file again.
    return json.loads(compose_config(folder, **variables).stdout.replace("$$", "$"))


def test_compose_file_is_valid_and_checks_every_lasting_service(tmp_path):
    done = compose_config(tmp_path)
    assert (done.returncode, done.stderr) == (0, "")
    services = json.loads(done.stdout)["services"]
    assert {name for name, service in services.items() if "healthcheck" not in service} == {"migrate"}
    assert [port["host_ip"] for service in services.values() for port in service.get("ports", [])] == ["127.0.0.1"]


@pytest.mark.parametrize("missing", REQUIRED)
def test_compose_refuses_to_start_without_a_name_or_a_secret(tmp_path, missing):
    done = compose_config(tmp_path, **{missing: ""})
    assert done.returncode != 0
    assert f"Set {missing} in .env" in done.stderr


@pytest.mark.parametrize("name", ["rubric", "staging"])
def test_volumes_follow_the_name_and_are_not_composes_to_make_or_delete(tmp_path, name):
    assert project(tmp_path, RUBRIC_COMPOSE_NAME=name)["volumes"] == {
        "data": {"name": f"{name}_data", "external": True},
        "postgres": {"name": f"{name}_postgres", "external": True},
    }


@pytest.mark.parametrize("unset", [{}, {"DATABASE_URL": "", "REDIS_URL": ""}])
def test_composes_own_servers_get_the_secrets_as_they_are_written(tmp_path, unset):
    password, key = "a$b@c/d%41#e", "k$ey$$1"
    services = project(tmp_path, POSTGRES_PASSWORD=password, RUBRIC_SECRET_KEY=key, **unset)["services"]
    settings = settings_with(tmp_path, **services["web"]["environment"])
    assert (settings["DATABASE"]["HOST"], settings["DATABASE"]["OPTIONS"]["sslmode"]) == ("postgres", "disable")
    assert settings["DATABASE"]["PASSWORD"] == services["postgres"]["environment"]["POSTGRES_PASSWORD"] == password
    assert (settings["CELERY_BROKER_URL"], settings["SECRET_KEY"]) == ("redis://redis/0", key)


def test_servers_named_in_the_env_file_are_used_by_every_process(tmp_path):
    urls = {"DATABASE_URL": "postgres://site:pa$s@db.example.org/site", "REDIS_URL": "rediss://:pa$s@example.org/3"}
    services = project(tmp_path, **urls)["services"]
    assert all(services[name]["environment"] == services["migrate"]["environment"] for name in PROCESSES)
    settings = settings_with(tmp_path, **services["migrate"]["environment"])
    assert (settings["DATABASE"]["HOST"], settings["DATABASE"]["PASSWORD"]) == ("db.example.org", "pa$s")
    assert settings["CELERY_BROKER_URL"] == urls["REDIS_URL"]


def test_logs_are_json_unless_the_env_file_says_otherwise(tmp_path):
    for variables, expected in (({}, "json"), ({"RUBRIC_LOG_FORMAT": "text"}, "text")):
        assert project(tmp_path, **variables)["services"]["web"]["environment"]["RUBRIC_LOG_FORMAT"] == expected


def test_programs_have_a_memory_limit_above_the_highest_caps(tmp_path):
    ceilings = settings_with(tmp_path)["PROGRAM_CEILINGS"]
    limit = int(project(tmp_path)["services"]["programs"]["mem_limit"])
    assert limit > (ceilings["memory_megabytes"] + ceilings["disk_megabytes"]) * MEGABYTE
    lowered = project(tmp_path, RUBRIC_PROGRAMS_MEMORY="6g")["services"]["programs"]
    assert int(lowered["mem_limit"]) == int(lowered["memswap_limit"]) == 6 * 2**30
