import json
from random import Random

import numpy as np
import pytest
from sklearn.metrics import precision_recall_fscore_support

from evaluation import pipeline
from evaluation.registry import load_protocol
from tests.evaluation.reports.reading import listed, report_on, rows, view
from tests.evaluation.running import evaluate, metrics, refusal, written

NAME = "key-information"
RECEIPTS = {
    "a": {"shop": "Corner Books", "total": "9.00"},
    "b": {"shop": "Mill Cafe", "items": [{"name": "tea"}, {"name": "tea"}, {"name": "bun"}]},
    "c": {},
}
FLAWED = {"a": {"shop": "Corner Books", "total": "9.0", "tax": "1"}, "b": {"items": {"name": ["bun", "tea"]}}}


def keyed(documents):
    return {"all.json": json.dumps(documents)}


def truth_of(files):
    with written(files) as sources:
        return pipeline.read_truth(load_protocol(NAME), sources)


TRUTH = keyed(RECEIPTS)


def test_counts_are_pooled_over_documents_and_fields():
    result = evaluate(NAME, TRUTH, keyed(FLAWED))
    assert result.measures["all"].metrics == pytest.approx({"precision": 3 / 5, "recall": 3 / 6, "f1": 6 / 11})
    by_field = {"items.name": 4 / 5, "shop": 2 / 3, "total": 0}
    assert result.measures["all"].breakdowns == {"f1_by_field": pytest.approx(by_field)}
    assert result.warnings == ['No answer for 1 of 3 samples: "c". They count as documents with nothing found.']


@pytest.mark.parametrize(
    ("true", "given", "f1"),
    [
        ('{"x": "a b"}', '{" x": " a \\n b "}', 1),
        ('{"x": "café"}', '{"x": "cafe\\u0301"}', 1),
        ('{"x": "a"}', '{"x": "A"}', 0),
        ('{"x": "a"}', '{"y": "a"}', 0),
        ('{"x": "9.00"}', '{"x": 9.00}', 1),
        ('{"x": 9.00}', '{"x": 9.0}', 0),
        ('{"x": ["12", "1e3", "true"]}', '{"x": [12, 1e3, true]}', 1),
        ('{"x": "a", "y": ""}', '{"x": ["a", " "], "z": null, "v": [], "w": {}}', 1),
        ('{"x": {"y": "a"}}', '{"x.y": [["a"]]}', 1),
        ('{"x": [{"n": "a", "p": "1"}, {"n": "b", "p": "2"}]}', '{"x": [{"n": "a", "p": 2}, {"n": "b", "p": 1}]}', 1),
        ('{"x": "a"}', '{"x": ["a", "a", "a"]}', 2 / 4),
        ('{"x": "a"}', '{"x": ["c", "b", "a"]}', 2 / 4),
        ('{"x": ["a", "a"]}', '{"x": "a"}', 2 / 3),
        ('{"x": "a"}', "{}", 0),
    ],
)
def test_pairs_of_field_and_value_are_compared_as_multisets(true, given, f1):
    assert metrics(NAME, {"a.json": true, "b.json": "{}"}, {"a.txt": given})["f1"] == pytest.approx(f1)


def test_truth_may_be_one_documents_own_file():
    assert metrics(NAME, {"a.json": json.dumps(RECEIPTS["a"])}, keyed({"a": RECEIPTS["a"]}))["f1"] == 1


def test_letter_case_can_be_ignored():
    truth, answers = keyed({"a": {"Shop": ["Straße", "b"]}}), keyed({"a": {"SHOP": "STRASSE", "shop": "B"}})
    assert metrics(NAME, truth, answers, case_sensitive=False)["f1"] == 1


def test_random_documents_score_as_scikit_learn_counts_their_pairs():
    random = Random(0)

    def documents():
        return {str(n): {field: random.choices("abc", k=random.randrange(4)) for field in "xy"} for n in range(60)}

    def has_each_pair(given):
        values = [fields[field] for fields in given.values() for field in "xy"]
        return [listed.count(value) > repeat for listed in values for value in "abc" for repeat in range(3)]

    true, given = documents(), documents()
    *scores, _ = precision_recall_fscore_support(has_each_pair(true), has_each_pair(given), average="binary")
    expected = dict(zip(("precision", "recall", "f1"), scores, strict=True))
    assert metrics(NAME, keyed(true), keyed(given)) == pytest.approx(expected)


