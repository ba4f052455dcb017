import numpy as np
import pytest
from pytest import approx

from evaluation.protocols.detection import explanation, protocol
from tests.evaluation.protocols.detection.files import FAR, PROTOCOL, SQUARE, found, metrics, results, true, truth
from tests.evaluation.reports.reading import listed, report_on, rows, view
from tests.evaluation.running import evaluate


def test_a_perfect_entry_scores_1_and_sizes_without_an_object_are_absent():
    keys = ("ap", "ap50", "ap75", "ap_medium", "ar1", "ar10", "ar100")
    assert metrics(truth(true()), found()) == dict.fromkeys(keys, 1)


@pytest.mark.parametrize(("width", "expected"), [(19.9, 0), (20, 0.1), (30, 0.6), (39, 1)])
def test_an_iou_counts_at_each_threshold_that_it_reaches(width, expected):
    assert metrics(truth(true()), found([10, 10, width, 40]))["ap"] == approx(expected)


def test_precision_is_read_at_101_recalls():
    # It is 1 up to recall 0.5, and then 2/3.
    scores = metrics(truth(true(), true(image=2)), found(), found(FAR, 0.8), found(score=0.7, image=2))
    assert scores["ap"] == approx((51 + 50 * 2 / 3) / 101)


def test_leaving_an_image_out_loses_its_objects_without_a_warning():
    result = evaluate(PROTOCOL, truth(true(), true(image=2)), results(found()))
    assert (result.measures["all"].metrics["ap"], result.warnings) == (approx(51 / 101), [])


def test_a_copy_of_a_detection_is_false():
    scores = metrics(truth(true(), true(image=2)), found(), found(), found(score=0.1, image=2))
    assert scores["ap"] == approx((51 + 50 * 2 / 3) / 101)


def test_equal_scores_go_by_the_number_of_the_image_and_then_by_file_order():
    images = {10: "a.png", 9: "b.png"}
    assert metrics(truth(true(image=9), images=images), found(image=10), found(image=9))["ap"] == 1
    assert metrics(truth(true(image=10), images=images), found(image=10), found(image=9))["ap"] == 0.5
    assert metrics(truth(true()), found(FAR), found())["ap"] == 0.5


def test_equal_scores_go_by_text_where_the_ids_are_in_quotes():
    images = {"9": "a.png", "10": "b.png"}
    assert metrics(truth(true(image="10"), images=images), found(image="9"), found(image="10"))["ap"] == 1


@pytest.mark.parametrize("flag", [1, 1.0, True, "1"])
def test_any_number_of_detections_inside_a_crowd_count_neither_way(flag):
    crowd = true([100, 0, 100, 100], iscrowd=flag)
    assert metrics(truth(true(), crowd), found(FAR), found(FAR), found(score=0.1))["ap"] == 1


def test_the_stated_area_sets_the_size_and_a_border_is_in_both_ranges():
    scores = metrics(truth(true(area=32**2)), found())
    assert [key for key in scores if key.startswith("ap_")] == ["ap_small", "ap_medium"]


def test_only_the_best_detections_of_each_image_and_class_count():
    both, detections = truth(true(), true(category=2)), (found(FAR), found(score=0.5), found(score=0.1, category=2))
    assert [metrics(both, *detections)[key] for key in ("ap", "ar1", "ar10")] == [0.75, 0.5, 1]
    assert metrics(both, *detections, max_detections=1)["ap"] == 0.5


def test_a_class_with_no_object_in_a_split_is_not_in_its_figures():
    files = truth(true(), true(image=2, category=2)), results(found(), found(category=2), found(category=5))
    measures = evaluate(PROTOCOL, *files, subsets={"first": np.array([True, False])}).measures["first"]
    assert (measures.metrics["ap"], measures.breakdowns) == (1, {"ap_by_class": {"Text": 1}})


def test_masks_are_scored_by_their_pixels():
    left_half = found(segmentation=[[10, 10, 30, 10, 30, 50, 10, 50]])
    assert metrics(truth(true(segmentation=SQUARE)), left_half, shape="mask")["ap"] == approx(0.1)
    assert metrics(truth(true(segmentation=SQUARE)), left_half)["ap"] == 1


@pytest.mark.parametrize("shape", ["box", "mask"])
@pytest.mark.parametrize("detection", [found(), found(None, segmentation=SQUARE)])
def test_a_box_and_a_mask_stand_in_for_each_other(shape, detection):
    assert metrics(truth(true(segmentation=SQUARE)), detection, shape=shape)["ap"] == 1


def test_the_result_page_counts_outcomes_above_the_best_threshold():
    objects = truth(true(), true(FAR, category=2), true(image=2), true(FAR, image=2, category=2))
    detections = found(), found([100, 50, 25, 40], 0.7, category=2), found(FAR, 0.8, image=2), found(FAR, 0.1)
    report = report_on(PROTOCOL, objects, results(*detections))
    outcomes = view(report, "What became of the objects")
    assert rows(outcomes) == [["Found", "1"], ["Loose", "1"], ["Missed", "2"], ["False", "1"]]
    assert "a score below 0.7," in outcomes.note
    assert rows(view(report, "By class")) == [["Text", "0.5050", "2", "1", "1"], ["Table", "0.1515", "2", "1", "0"]]
    assert (listed(report), listed(report, show="Missed: Table")) == (["2", "1"], ["2"])


def test_masks_are_drawn_by_their_edges_or_past_a_limit_as_boxes(monkeypatch):
    notched = [[10, 10, 50, 10, 50, 30, 30, 30, 30, 50, 10, 50]]

    def corners():
        files = truth(true(segmentation=notched)), results(found(segmentation=notched))
        [overlay] = report_on(PROTOCOL, *files, shape="mask").sides[0].details(0)
        return [len(path.split()) // 2 for path in overlay.marks[0].paths]

    assert corners() == [6, 6]
    monkeypatch.setattr(protocol, "MOST_KEPT_MASK_BYTES", 10)
    assert corners() == [6, 4]
    monkeypatch.setattr(explanation, "MOST_DRAWN_MASK_BYTES", 10)
    assert corners() == [4, 4]
