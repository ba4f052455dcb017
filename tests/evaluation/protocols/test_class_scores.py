"""`classification` with a public list of classes."""

import numpy as np
import pytest
from sklearn.metrics import f1_score, roc_auc_score

from evaluation import pipeline, statistics
from evaluation.formats.table import write_table
from evaluation.registry import load_protocol
from tests.evaluation.running import evaluate, metrics, refusal, written

TRUTH = {"truth.csv": "id,label\na,cat\nb,cat\nc,dog\nd,dog"}
CLASSES = "cat,dog,owl"
ROWS = "a,0.7,0.2,0.1\nb,0.3,0.6,0.1\nc,0.3,0.5,0.2\nd,-1,0.4,0.5"
# The answers are cat, dog, dog and owl. Of the four pairs, cat's scores order three and tie one, and dog's order two.
EXPECTED = {"accuracy": 50, "mean_class_accuracy": 50, "macro_f1": (2 / 3 + 1 / 2) / 2, "macro_auc": (3.5 + 2) / 8}
FILES = {
    "plain.csv": "id,cat,dog,owl\n" + ROWS,
    "frame.csv": ",Cat,DOG,owl\n" + ROWS,
    "reordered.csv": "Run 3\nowl;file;dog;cat;note\n0,1;a;0,2;0,7;x\n0,1;b;0,6;0,3;\n0,2;c;0,5;0,3;\n0,5;d;0,4;-1;",
    "bare.csv": ROWS,
    "numbered.csv": "id,0,1,2\n" + ROWS,
    "lists.json": '{"a": [0.7, 0.2, 0.1], "b": [0.3, 0.6, 0.1], "c": [0.3, 0.5, 0.2], "d": [-1, 0.4, 0.5]}',
    "objects.json": """{"a": {"owl": 0.1, "cat": 0.7, "dog": 0.2}, "b": {"cat": 0.3, "dog": 0.6, "owl": 0.1},
        "c": {"cat": 0.3, "dog": 0.5, "owl": 0.2}, "d": {"cat": -1, "dog": 0.4, "owl": 0.5}}""",
}


@pytest.mark.parametrize("name", FILES)
def test_scores_count_alike_however_they_were_saved(name):
    result = evaluate("classification", TRUTH, {name: FILES[name]}, classes=CLASSES)
    assert result.measures["all"].metrics == pytest.approx(EXPECTED)
    assert any("names no classes" in each for each in result.warnings) == name.startswith(("bare", "num", "lists"))
    with written({name: FILES[name]}) as sources:
        assert pipeline.read_submission(load_protocol("classification", {"classes": CLASSES}), sources, None)[0]


def test_labels_get_no_auc_and_a_listed_class_is_named_though_no_sample_has_it():
    measures = evaluate("classification", TRUTH, {"r.csv": "a,CAT\nb,dog\nc,dog\nd,owl"}, classes=CLASSES).measures
    assert measures["all"].metrics == pytest.approx({key: EXPECTED[key] for key in EXPECTED if key != "macro_auc"})
    assert measures["all"].breakdowns["confusion"]["dog → owl"] == 1


def test_a_tie_goes_to_the_first_class_of_the_list():
    files = {"r.csv": "id,cat,dog\na,1,1"}
    assert [metrics("classification", TRUTH, files, classes=each)["accuracy"] for each in ("cat,dog", "dog,cat")] == [
        25,
        0,
    ]


def test_classes_may_be_numbers_of_either_sign():
    truth, files = {"t.csv": "id,label\na,-1\nb,1"}, {"r.csv": "id,1,-1\na,0,1\nb,1,0"}
    assert metrics("classification", truth, files, classes="-1,1")["macro_auc"] == 1


def test_a_label_and_its_confidence_are_not_taken_for_two_scores():
    truth, rows = {"t.csv": "id,label\na,0\nb,1"}, "a,0,0.9\nb,1,0.8"
    assert "could hold labels or scores" in refusal("classification", truth, {"r.csv": rows}, classes="0,1")
    assert metrics("classification", truth, {"r.csv": "id,label,p\n" + rows}, classes="0,1")["accuracy"] == 100


