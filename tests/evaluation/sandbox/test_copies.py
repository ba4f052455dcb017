import pytest

from evaluation.limits import MEGABYTE
from evaluation.sandbox.copies import with_writable_copy
from evaluation.sandbox.folders import share, staging_folder
from evaluation.sandbox.running import run
from evaluation.sandbox.types import Caps, Cause, Command

pytestmark = pytest.mark.stack


@pytest.mark.parametrize(("megabytes", "cause"), [(70, Cause.FINISHED), (257, Cause.CRASHED)])
def test_copy_counts_against_no_cap_and_a_large_input_stays_read_only(tmp_path, megabytes, cause):
    with staging_folder() as staging:
        with (staging / "model").open("wb") as model:
            model.write(b"1" * MEGABYTE * min(megabytes, 70))
            model.truncate(megabytes * MEGABYTE)
        command = Command(arguments=["sh", "-ec", "echo > /given/log; echo > done"], inputs={"/given": share(staging)})
        outcome = run(with_writable_copy(command, "/given"), Caps(disk_megabytes=1, memory_megabytes=16), tmp_path)
        assert (outcome.cause, (staging / "log").exists()) == (cause, False), outcome.log
