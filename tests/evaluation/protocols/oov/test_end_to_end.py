import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evaluation import pipeline
from evaluation.packing import pack, unpack
from evaluation.registry import load_protocol
from tests.evaluation.running import evaluate, metrics, refusal, written
from tests.evaluation.scenes import ZOO, box, detection, grid_outlines, images, word

NAME = "oov-end-to-end"
scenes = st.lists(st.builds(word, st.sampled_from(["a", "b", "###"]), grid_outlines, st.booleans()), max_size=3)


def rates(truth, detections, **options):
    values = metrics(NAME, images(truth), images(detections), **options)
    return values["all_precision"], values["all_recall"]


def read_truth(files, **options):
    with written(files) as sources:
        return pipeline.read_truth(load_protocol(NAME, options), sources)


def test_case_matters_and_both_subsets_share_the_false_positives():
    found = [detection("TARONGA", box(0)), detection("ZOOLOGICAL", box(0, 40)), detection("Park", box(0, 80))]
    assert metrics(NAME, images(ZOO), images(found)) == pytest.approx(
        {"balanced_hmean": 7 / 12}
        | {"all_precision": 2 / 3, "all_recall": 2 / 3, "all_hmean": 2 / 3}
        | {"oov_precision": 1 / 2, "oov_recall": 1, "oov_hmean": 2 / 3}
        | {"iv_precision": 1 / 2, "iv_recall": 1 / 2, "iv_hmean": 1 / 2}
    )


def test_counts_are_pooled_over_images():
    assert metrics(NAME, images(ZOO, ZOO[:1]), images([], ZOO[:1]))["all_recall"] == 1 / 4


def test_no_detections_score_zero():
    assert set(metrics(NAME, images(ZOO), images([])).values()) == {0}


@pytest.mark.parametrize(
    "ignored", [word("a", box(200), legible=False), word(" ", box(200)), word("###", box(200)), word("서울", box(200))]
)
def test_a_dont_care_word_is_not_missed_and_excuses_detections_in_it(ignored):
    found = [detection("a", box(0)), detection("x", box(200, width=10)), detection("y", box(249))]
    assert rates([word("a", box(0)), ignored], found) == (1, 1)


@pytest.mark.parametrize("matching", ["text-first", "geometry-first"])
def test_half_in_each_of_two_dont_care_words_is_false(matching):
    truth = [word("a", box(0)), word("###", box(200)), word("###", box(300))]
    assert rates(truth, [detection("a", box(0)), detection("x", box(250))], matching=matching) == (0.5, 1)


@pytest.mark.parametrize(("matching", "recall"), [("text-first", 1), ("geometry-first", 0)])
def test_only_text_first_finds_a_word_under_a_dont_care_word(matching, recall):
    assert rates([word("###", box(0)), word("a", box(0))], [detection("a", box(0))], matching=matching)[1] == recall


@pytest.mark.parametrize(("matching", "expected"), [("text-first", (0.5, 1)), ("geometry-first", (0, 0))])
def test_only_geometry_first_lets_a_confident_misreading_take_the_word(matching, expected):
    found = [detection("a", box(0), 0.1), detection("x", box(0), 0.9)]
    assert rates([word("a", box(0))], found, matching=matching) == expected


def test_confidence_defaults_to_zero():
    found = [detection("x", box(0), -1), {"transcription": "a", "vertices": box(0)}]
    assert rates([word("a", box(0))], found, matching="geometry-first") == (0.5, 1)


def test_a_detection_takes_the_word_that_it_overlaps_most():
    truth = [word("a", box(0)), word("a", box(20), oov=True)]
    values = metrics(NAME, images(truth), images([detection("a", box(15))]))
    assert (values["oov_recall"], values["iv_recall"]) == (1, 0)


@pytest.mark.parametrize(("alphabet", "recall"), [("", 0.5), ("aé", 0.5), ("a", 1)])
def test_the_alphabet_decides_which_words_are_scored(alphabet, recall):
    assert rates([word("a", box(0)), word("é", box(200))], [detection("a", box(0))], alphabet=alphabet)[1] == recall


def test_the_default_alphabet_has_99_characters_and_no_space():
    alphabet = load_protocol(NAME).options.alphabet
    assert len(set(alphabet)) == 99
    assert set('€£¥°₹\\"') < set(alphabet) and " " not in alphabet


def test_text_is_compared_stripped_and_composed():
    assert rates([word("café", box(0))], [detection(" cafe\u0301\t", box(0))], alphabet="") == (1, 1)


def test_an_outline_may_run_either_way_and_repeat_its_first_point():
    result = evaluate(NAME, images(ZOO[:1]), images([detection("TARONGA", [*box(0), [0, 0]][::-1])]))
    assert (result.measures["all"].metrics["all_hmean"], result.warnings) == (1, [])


def test_a_crossed_outline_becomes_its_hull_with_a_warning():
    result = evaluate(NAME, images(ZOO[:1]), images([detection("TARONGA", [[0, 0], [100, 0], [0, 20], [100, 20]])]))
    assert result.measures["all"].metrics["all_hmean"] == 1
    assert "1 self-crossing outline by the convex hull (first: results.json, [0].text[0])" in result.warnings[0]


def test_an_outline_with_no_area_matches_nothing_and_is_not_excused():
    flat = box(0, 10, height=0)
    truth = [word("a", flat), word("###", box(0)), word("b", box(200))]
    assert rates(truth, [detection("a", flat), detection("b", box(200))]) == (0.5, 0.5)


def test_with_one_subset_the_balanced_score_is_its_own_and_only_the_organizer_is_warned():
    result = evaluate(NAME, images(ZOO[1:]), images(ZOO[1:2]))
    assert (result.measures["all"].metrics["balanced_hmean"], result.warnings) == (pytest.approx(2 / 3), [])
    assert "no scored OOV word" in read_truth(images(ZOO[1:]))[1][0]


