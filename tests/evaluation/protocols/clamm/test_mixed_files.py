import json

import pytest

from evaluation.formats.table import write_table
from tests.evaluation.formats.packing import workbook
from tests.evaluation.running import evaluate

LABELS = [("a.tif", 1), ("b.tif", 1), ("c.tif", 2)]
MATRIX = [(0, 0.1, 0.15), (0.1, 0, 0.25), (0.15, 0.25, 0)]
NAMED = [("", "a.tif", "b.tif", "c.tif"), *((name, *row) for (name, _), row in zip(LABELS, MATRIX, strict=True))]
PACKINGS = {
    "labels in a sheet": {"a.xlsx": workbook(LABELS), "b.csv": write_table(NAMED)},
    "labels in JSON": {"a.json": json.dumps(dict(LABELS)), "b.csv": write_table(NAMED), "config.json": '{"lr": 1}'},
    "distances in a sheet": {"a.csv": write_table(LABELS), "b.xlsx": workbook(NAMED)},
    "no names": {"a.json": json.dumps(dict(LABELS)), "b.xlsx": workbook(MATRIX)},
    "two sheets": {"a.xlsx": workbook(LABELS, Distances=NAMED)},
    "a copy": {"a.csv": write_table(LABELS), "b.csv": write_table(NAMED), "a.xlsx": workbook(LABELS)},
}


@pytest.mark.parametrize("files", PACKINGS.values(), ids=PACKINGS)
def test_each_part_may_come_in_its_own_kind_of_file(files):
    scores = evaluate("clamm-crisp", {"t.csv": write_table(LABELS)}, files).measures["all"].metrics
    assert (scores["accuracy"], scores["intraclass_distance"]) == (100, pytest.approx(0.1))


def test_a_confusion_matrix_in_a_workbook_is_not_taken_for_distances():
    labels = write_table((f"{number}.tif", 1) for number in range(9))
    result = evaluate("clamm-crisp", {"t.csv": labels}, {"a.csv": labels, "confusion.xlsx": workbook(MATRIX)})
    assert result.warnings == ['Skipped 1 file taken for a copy or for notes: "confusion.xlsx".']