FORMS = {
    "keyed": TRUTH,
    "keyed text": {"results.txt": json.dumps(RECEIPTS, indent=4).replace("\n", "\r\n").encode("utf-16")},
    "json each": {f"out/{name}.json": json.dumps(fields) for name, fields in RECEIPTS.items()},
    "text each": {f"{name}.txt": "\ufeff" + json.dumps(fields, indent=4) for name, fields in RECEIPTS.items()},
}


@pytest.mark.parametrize("notes", [{}, {"README.txt": "Our method"}, {"a.jpg": b"\xff\xd8\xff"}])
@pytest.mark.parametrize("files", FORMS.values(), ids=FORMS)
def test_documents_read_alike_in_every_form(files, notes):
    assert truth_of(files | notes)[0].values == truth_of(TRUTH)[0].values
    result = evaluate(NAME, TRUTH, files | notes)
    assert (result.measures["all"].metrics["f1"], len(result.warnings)) == (1, len(notes))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"a": {"x": "1", "x": "2"}}', 'r.json, ["a"]: "x" appears twice in one object'),
        ('{"a": {}, "a": {}}', 'r.json, ["a"]: "a" appears twice'),
        ('{"a": {"x": {"y": NaN}}}', 'r.json, ["a"]: "x.y" is NaN or infinity'),
        ('{"a": "{}"}', 'r.json, ["a"]: found ""{}""; expected an object of fields'),
        ('{"shop": "Mill Cafe"}', "One document's own file must be named after it"),
        ('[{"id": "a"}]', "or an object of these by document"),
        ("{'a': {}}", "it looks like printed Python"),
        ('{"a": {"x": "\\ud800"}}', "this escape is half of a character"),
        ("{}", "r.json: names no document"),
        ('{"a": {"x": ' + "[" * 50_000 + "]" * 50_000 + "}}", "nested too deeply"),
        (json.dumps({"a": {"x" * 150: {"y" * 150: 1}}}), "the limit is 200 characters"),
    ],
    ids=range(11),
)
def test_what_could_be_misread_is_refused(text, message):
    assert message in refusal(NAME, TRUTH, {"r.json": text})


def test_one_refusal_lists_every_broken_file():
    message = refusal(NAME, TRUTH, {"a.txt": "", "b.txt": '{"x": "1",\n}', "c.txt": "{}"})
    assert [line.split(",")[0] for line in message.splitlines()] == [
        "a.txt: the file is empty; write {} for no fields",
        "b.txt",
    ]


def test_the_number_of_values_is_limited():
    answers = keyed({"a": {"x": ["v"] * 100}})
    assert "the limit is 50 (total_values)" in refusal(NAME, TRUTH, answers, limits={"total_values": 50})


def test_truth_needs_a_value():
    assert "has no value at all" in refusal(NAME, keyed({"a": {"x": ""}}), TRUTH)


def test_an_organizer_is_warned_if_documents_were_taken_for_fields():
    assert truth_of(TRUTH)[1] == []
    assert "No field occurs in two documents" in truth_of(keyed({"data": RECEIPTS}))[1][0]


def test_guessing_the_name_of_a_hidden_field_tells_nothing():
    def seen(field):
        answers = keyed({"a": {"shop": "Corner Books", field: "tea"}})
        result = evaluate(NAME, TRUTH, answers, subsets={"public": np.array([True, False, True])})
        return result.measures, rows(view(report_on(NAME, TRUTH, answers, without=["b"]), "F1 by field"))

    assert seen("items.name") == seen("unheard of")


def test_result_pages_show_the_fields_side_by_side():
    report = report_on(NAME, TRUTH, keyed(FLAWED))
    assert rows(view(report, "F1 by field")) == [
        ["items.name", "3", "2", "2", "0.8000"],
        ["shop", "2", "1", "1", "0.6667"],
        ["total", "1", "1", "0", "0.0000"],
        ["(other fields)", "0", "1", "0", "0.0000"],
    ]
    assert (listed(report, show="Errors in shop"), listed(report, show="Wholly right")) == (["b"], ["c"])
    [grid] = report.sides[0].details(0)
    assert rows(grid) == [["shop", "Corner Books", "Corner Books"], ["total", "9.00", "9.0"], ["tax", "(none)", "1"]]
    assert [row[2].look for row in grid.rows] == ["right", "wrong", "wrong"]


def test_a_wrong_value_is_shown_beside_the_true_one_that_is_most_like_it():
    report = report_on(NAME, keyed({"a": {"price": ["0.85", "1.20"]}}), keyed({"a": {"price": "I.20"}}))
    assert rows(report.sides[0].details(0)[0]) == [["price", "0.85", "(none)"], ["price", "1.20", "I.20"]]
