import os
import subprocess
import sys

import pytest

from tests.stack.services import free_port


def rubric(folder, *arguments, **variables):
    site = {"RUBRIC_DATA": str(folder), "DJANGO_SETTINGS_MODULE": "portal.settings", "DATABASE_URL": ""}
    command = [sys.executable, "-m", "portal.cli", *arguments]
    return subprocess.run(command, env=os.environ | site | variables, capture_output=True, text=True, check=False)


def test_command_on_a_folder_that_no_site_has_used_names_the_likely_cause(tmp_path):
    run = rubric(tmp_path, "manage", "create_token", "organizer")
    assert run.returncode == 1
    assert run.stderr.endswith("There is no user 'organizer'. Is RUBRIC_DATA the folder that the site uses?\n")


def test_first_superuser_needs_a_site_that_has_started(tmp_path):
    run = rubric(tmp_path, "manage", "createsuperuser", "--noinput", "--username=operator", "--email=")
    assert (run.returncode, run.stderr.startswith("CommandError: There is no site yet.")) == (1, True)


@pytest.mark.parametrize(
    ("name", "value", "expected"),
    [
        ("RUBRIC_PROGRAM_MEGABYTES", "16,384", "a whole number, in digits alone"),
        ("RUBRIC_URL", "example.org", "an address that starts with https:// or http://"),
        ("RUBRIC_LOG_FORMAT", "yaml", "one of: text, json"),
    ],
)
def test_mistyped_variable_is_named_without_a_traceback(tmp_path, name, value, expected):
    run = rubric(tmp_path, "manage", "check", **{name: value})
    assert (run.returncode, run.stderr) == (1, f"Error: {name} is '{value}'; expected {expected}.\n")


@pytest.mark.parametrize("command", [("backup",), ("export", "signs")])
def test_database_that_is_down_is_named_without_a_traceback(tmp_path, command):
    run = rubric(tmp_path, *command, tmp_path / "copy.zip", DATABASE_URL=f"postgres://127.0.0.1:{free_port()}/rubric")
    assert (run.returncode, run.stderr.startswith("Error: The database does not answer: ")) == (1, True)
