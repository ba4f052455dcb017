import os
import subprocess
import sys


def test_command_on_a_folder_that_no_site_has_used_names_the_likely_cause(tmp_path):
    site = {"RUBRIC_DATA": str(tmp_path), "DJANGO_SETTINGS_MODULE": "portal.settings", "DATABASE_URL": ""}
    command = [sys.executable, "-m", "portal.cli", "manage", "create_token", "organizer"]
    run = subprocess.run(command, env=os.environ | site, capture_output=True, text=True, check=False)
    assert run.returncode == 1
    assert run.stderr.endswith("There is no user 'organizer'. Is RUBRIC_DATA the folder that the site uses?\n")
