import pytest

from evaluation.findings import Findings, Refusal
from evaluation.formats.names import AMBIGUOUS, UNKNOWN, SampleIndex, require_distinct

SAMPLES = ["a/one.jpg", "b/one.jpg", "Two.png", "two.png", "three.jpg", "three.tif", "7", "page.recto", "café.jpg"]


def place(row):
    return "results.csv", f"line {row + 1}"


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("b/one.jpg", 1),
        (r"C:\My data\B\ONE.png", 1),
        (r"C:\\data\\a\\one", 0),
        ("one.jpg", AMBIGUOUS),
        ("c/one.jpg", AMBIGUOUS),
        ("two.png", 3),
        ("images/Two.png", 2),
        ("TWO", AMBIGUOUS),
        ("x/THREE.TIF", 5),
        ("three", AMBIGUOUS),
        ("7.jpg", 6),
        ("7.0", 6),
        ("70", UNKNOWN),
        ("page.verso", UNKNOWN),
        ("CAFE\u0301", 8),
        ("", UNKNOWN),
    ],
)
def test_the_exact_name_wins_then_the_longest_end_of_the_path(name, expected):
    assert SampleIndex(SAMPLES).find([name]).tolist() == [expected]


def test_many_samples_with_one_file_name_are_told_apart_by_folder():
    index = SampleIndex([f"{folder}/frame.jpg" for folder in range(2000)])
    assert index.find([rf"D:\set\{folder}\frame.jpg" for folder in range(2000)]).tolist() == list(range(2000))


def test_no_names_and_no_samples_are_no_special_case():
    assert SampleIndex(SAMPLES).find([]).tolist() == []
    assert SampleIndex([]).find(["a"]).tolist() == [UNKNOWN]


def test_unknown_ambiguous_and_repeated_names_are_refused_together():
    findings = Findings()
    SampleIndex(SAMPLES).locate(["7", "eight", "three", "7.jpg"], place, findings)
    with pytest.raises(Refusal) as raised:
        findings.refuse_if_any()
    assert str(raised.value).splitlines() == [
        'results.csv, line 2: "eight" is not a sample of this task',
        'results.csv, line 3: "three" is ambiguous: several samples fit; give its folder and extension',
        'results.csv, line 4: "7.jpg" appears twice (first at results.csv, line 1); expected it once',
    ]


@pytest.mark.parametrize("samples", ["abcde", "edcba"])
def test_the_warning_of_missing_samples_does_not_show_the_order_of_the_truth(samples):
    findings = Findings()
    index = SampleIndex(list(samples))
    index.warn_of_missing(index.locate(["b"], place, findings), "score as wrong", findings)
    assert findings.warnings == ['No answer for 4 of 5 samples: "a", "c", "d", …. They score as wrong.']


def test_repeats_are_found_without_truth():
    findings = Findings()
    require_distinct(["a"] * 30 + ["b"], place, findings)
    assert findings.problem_count == 29
