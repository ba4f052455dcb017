"""What Compose makes of docker-compose.yml and .env, and what Rubric makes of that."""

import json
import shutil
import subprocess
import sys

import pytest

from evaluation.limits import MEGABYTE
from tests.portal.configured import settings_with
from tests.stack.site import PROCESSES, ROOT, clean_environment

pytestmark = pytest.mark.stack
EXAMPLE = (ROOT / ".env.example").read_text()
REQUIRED = {"POSTGRES_PASSWORD": "password", "RUBRIC_SECRET_KEY": "key"}


def compose_config(folder, *, template=EXAMPLE, shell=None, **variables):
    """As an operator would have it: the example's settings in .env, with these filled in."""
    assert shutil.which("docker-compose"), "Install Docker Compose to run the stack tests."
    folder.mkdir(exist_ok=True)
    shutil.copy(ROOT / "docker-compose.yml", folder)
    filled = "".join(f"{name}={value}\n" for name, value in (REQUIRED | variables).items())
    (folder / ".env").write_text(template + filled)
    environment = {"PATH": clean_environment()["PATH"]} | (shell or {})
    command = ["docker-compose", "config", "--format=json"]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


def project(folder, **variables):
    # Compose prints each $ twice, so that its output is a Compose file again.
    return json.loads(compose_config(folder, **variables).stdout.replace("$$", "$"))


def check_env(services):
    _, *arguments = services["check-env"]["command"]
    environment = services["check-env"]["environment"]
    return subprocess.run([sys.executable, *arguments], env=environment, capture_output=True, text=True)


def test_compose_file_is_valid_and_checks_every_lasting_service(tmp_path):
    done = compose_config(tmp_path)
    assert (done.returncode, done.stderr) == (0, "")
    services = json.loads(done.stdout)["services"]
    assert {name for name, service in services.items() if "healthcheck" not in service} == {"check-env", "migrate"}
    assert [port["host_ip"] for service in services.values() for port in service.get("ports", [])] == ["127.0.0.1"]


@pytest.mark.parametrize("missing", REQUIRED)
def test_compose_refuses_to_start_without_a_secret(tmp_path, missing):
    done = compose_config(tmp_path, **{missing: ""})
    assert done.returncode != 0
    assert f"Set {missing} in .env" in done.stderr


@pytest.mark.parametrize("template", [EXAMPLE, ""], ids=["example", "only secrets"])
@pytest.mark.parametrize(
    ("folder", "variables", "name"),
    [("rubric", {}, "rubric"), ("staging", {}, "staging"), ("staging", {"COMPOSE_PROJECT_NAME": "rubric"}, "rubric")],
)
def test_each_checkout_has_volumes_that_compose_neither_makes_nor_deletes(tmp_path, template, folder, variables, name):
    found = project(tmp_path / folder, template=template, **variables)
    assert found["name"] == name
    assert found["volumes"] == {
        "data": {"name": f"{name}_data", "external": True},
        "postgres": {"name": f"{name}_postgres", "external": True},
    }


def test_the_first_start_makes_the_same_volumes_for_the_same_services(tmp_path):
    first, later = project(tmp_path, shell={"EXTERNAL_VOLUMES": "false"}), project(tmp_path)
    assert first["volumes"] == {key: {"name": volume["name"]} for key, volume in later["volumes"].items()}
    assert first["services"] == later["services"]


@pytest.mark.parametrize(
    ("written", "secret"),
    [("'$a$b$$c@d/%41 #e'", "$a$b$$c@d/%41 #e"), ('"two words"', "two words"), ("a#b # made in May", "a#b")],
)
def test_secrets_arrive_whole_and_postgres_gets_only_its_own(tmp_path, written, secret):
    services = project(tmp_path, POSTGRES_PASSWORD=written, RUBRIC_SECRET_KEY=written)["services"]
    assert check_env(services).returncode == 0
    assert services["postgres"]["environment"] == {"POSTGRES_USER": "rubric", "POSTGRES_PASSWORD": secret}
    assert services["web"]["environment"]["PGPASSWORD"] == secret
    assert settings_with(tmp_path, **services["web"]["environment"])["SECRET_KEY"] == secret


@pytest.mark.parametrize("written", ["hidden$b", '"hidden$b"', "hidden$$b", "hidden${PATH}"])
@pytest.mark.parametrize("name", [*REQUIRED, "RUBRIC_S3_SECRET_KEY"])
def test_a_secret_that_compose_would_change_stops_the_start(tmp_path, name, written):
    services = project(tmp_path, **{name: written})["services"]
    done = check_env(services)
    assert done.returncode == 1
    assert f"put single quotes around the value of {name}: it holds a $." in done.stderr
    assert "hidden" not in done.stderr
    # Postgres keeps the password that it first starts with, so it waits too.
    assert services["postgres"]["depends_on"]["check-env"]["condition"] == "service_completed_successfully"
    assert "postgres" in services["migrate"]["depends_on"]
    assert all("migrate" in services[process]["depends_on"] for process in PROCESSES)


@pytest.mark.parametrize("unset", [{}, {"DATABASE_URL": "", "REDIS_URL": ""}])
def test_composes_own_servers_are_the_default(tmp_path, unset):
    settings = settings_with(tmp_path, **project(tmp_path, **unset)["services"]["web"]["environment"])
    database = settings["DATABASE"]
    assert (database["HOST"], database["USER"], database["OPTIONS"]["sslmode"]) == ("postgres", "rubric", "disable")
    assert settings["CELERY_BROKER_URL"] == "redis://redis/0"


def test_servers_named_in_the_env_file_are_used_by_every_process(tmp_path):
    urls = {"DATABASE_URL": "postgres://site:pa$s@db.example.org/site", "REDIS_URL": "rediss://:pa$s@example.org/3"}
    services = project(tmp_path, **{name: f"'{url}'" for name, url in urls.items()})["services"]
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
