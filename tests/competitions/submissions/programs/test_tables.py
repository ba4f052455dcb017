"""A closed set of tables, in the real sandbox. Each image holds the text of its table's one cell."""

import json

import pytest

from competitions.catalog.models import Task
from tests.competitions.cast import make_phase
from tests.competitions.submissions.programs.closed import image_set, run, text_file
from tests.evaluation.protocols.tables.files import cell

pytestmark = pytest.mark.stack

SCRIPT = """for image in "$1"/*; do
    echo "<table><tr><td>$(cat "$image")</td></tr></table>" > "$2/$(basename "$image" .png).html"
done"""


def test_a_programs_tables_are_scored(cast):
    fields = {"title": "Tables", "slug": "closed", "protocol": "table-structure", "accepts": "programs"}
    task = Task.objects.create(competition=cast.competition, **fields)
    truth = text_file(json.dumps({"a.png": cell("ab"), "b.png": cell("cd")}), "truth.json")
    make_phase(task, truth=[truth], images=image_set(cast.competition, {"a.png": "ab", "b.png": "cx"}))
    metrics = run(cast.participant, SCRIPT)["metrics"]
    # Half of one cell is wrong, in one of two tables with two nodes each.
    assert (metrics["teds_capped"], metrics["teds_structure"]) == (0.875, 1)