def test_labels_beside_scores_get_a_warning():
    result = evaluate("classification", TRUTH, {"r.csv": "id,label,cat,dog\na,dog,1,0"}, classes="cat,dog")
    assert result.warnings[0] == "r.csv has both labels and scores. The highest score is the answer."


def test_leaving_a_sample_out_loses_each_of_its_pairs():
    files = {"r.csv": "id,cat,dog\na,1e308,0\nc,-1e308,1\nd,0,1"}
    assert metrics("classification", TRUTH, files, classes="cat,dog")["macro_auc"] == 0.5


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,cat\nb,emu", 'line 2: found "emu"; expected one of the task\'s 3 classes ("cat", "dog", "owl")'),
        ("id,cat,dog\na,1,0", 'line 1: has no column for "owl"'),
        ("id,cat,dog,owl,Cat\na,1,0,0,0", "line 1: has two columns for one class"),
        ("id,cat,dog,owl\na,1,nan,0", 'line 2: found "nan" in column 3; expected a finite number'),
        ("id,cat,dog,owl\na,1,0", "line 2: found 3 cells; expected an id and 3 scores"),
    ],
)
def test_a_refusal_says_what_to_fix(content, message):
    assert message in refusal("classification", TRUTH, {"r.csv": content}, classes=CLASSES)


def test_scores_past_the_limit_are_refused():
    assert "(total_scores)" in refusal(
        "classification", TRUTH, {"r.csv": ROWS}, classes=CLASSES, limits={"total_scores": 11}
    )


def test_the_sample_file_keeps_to_the_list():
    files = load_protocol("classification", {"classes": CLASSES}).sample_files(list("abcd"))
    assert evaluate("classification", TRUTH, files, classes=CLASSES).warnings == []


def test_truth_outside_the_list_is_refused():
    assert "add it to the option `classes`" in refusal("classification", TRUTH, {"r.csv": "a,cat"}, classes="cat,owl")


@pytest.mark.parametrize("classes", ["", CLASSES])
def test_a_split_scores_alike_whatever_classes_the_other_samples_have(classes):
    files = {"r.csv": FILES["plain.csv"] if classes else "a,cat\nb,owl\nc,dog\nd,owl"}
    subsets = {"public": np.array([True, True, True, False])}
    first, second = (
        evaluate("classification", {"t.csv": TRUTH["truth.csv"][:-3] + label}, files, subsets=subsets, classes=classes)
        for label in ("dog", "owl")
    )
    assert (first.measures, first.warnings) == (second.measures, second.warnings)


@pytest.mark.parametrize("seed", range(6))
def test_macro_scores_equal_those_of_scikit_learn_and_lie_in_their_intervals(seed):
    random, classes = np.random.default_rng(seed), list("pqrst")
    true = random.integers(4, size=80)
    scores = (np.eye(5)[true] + random.normal(size=(80, 5))).round(1)
    truth = {"t.csv": write_table([("id", "label"), *((f"s{row:02}", classes[code]) for row, code in enumerate(true))])}
    files = {"r.csv": write_table([("id", *classes), *((f"s{row:02}", *each) for row, each in enumerate(scores))])}
    protocol = load_protocol("classification", {"classes": classes})
    with written(truth) as truth_sources, written(files) as sources:
        parsed, _ = pipeline.read_truth(protocol, truth_sources)
        result = pipeline.evaluate(protocol, parsed, sources)
    expected = {
        "macro_f1": f1_score(true, scores.argmax(axis=1), labels=range(4), average="macro"),
        "macro_auc": np.mean([roc_auc_score(true == code, scores[:, code]) for code in range(4)]),
    }
    resampled = statistics.replicates(protocol, parsed, result.scored.tallies, np.ones(80, bool), expected)
    for key, value in expected.items():
        low, high = statistics.interval(resampled[key])
        assert low < result.measures["all"].metrics[key] == pytest.approx(value)
        assert value < high
