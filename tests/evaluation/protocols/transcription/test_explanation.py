import json

from evaluation.reports.views import TextDifference
from tests.evaluation.reports.reading import listed, report_on, rows, view

TRUTH = {"a": "The old bridge", "b": "The river road", "c": "On", "d": "House", "e": "Secret"}
ANSWERS = {"a": "the old bridge", "b": "thc river road", "c": "0n!" + "x" * 999, "d": "", "e": "Sccret"}


def report(answers=ANSWERS):
    files = {"t.json": json.dumps(TRUTH)}, {"r.json": json.dumps(answers)}
    return report_on("transcription", *files, without=["e"], case_sensitive=False)


def test_each_chosen_sample_has_one_outcome_and_the_most_errors_come_first():
    assert rows(view(report(), "Outcomes")) == [
        ["Exact", "1"],
        ["CER up to 0.1", "1"],
        ["CER over 0.1", "1"],
        ["No answer", "1"],
    ]
    assert listed(report()) == ["c", "d", "b", "a"]


def test_confusions_include_dropped_and_added_characters():
    answers = TRUTH | {"a": "Thc oldbridge", "b": "Thc river road.", "e": "Sccret"}
    assert rows(view(report(answers), "The most confused characters")) == [
        ["e → c", "2"],
        ["(nothing) → .", "1"],
        ["(space) → (nothing)", "1"],
    ]


def test_a_sample_shows_the_texts_as_they_were_compared_and_cuts_a_giant_answer():
    [side] = report().sides
    assert side.preview(1) == TextDifference("the river road", "thc river road")
    assert side.preview(2).answer == "0n!" + "x" * 201 + "…"


def test_a_long_text_with_no_spaces_is_aligned_in_lines():
    lines = TextDifference("字" * 120, "字" * 120).lines()
    assert [sum(len(piece) for piece, _, _ in line) for line in lines] == [51, 51, 18]


def test_a_blank_sample_that_is_left_out_has_no_answer():
    [side] = report_on("transcription", {"t.json": '{"a": "x", "b": ""}'}, {"r.json": '{"a": "x"}'}).sides
    assert [side.verdict(sample).text for sample in (0, 1)] == ["Exact", "No answer"]
