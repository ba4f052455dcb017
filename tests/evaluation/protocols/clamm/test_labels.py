import pytest

from evaluation import pipeline
from evaluation.registry import load_protocol
from tests.evaluation.running import evaluate, metrics, refusal, written

THREE = "Caroline,Half-Uncial,Textualis"
TRUTH = {"truth.csv": "a.tif,1\nb.tif,1\nc.tif,2\nd.tif,3"}


def crisp(submission, truth=TRUTH):
    return metrics("clamm-crisp", truth, {"labels.csv": submission}, classes=THREE)


@pytest.mark.parametrize(
    "content",
    [
        "a.tif,1\nb.tif,2\nc.tif,2\nd.tif,3",
        "Run 3\nscript type;File_Name;DATE\n3.0;D;7\n2;c.jpg;7\n2,0;x/b.tif;7\n1;a.tif;7",
        "a.tif,CAROLINE\nb.tif,half uncial\nc.tif,2_Half_Uncial\nd.tif,3_Textualis_libraria",
        "a.tif 1\nb.tif  2\nc.tif 2\nd.tif 3",
        "a.tif,.5,.5,0\nb.tif,.4,.6,0\nc.tif,0,1,0\nd.tif,0,0,1",
        "FILENAME,SCRIPT_TYPE3,SCRIPT_TYPE1,SCRIPT_TYPE2\na.tif,0,1,0\nb.tif,0,0,1\nc.tif,0,0,1\nd.tif,1,0,0",
        "Script;Textualis;FILENAME;Caroline;Half_Uncial\n9;0;a;1;0\n9;0;b;0;1\n9;0;c;0;1\n9;1;d;0;0",
        ",0,1,2\na.tif,1,0,0\nb.tif,0,1,0\nc.tif,0,1,0\nd.tif,0,0,1",
    ],
)
def test_labels_and_weights_in_any_layout_give_the_same_accuracy(content):
    assert crisp(content) == pytest.approx({"accuracy": 75, "mean_class_accuracy": 250 / 3})


def test_truth_may_have_other_columns_and_class_names():
    truth = {"truth.csv": "SET;FILE_NAME;Script_type_2017;DATE\nx;a.tif;half_uncial;3\nx;b.tif;1;4"}
    assert crisp("a.tif,2\nb.tif,3", truth)["accuracy"] == 50


def test_samples_named_by_numbers_do_not_turn_labels_into_a_matrix():
    content = "1.jpg,2\n2.jpg,1"
    assert crisp(content, {"t.csv": content})["accuracy"] == crisp("1,2\n2,1", {"t.csv": content})["accuracy"] == 100


def test_a_row_of_zeros_is_no_guess():
    assert crisp("a.tif,0,0,0\nb.tif,1,0,0")["accuracy"] == 25


@pytest.mark.parametrize(("weights", "warns"), [(".333,.333,.333", False), (".33,.33,.33", True), ("5,3,2", True)])
def test_a_wrong_sum_warns_or_under_strict_refuses(weights, warns):
    files = {"truth.csv": "a.tif,1"}, {"labels.csv": f"a.tif,{weights}"}
    assert bool(evaluate("clamm-crisp", *files, classes=THREE).warnings) == warns
    if warns:
        assert "line 1: the weights sum to" in refusal("clamm-crisp", *files, classes=THREE, strict=True)


@pytest.mark.parametrize(
    ("protocol", "content", "message"),
    [
        ("clamm-crisp", "a.tif,4", 'found "4"; expected a class number from 1 to 3'),
        ("clamm-crisp", "a.tif,0", "classes count from 1"),
        ("clamm-crisp", "a.tif,1.5", 'found "1.5"'),
        ("clamm-crisp", "a.tif,1_Textualis", "numbers its classes differently"),
        ("clamm-crisp", "x,1\na,1", '"x" is not a sample'),
        ("clamm-crisp", "a.tif,1.5,-.5,0", "negative"),
        ("clamm-fuzzy", "a.tif,1", "crisp task"),
        ("clamm-fuzzy", "a.tif,.5,.5", "expected a file name and 3 weights"),
        ("clamm-fuzzy", "FILENAME,SCRIPT_TYPE1,SCRIPT_TYPE2\na.tif,1,2", 'no column for "Textualis"'),
    ],
)
def test_bad_labels_are_refused(protocol, content, message):
    assert message in refusal(protocol, TRUTH, {"labels.csv": content}, classes=THREE)


def test_two_proposals_in_one_upload_are_refused():
    assert "a submission of its own" in refusal("clamm-crisp", TRUTH, {"1.csv": "a.tif,1", "2.csv": "a.tif,2"})


def test_crisp_truth_has_one_label():
    assert "truth of the fuzzy task" in refusal("clamm-crisp", {"t.csv": "a.tif,1,2"}, {"a.csv": "a.tif,1"})


@pytest.mark.parametrize(
    ("labels", "weights", "options", "points", "counted_in"),
    [
        ("1,2", ".4,.6,0", {}, 4, "images_4_points"),
        ("1,2", ".6,0,.4", {}, 2, "images_2_points"),
        ("1,2", ".4,0,.6", {}, 1, "images_1_point"),
        ("1,2", "1,0,0", {}, 2, "images_2_points"),
        ("1,2", "0,0,1", {}, -2, "images_minus_2_points"),
        ("3,", ".4,.3,.3", {}, -2, "images_minus_2_points"),
        ("1,", ".6,.4,0", {}, 2, "images_2_points"),
        ("1,1", ".6,.4,0", {"single_label_points": 4}, 4, "images_4_points"),
        ("2", ".6,.4,0", {"single_label_points": 4}, 1, "images_1_point"),
    ],
)
def test_fuzzy_points(labels, weights, options, points, counted_in):
    scores = metrics(
        "clamm-fuzzy", {"t.csv": f"a.tif,{labels}"}, {"b.csv": f"a.tif,{weights}"}, classes=THREE, **options
    )
    assert {key: value for key, value in scores.items() if value} == {"fuzzy_score": points, counted_in: 1}


def test_the_summary_shows_the_numbering_in_use():
    protocol = load_protocol("clamm-fuzzy", {"classes": THREE})
    with written({"truth.csv": "a.tif,1,3\nb.tif,3"}) as sources:
        summary = protocol.summarize(pipeline.read_truth(protocol, sources)[0])
    classes = {"Class 1: Caroline": 1, "Class 2: Half-Uncial": 0, "Class 3: Textualis": 2}
    assert summary == {"Samples": 2, "Samples with two labels": 1, **classes}


def test_fuzzy_truth_may_have_its_second_label_first():
    truth = {"t.csv": "SCRIPT_TYPE2,SCRIPT_TYPE1,FILENAME\n,3,a.tif"}
    assert metrics("clamm-fuzzy", truth, {"b.csv": "a.tif,0,0,1"}, classes=THREE)["fuzzy_score"] == 2
