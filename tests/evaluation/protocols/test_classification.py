import numpy as np
import pytest

from tests.evaluation.running import evaluate, metrics, refusal

TRUTH = {"truth.csv": "id,label\n1,Letter\n2,memo\n3,memo\n4,memo"}


def test_labels_ignore_case_and_missing_or_unknown_ones_are_wrong():
    result = evaluate("classification", TRUTH, {"a.csv": "1,LETTER\n2,Memo\n3,poem"})
    expected = {"accuracy": 50, "mean_class_accuracy": (100 + 100 / 3) / 2, "macro_f1": (1 + 2 / 4) / 2}
    assert result.measures["all"].metrics == pytest.approx(expected)
    assert result.measures["all"].breakdowns == {
        "accuracy_by_class": {"Letter": 100, "memo": pytest.approx(100 / 3)},
        "confusion": {"Letter → Letter": 1, "memo → memo": 1, "memo → (other)": 1, "memo → (no answer)": 1},
    }
    assert result.warnings == ['No answer for 1 of 4 samples: "4". They score as wrong.']


def test_a_whole_number_is_one_label_however_it_is_written():
    assert metrics("classification", {"t.csv": "id;label\na;1\nb;10"}, {"a.csv": "a;1,0\nb;10.00"})["accuracy"] == 100


def test_truth_needs_a_header():
    assert "expected a header row" in refusal("classification", {"t.csv": "1,a\n2,b"}, {"a.csv": "1,a"})


def test_options_name_the_columns_of_a_wide_truth():
    truth, submission = {"t.csv": "Year,Doc,Kind\n1999,a,memo\n2001,b,bill"}, {"a.csv": "kind,doc\nmemo,a\nmemo,b"}
    assert metrics("classification", truth, submission, id_column="doc", label_column="kind")["accuracy"] == 50
    assert 'expected "id" and "label"' in refusal("classification", truth, submission)


def test_a_split_does_not_name_a_class_that_only_other_samples_have():
    subsets = {"public": np.array([False, True, False, False])}
    result = evaluate("classification", TRUTH, {"a.csv": "2,letter"}, subsets=subsets)
    assert result.measures["public"].breakdowns == {
        "accuracy_by_class": {"memo": 0},
        "confusion": {"memo → (other)": 1},
    }


def test_the_confusion_breakdown_keeps_the_largest_cells_of_many_classes():
    content = "id,label\n" + "".join(f"{sample},c{min(sample, 999)}\n" for sample in range(1010))
    confusion = (
        evaluate("classification", {"t.csv": content}, {"a.csv": content}).measures["all"].breakdowns["confusion"]
    )
    assert (len(confusion), confusion["c999 → c999"]) == (500, 11)


def test_labels_that_look_alike_get_a_warning():
    warnings = evaluate("classification", TRUTH, {"a.csv": "1,1.5\n2,memo\n3,Memo.\n4,15"}).warnings
    assert warnings == ['Some labels look alike but count as different, such as "memo", "memo.".']