def test_a_vocabulary_flags_the_words_that_have_no_flag(tmp_path):
    (tmp_path / "words.txt").write_text("ZOOLOGICAL \r\n\r\nPARK\r\ntaronga", encoding="utf-16")
    unflagged = images([detection(each["transcription"], each["vertices"]) for each in ZOO])
    truth, _ = read_truth(unflagged, vocabulary=str(tmp_path / "words.txt"))
    assert truth.oov.tolist() == [True, False, False]
    assert '[0].text[2]: has no "oov"' in refusal(NAME, unflagged, unflagged)
    assert "option vocabulary" in refusal(NAME, unflagged, unflagged, vocabulary=str(tmp_path / "absent"))


def test_the_summary_counts_each_kind_of_word():
    truth, _ = read_truth(images(ZOO, [word("###", box(0), oov=True)]))
    assert load_protocol(NAME).summarize(truth) == (
        {"Images": 2, "Scored words": 3, "Don't-care words": 1, "OOV words": 1, "IV words": 2}
    )


def test_a_missing_image_has_no_detections_and_a_warning():
    result = evaluate(NAME, images(ZOO, ZOO), images(ZOO))
    assert result.measures["all"].metrics["all_recall"] == 0.5
    assert result.warnings == ['No answer for 1 of 2 samples: "2". They count as having no detections.']


@pytest.mark.parametrize(
    ("limits", "message"),
    [
        ({"detections_per_image": 2}, "[0]: found 3 words in one image; the limit is 2"),
        ({"outline_points": 3}, "[0].text[1]: found an outline of 4 points; the limit is 3"),
        ({"transcription_characters": 9}, "[0].text[1]: found a transcription of 10 characters; the limit is 9"),
    ],
)
def test_a_limit_is_named_when_passed(limits, message):
    assert message in refusal(NAME, images([word("a", box(0)[:3])]), images(ZOO), limits=limits)


@pytest.mark.parametrize(
    ("found", "message"),
    [
        ([detection("a", box(0))] * 20_000, "[0]: found 20,000 words in one image; the limit is 10,000"),
        ([detection("a", box(0) * 50_000)], "[0].text[0]: found an outline of 200,000 points; the limit is 1,000"),
        ([detection("a", box(1e300))], "[0].text[0]: found a coordinate of size 1e+300"),
    ],
)
def test_enormous_input_is_refused(found, message):
    assert message in refusal(NAME, images(ZOO), images(found))


def test_truth_and_results_survive_packing_with_what_a_result_page_needs():
    first = {"image_id": 1, "image_name": "zoo.jpg", "image_width": 640, "image_height": 480, "text": ZOO}
    files = {"truth.json": json.dumps([first, {"image_id": 2, "text": ZOO[:1]}])}
    protocol = load_protocol(NAME)
    truth = unpack(pack(read_truth(files)[0]), protocol.truth_type)
    answers = [{"image_id": 2, "text": [detection("x", box(5), 0.25)]}, {"image_id": 1, "text": ZOO}]
    with written({"results.json": json.dumps(answers)}) as sources:
        scored = unpack(pack(pipeline.evaluate(protocol, truth, sources).scored), protocol.scored_type)

    assert (truth.image_names, truth.image_sizes.tolist()) == (["zoo.jpg", ""], [[640, 480], [0, 0]])
    assert [truth.words.texts[row] for row in truth.words.rows_of(1)] == ["TARONGA"]
    [row] = scored.detections.rows_of(1)
    assert (scored.detections.texts[row], scored.detections.confidences[row]) == ("x", 0.25)
    assert (scored.detections.outlines.outline(row).tolist(), scored.matches.found_words[row]) == (box(5), 3)


@settings(max_examples=25)
@given(st.lists(st.tuples(scenes, scenes), min_size=1, max_size=4), st.randoms())
def test_the_order_of_images_never_matters(pairs, random):
    def shuffled(files):
        entries = json.loads(files["results.json"])
        return {"shuffled.json": json.dumps(random.sample(entries, len(entries)))}

    truth, results = (images(*side) for side in zip(*pairs, strict=True))
    assert metrics(NAME, shuffled(truth), shuffled(results)) == metrics(NAME, truth, results)


@settings(max_examples=25)
@given(st.lists(grid_outlines, max_size=5))
def test_truth_scores_full_marks_against_itself(outlines):
    with_area = [points for points in outlines if np.linalg.matrix_rank(np.subtract(points, points[0])) == 2]
    truth = images(ZOO, [word("a", points) for points in with_area])
    assert set(metrics(NAME, truth, truth).values()) == {1}


@settings(max_examples=25)
@given(scenes, scenes, scenes)
def test_truth_outside_a_subset_changes_none_of_its_numbers_and_no_warning(public, private, other_private):
    subsets = {"public": np.array([True, False])}
    results = images(public[::-1], private)
    first, second = (
        evaluate(NAME, images(public, each), results, subsets=subsets) for each in (private, other_private)
    )
    assert (first.measures, first.warnings) == (second.measures, second.warnings)


def test_numbers_in_quotes_and_opencv_contours_score_alike():
    contour = [[[str(x), y]] for x, y in box(0)]
    results = images([detection("TARONGA", box(0, 500), "0.9"), detection("TARONGA", contour, "1e-1")])
    assert metrics(NAME, images(ZOO), results)["oov_precision"] == 0.5
    assert refusal(NAME, images(ZOO), images([detection("a", contour, "nan")])) == (
        'results.json, [0].text[0].confidence: found the text "nan"; expected a finite number'
    )
