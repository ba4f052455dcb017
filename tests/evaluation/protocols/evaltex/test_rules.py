import math

import pytest

from evaluation.protocols.evaltex.layout import Match
from tests.evaluation import running
from tests.evaluation.protocols.evaltex.files import Word, dataset_xml, evaluate, painted, score


def test_quantity_times_quality_gives_the_global_values():
    metrics = score([(0, 0, 40, 10), (0, 50, 40, 10)], [(10, 0, 60, 10), (200, 0, 5, 5), (300, 0, 5, 5)])
    assert metrics == pytest.approx(
        {
            "recall": 3 / 8,
            "recall_quantity": 1 / 2,
            "recall_quality": 3 / 4,
            "precision": 1 / 6,
            "precision_quantity": 1 / 3,
            "precision_quality": 1 / 2,
            "f_score": 3 / 13,
            "fragmentation": 1,
            "area_recall": 300 / 800,
            "area_precision": 300 / 650,
            "area_f_score": 600 / 1_450,
        }
    )


@pytest.mark.parametrize(("penalty", "recall"), [(False, 0.9), (True, 0.9 / (1 + math.log(3)))])
def test_split_counts_its_overlaps_once(penalty, recall):
    metrics = score([(0, 0, 100, 10)], [(0, 0, 40, 10), (30, 0, 40, 10), (60, 0, 30, 10)], split_penalty=penalty)
    assert (metrics["recall"], metrics["precision"], metrics["fragmentation"]) == pytest.approx((recall, 1, 3))


@pytest.mark.parametrize(("regions", "precision"), [((None, None), 0.6), ((1, 2), 0.6), ((1, 1), 1)])
def test_merge_pays_for_the_gap_unless_the_words_share_a_region(regions, precision):
    truth = [(0, 0, 30, 10, regions[0]), (70, 0, 30, 10, regions[1])]
    assert score(truth, [(0, 0, 100, 10)])["precision"] == pytest.approx(precision)


def test_region_spans_only_its_linked_words():
    truth = [(0, 0, 30, 10, 1), (50, 0, 30, 10, 1), (110, 0, 30, 10, 1)]
    assert score(truth, [(0, 0, 100, 10)])["precision"] == pytest.approx(0.8)


@pytest.mark.parametrize("unit", [1, 0.1])
@pytest.mark.parametrize(("reach", "found"), [(63, 0.5), (64, 1)])
def test_neighbour_links_only_past_a_tenth_of_its_area(reach, found, unit):
    truth = [(0, 0, 50 * unit, 7), (60 * unit, 0, 30 * unit, 7)]
    assert score(truth, [(0, 0, reach * unit, 7)])["recall_quantity"] == found


def test_any_overlap_links_a_detection_to_its_best_object():
    assert score([(0, 0, 100, 100)], [(99, 99, 50, 50)])["recall"] == pytest.approx(1e-4)


def test_boxes_that_touch_do_not_overlap():
    assert score([(0.1, 0, 0.2, 10)], [(0.3, 0, 5, 10)])["recall_quantity"] == 0


def test_tie_goes_to_the_first_object():
    assert evaluate([(30, 0, 20, 10), (0, 0, 20, 10)], [(19, 0, 12, 10)]).scored.coverage.tolist() == [0.05, 0]


def test_word_inside_the_best_object_needs_its_own_detection():
    assert score([(0, 0, 100, 40), (10, 10, 20, 10)], [(0, 0, 100, 40)])["recall"] == 0.5


def test_rejected_word_is_not_scored_and_its_detection_is_not_false():
    truth = [(0, 0, 30, 10), Word(0, 50, 30, 10, rejected=True), Word(0, 90, 30, 10, rejected=True)]
    assert set(score(truth, [(0, 0, 30, 10), (0, 50, 10, 10)]).values()) == {1}


def test_rejected_word_in_a_merge_counts_as_text():
    assert score([(0, 0, 30, 10), Word(40, 0, 10, 10, rejected=True)], [(0, 0, 50, 10)])["precision"] == 0.8


def test_box_with_no_area_matches_nothing():
    metrics = score([(0, 0, 30, 10), (5, 5, 0, 3)], [(0, 0, 30, 10), (5, 5, 0, 3)])
    assert (metrics["recall"], metrics["precision"]) == (0.5, 0.5)


@pytest.mark.parametrize(("truth", "detections"), [([], []), ([(0, 0, 5, 5)], []), ([], [(0, 0, 5, 5)])])
def test_zero_denominators_give_zero(truth, detections):
    assert set(score(truth, detections).values()) == {0}


def test_counts_are_pooled_over_images():
    row = [(20 * column, 0, 10, 10) for column in range(3)]
    truth, results = dataset_xml({"a": row[:1], "b": row}), dataset_xml({"a": row[:1], "b": []})
    assert running.metrics("evaltex", truth, results)["recall"] == 0.25


def test_pixels_that_meet_at_a_corner_are_one_object():
    staircase = painted([(0, 0, 2, 2), (2, 2, 2, 2), (39, 5, 1, 1), (0, 6, 1, 1)])
    assert evaluate(staircase, painted([(0, 0, 2, 2)])).scored.coverage.tolist() == [0.5, 0, 0]


def test_pixel_is_the_unit_square_at_its_coordinates():
    metrics = score(painted([(2, 3, 4, 2)]), [(2.5, 3, 7, 2)])
    assert (metrics["recall"], metrics["precision"]) == (3.5 / 4, 0.5)


def test_each_shape_is_given_its_kind_of_match():
    truth = [(0, 0, 9, 5), (0, 10, 9, 5), (0, 20, 4, 5), (5, 20, 4, 5), (0, 30, 4, 5), (5, 30, 4, 5), (0, 40, 9, 5)]
    results = [(0, 0, 9, 5), (0, 10, 4, 5), (5, 10, 4, 5), (0, 20, 9, 5), (0, 30, 7, 5), (7, 30, 2, 5), (50, 0, 1, 1)]
    scored = evaluate([*truth, Word(0, 50, 9, 5, rejected=True)], [*results, (0, 50, 9, 5)]).scored
    assert " ".join(Match(kind).name for kind in scored.object_matches) == (
        "ONE_TO_ONE SPLIT MERGE MERGE MERGE MANY_TO_MANY NONE REJECTED"
    )
    assert " ".join(Match(kind).name for kind in scored.detection_matches) == (
        "ONE_TO_ONE SPLIT SPLIT MERGE MANY_TO_MANY SPLIT NONE REJECTED"
    )


def test_histograms_count_the_linked_objects_in_ten_bins():
    truth = [(0, 20 * row, 10, 10) for row in range(3)]
    breakdowns = evaluate(truth, [(0, 0, 3, 10), (0, 20, 20, 10)]).measures["all"].breakdowns
    assert list(breakdowns["coverage_histogram"].values()) == [0, 0, 0, 1, 0, 0, 0, 0, 0, 1]
    assert list(breakdowns["accuracy_histogram"].values()) == [0, 0, 0, 0, 0, 1, 0, 0, 0, 1]
