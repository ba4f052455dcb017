import json
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evaluation import pipeline
from evaluation.packing import pack, unpack
from evaluation.registry import load_protocol
from tests.evaluation.running import evaluate, metrics, refusal, written

NAME = "oov-cropped-words"


def truth_file(*words):
    entries = [{"text_id": row, "transcription": text, "oov": oov} for row, (text, oov) in enumerate(words)]
    return {"truth.json": json.dumps(entries)}


def readings(answers):
    return {"results.json": json.dumps([{"text_id": str(row), "transcription": text} for row, text in answers.items()])}


@cache
def edit_distance(first, second):
    if not first or not second:
        return len(first + second)
    replaced = edit_distance(first[1:], second[1:]) + (first[0] != second[0])
    return min(replaced, edit_distance(first[1:], second) + 1, edit_distance(first, second[1:]) + 1)


TRUTH = truth_file(("TARONGA", True), ("PARK", False), ("ZOO", False), ("서울", True), ("###", False))


def test_case_counts_in_both_measures_and_dont_care_answers_are_not_scored():
    values = metrics(NAME, TRUTH, readings({0: " TARONGA ", 1: "Park", 2: "ZOO", 3: "x", 4: "y"}))
    assert values == {"balanced_crw": 75, "oov_crw": 100, "oov_ed": 0, "iv_crw": 50, "iv_ed": 3}


def test_a_missing_word_costs_its_length_and_the_warning_does_not_tell_dont_care_words_apart():
    result = evaluate(NAME, TRUTH, readings({1: "PARK", 2: "ZOO"}))
    assert result.measures["all"].metrics["oov_ed"] == 7
    assert result.warnings == ['No answer for 3 of 5 samples: "0", "3", "4". They are read as empty.']


def test_a_subset_of_samples_without_oov_words_is_balanced_on_iv_alone():
    subsets = {"public": np.array([False, True, True, False, False])}
    result = evaluate(NAME, TRUTH, readings({0: "TARONGA", 1: "PARK"}), subsets=subsets)
    assert result.measures["public"].metrics["balanced_crw"] == 50


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('[{"text_id": 1, "transcription": "a"}, {"text_id": 1.0, "transcription": "a"}]', '[1]: "1" appears twice'),
        ('[{"text_id": 1, "transcription": null}]', "[0].transcription: found null"),
        ('[{"image_id": 1, "text": []}]', "a file for the end-to-end task"),
        (json.dumps([{"text_id": 1, "transcription": "a" * 1001}]), "1,001 characters; the limit is 1,000"),
    ],
)
def test_a_bad_file_is_refused(content, message):
    assert message in refusal(NAME, TRUTH, {"results.json": content})


def test_words_of_one_image_form_a_cluster_and_everything_survives_packing():
    entries = [
        {"text_id": row, "transcription": "ab", "oov": row == 0, "image_id": image}
        for row, image in enumerate([7, None, "7", "8", None])
    ]
    protocol = load_protocol(NAME)
    with written({"truth.json": json.dumps(entries)}) as truth_sources, written(readings({3: "b"})) as sources:
        truth = unpack(pack(pipeline.read_truth(protocol, truth_sources)[0]), protocol.truth_type)
        scored = unpack(pack(pipeline.evaluate(protocol, truth, sources).scored), protocol.scored_type)
    assert truth.clusters.tolist() == [0, 2, 0, 1, 3]
    assert protocol.labels(truth) == ["ab"] * 5
    assert protocol.summarize(truth)["IV words"] == 4
    assert (scored.answers, scored.distances.tolist()) == (["", "", "", "b", ""], [2, 2, 2, 1, 2])


@settings(max_examples=40)
@given(
    st.lists(st.tuples(st.text("aA€", min_size=1, max_size=4), st.text("aA€😀", max_size=4)), min_size=1), st.randoms()
)
def test_scores_agree_with_a_plain_count_in_any_order(pairs, random):
    truth = truth_file(*((text, True) for text, _ in pairs))
    answers = {row: pairs[row][1] for row in random.sample(range(len(pairs)), len(pairs))}
    values = metrics(NAME, truth, readings(answers))
    assert values["oov_ed"] == sum(edit_distance(*pair) for pair in pairs)
    assert values["oov_crw"] == pytest.approx(100 * sum(text == answer for text, answer in pairs) / len(pairs))
    assert metrics(NAME, truth, truth)["balanced_crw"] == 100
