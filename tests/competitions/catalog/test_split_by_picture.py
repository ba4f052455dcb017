"""A list of private samples may name their pictures, whose names may look like other samples' ids."""

import pytest

from competitions.catalog.models import Task
from competitions.catalog.prepared import prepare
from competitions.catalog.setups import Split, create_setup
from competitions.catalog.storage import store
from tests.competitions.cast import make_phase
from tests.competitions.submissions.programs.closed import text_file
from tests.evaluation.protocols.detection.files import PROTOCOL, true, truth


@pytest.mark.parametrize(("listed", "private"), [("1", [True, False, False]), ("1.png", [False, True, False])])
def test_a_listed_file_name_is_not_taken_for_the_id_that_it_resembles(cast, listed, private):
    task = Task.objects.create(competition=cast.competition, title="Layout", slug="layout", protocol=PROTOCOL)
    files = truth(true(), true(image=2), true(image=3), images={1: "0.png", 2: "1.png", 3: "2.png"})
    phase = make_phase(task, truth=[text_file(files["truth.json"], "truth.json")])
    setup = create_setup(phase, split=Split(private_list=store(text_file(listed, "private.txt"))))
    assert prepare(setup).private.tolist() == private
