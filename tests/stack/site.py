"""A site of real processes, started by the commands that docker-compose.yml gives them."""

import json
import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import httpx
import yaml

from tests.stack.services import free_port, wait_until

ROOT = Path(__file__).resolve().parents[2]
RUBRIC = str(Path(sys.executable).with_name("rubric"))
COMPOSE_SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
PROCESSES = ("web", "worker", "programs", "scheduler")
SITE_VARIABLES = ("RUBRIC_", "DJANGO_", "DATABASE_URL", "REDIS_URL", "EMAIL_URL")


def clean_environment(**variables):
    """This process's environment without a site's settings, so that a test never touches a real site."""
    return {name: value for name, value in os.environ.items() if not name.startswith(SITE_VARIABLES)} | variables


class Site:
    """With no DATABASE_URL and REDIS_URL among the variables, it runs in embedded mode."""

    def __init__(self, folder, *, launcher=(), **variables):
        self.command = [*launcher, RUBRIC]
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.environment = clean_environment(RUBRIC_DATA=str(self.folder / "data"), RUBRIC_URL=self.url) | variables
        self.processes = {}

    def __enter__(self):
        self.rubric(*COMPOSE_SERVICES["migrate"]["command"][1:])
        return self

    def __exit__(self, *error):
        for name in list(self.processes):
            self.kill(name)

    def start(self, *names, options=(), **variables):
        """A name such as "worker 2" starts a second process of that service."""
        for name in names or PROCESSES:
            arguments = COMPOSE_SERVICES[name.split()[0]]["command"][1:]
            arguments = [argument.replace("0.0.0.0:8000", f"127.0.0.1:{self.port}") for argument in arguments]
            command, environment = [*self.command, *arguments, *options], self.environment | variables
            with (self.folder / "log").open("a") as log:
                self.processes[name] = subprocess.Popen(
                    command, env=environment, stdout=log, stderr=log, process_group=0
                )
        if "web" in (names or PROCESSES):
            self.wait_for_web()

    def wait_for_web(self):
        with httpx.Client(base_url=self.url) as client:
            wait_until(lambda: client.get("/healthz"), ignoring=httpx.TransportError, what="the web server")

    def signal(self, name, number):
        with suppress(ProcessLookupError):
            os.killpg(self.processes[name].pid, number)

    def kill(self, name):
        self.signal(name, signal.SIGKILL)
        self.processes.pop(name).wait()

    def log(self):
        return (self.folder / "log").read_text()

    def rubric(self, *arguments):
        command = [*self.command, *map(str, arguments)]
        done = subprocess.run(command, env=self.environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def python(self, code):
        """Run code in the site's Django shell, where tests.competitions.cast imports. Returns its `answer`."""
        script = f"import json, sys; sys.path.append({str(ROOT)!r}); answer = None\n{code}\nprint(json.dumps(answer))"
        return json.loads(self.rubric("manage", "shell", "--verbosity=0", f"--command={script}").splitlines()[-1])

    def make_cast(self):
        """Add the competition `signs` and its people. Each one's password is "<username>-password"."""
        self.python("from tests.competitions.cast import make_cast; make_cast()")

    def api(self, username=None):
        token = username and self.rubric("manage", "create_token", username).strip()
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        return httpx.Client(base_url=f"{self.url}/api/v1", headers=headers, timeout=60)


def outcome(api, submission, *, seconds=180):
    """The submission as the API gives it, once it is no longer pending."""

    def ended():
        reply = api.get(f"/submissions/{submission}").raise_for_status().json()
        return reply["status"] not in ("queued", "scoring") and reply

    return wait_until(ended, seconds=seconds, what=f"submission {submission}")
