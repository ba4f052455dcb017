"""Runs code in a new process, whose settings come from the given variables."""

import json
import subprocess
import sys

from tests.stack.site import clean_environment

PRINT_SETTINGS = """
import json
from portal import settings
print(json.dumps({name: value for name, value in vars(settings).items() if name.isupper()}, default=str))
"""


def python_with(folder, code, **variables):
    environment = clean_environment(RUBRIC_DATA=str(folder), DJANGO_SETTINGS_MODULE="portal.settings") | variables
    return subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True)


def settings_with(folder, **variables):
    done = python_with(folder, PRINT_SETTINGS, **variables)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)
