"""Tables as pandas, NumPy and R write them."""

import pytest

from tests.evaluation.running import metrics, refusal

TRUTH = {"truth.csv": "a.tif,1\nb.tif,1\nc.tif,2"}
ROWS = ("0,.1,.15", ".1,0,.25", ".15,.25,0")


def labelled(labels):
    return "".join(f"{label},{row}\n" for label, row in zip(labels, ROWS, strict=True))


MATRICES = {
    "row and column numbers": ",0,1,2\n" + labelled("012"),
    "column numbers": "\n".join(["0,1,2", *ROWS]),
    "row numbers": labelled("012"),
    "r": '"","V1","V2","V3"\n' + labelled("123"),
    "row names under column numbers": "FILENAME,0,1,2\n" + labelled(["a.tif", "b.tif", "c.tif"]),
    "numpy header": "\n".join(["# a.tif,b.tif,c.tif", *ROWS]),
    "numpy header with spaces": "\n".join(["# a.tif b.tif c.tif", *ROWS]).replace(",", " "),
}


@pytest.mark.parametrize("content", MATRICES.values(), ids=MATRICES)
def test_row_and_column_numbers_are_not_distances(content):
    assert metrics("clamm-crisp", TRUTH, {"d.csv": content})["intraclass_distance"] == pytest.approx(0.1)


@pytest.mark.parametrize(
    "content",
    [
        "0,1\na.tif,1\nb.tif,1\nc.tif,2",
        ",0,1\n0,a.tif,1\n1,b.tif,1\n2,c.tif,2",
        ",SCRIPT_TYPE\na.tif,1\nb.tif,1\nc.tif,2",
        "img,pred\na.tif,1\nb.tif,1\nc.tif,2",
        ",,a.tif,1\n,,b.tif,1\n,,c.tif,2",
    ],
)
def test_labels_read_alike_under_any_header(content):
    assert metrics("clamm-crisp", TRUTH, {"l.csv": content})["accuracy"] == 100
    assert metrics("clamm-crisp", {"t.csv": content}, TRUTH)["accuracy"] == 100


@pytest.mark.parametrize(
    ("truth", "message"),
    [("a.tif,1,1" + ",0" * 10, "as in a belonging matrix"), ("FILENAME,TYPE,DATE\na.tif,1,2", 'start with "SCRIPT"')],
)
def test_truth_whose_columns_are_not_labels_is_refused(truth, message):
    assert message in refusal("clamm-fuzzy", {"t.csv": truth}, TRUTH)
