"""`rubric serve` starts and stops cleanly."""

import signal
import subprocess

import psutil
import pytest

from tests.stack.faults.stage import has_ended
from tests.stack.services import wait_until
from tests.stack.site import RUBRIC

pytestmark = pytest.mark.stack


@pytest.fixture(scope="module")
def stopped(staging):
    with staging("embedded") as stage:
        yield stage


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=lambda number: number.name)
def test_it_prints_its_welcome_alone_and_leaves_no_process(stopped, number, tmp_path):
    # A file in the current folder must not stand in for a library.
    for name in ("django", "rapidfuzz", "portal"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit('Imported from the current folder')")
    output = tmp_path / "output"
    with output.open("w") as log:
        command = [RUBRIC, "serve", f"--port={stopped.site.port}"]
        server = subprocess.Popen(command, env=stopped.site.environment, cwd=tmp_path, stdout=log, stderr=log)
    try:
        wait_until(lambda: "Ctrl+C" in output.read_text(), what="the welcome")
        gate = stopped.held()
        family = [process.pid for process in psutil.Process(server.pid).children(recursive=True)]
        assert gate.scorers()[0] in family
        server.send_signal(number)
        assert server.wait(60) == (-number if number == signal.SIGKILL else 0)
    finally:
        server.kill()
    wait_until(lambda: all(map(has_ended, family)), what="every process to end")
    gate.open()
    assert [line.split()[0] for line in output.read_text().splitlines() if line] == ["Rubric", "Its", "To", "Press"]
