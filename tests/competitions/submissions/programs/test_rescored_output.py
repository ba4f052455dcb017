"""A closed run's kept output under corrected truth, and under a cap."""

import pytest

from competitions.catalog.setups import create_setup
from competitions.organizing import rescoring
from evaluation.protocols.cvsi import Cvsi
from tests.competitions.cast import drain
from tests.competitions.submissions.programs.closed import TRUTH, read, run, spent, text_file
from tests.competitions.workers.test_caps import eat

pytestmark = pytest.mark.stack


def test_output_for_a_dropped_image_is_ignored_and_its_team_learns_no_name(cast, task):
    before = run(cast.participant)
    phase = task.phases.get(slug="test")
    rescoring.adopt(phase, create_setup(phase, truth_files=[text_file(TRUTH.replace("Ori/1.jpg | Ori\n", ""))]))
    drain()
    rescoring.switch(phase)
    after = read(cast.participant, before["id"])
    assert (before["metrics"]["accuracy"], after["metrics"]["accuracy"], after["warnings"]) == (75, 100, [])


def test_output_that_passes_a_cap_spends_quota_and_reads_as_any_unreadable_output(cast, task, monkeypatch):
    def read_submission(self, files, truth, findings, original=Cvsi.read_submission):
        return eat() if b"heavy" in files[0].read() else original(self, files, truth, findings)

    monkeypatch.setattr(Cvsi, "read_submission", read_submission)
    heavy, garbled = (run(cast.participant, f'echo {word} > "$2"') for word in ("heavy", "garbled"))
    assert (heavy["status"], heavy["errors"], heavy["program"]) == ("rejected", garbled["errors"], garbled["program"])
    assert spent(cast.participant) == 2
