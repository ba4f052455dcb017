"""The second ranking, which compares unions and so cannot be raised by joining detections."""

import numpy as np
import pytest

from evaluation import pipeline, statistics
from evaluation.packing import pack, unpack
from evaluation.protocols.evaltex.layout import TextScored
from evaluation.registry import load_protocol
from evaluation.reports.report import Report, Samples
from evaluation.tallies import Totals
from tests.evaluation import running
from tests.evaluation.protocols.evaltex.files import Word, dataset_xml, painted, score


def rates(metrics):
    return metrics["area_precision"], metrics["area_recall"]


def test_a_line_that_ties_false_blobs_to_a_word_lowers_the_area_score():
    size = (400, 200)
    words = [(10, 10 + 25 * row, 100, 20) for row in range(7)]
    blobs = [(130 + 25 * column, 12, 15, 15) for column in range(10)]
    truth = painted(words, size)
    honest, tied = (score(truth, painted(words + blobs + line, size)) for line in ([], [(110, 20, 250, 1)]))
    assert honest["f_score"] < 0.6 < 0.94 < tied["f_score"]
    # 14,000 pixels of words, 2,250 of blobs, and 110 of the line between them.
    assert rates(honest) == pytest.approx((14_000 / 16_250, 1))
    assert rates(tied) == pytest.approx((14_000 / 16_360, 1))
    assert [ranking.metric for ranking in load_protocol("evaltex").rankings] == ["f_score", "area_f_score"]


def test_what_lies_in_a_rejected_object_is_left_out_on_both_sides():
    truth = [Word(0, 0, 100, 10), Word(80, 0, 40, 10, rejected=True)]
    assert rates(score(truth, [(40, 0, 100, 10)])) == pytest.approx((40 / 60, 40 / 80))


def test_the_gaps_of_a_region_are_not_text():
    assert rates(score([Word(0, 0, 30, 10, 1), Word(70, 0, 30, 10, 1)], [(0, 0, 100, 10)])) == (0.6, 1)


def test_fractional_boxes_take_their_share_of_a_mask():
    square, boxes = painted([(0, 0, 10, 10)]), [(0, 0, 6, 5.5), (4, 4, 6.5, 6), (20, 0, 2.5, 2)]
    # The first two share 2 x 1.5, and the second has 0.5 x 6 outside the square.
    assert rates(score(square, boxes)) == pytest.approx((66 / 74, 66 / 100))
    assert rates(score(boxes, square)) == pytest.approx((66 / 100, 66 / 74))


def test_detections_inside_rejected_objects_leave_no_rounding_error_to_divide():
    truth = [Word(0.1, 0.1, 70.7, 30.3, rejected=True), Word(3.3, 1.7, 20.1, 9.9)]
    assert rates(score(truth, [(3.3, 1.7, 20.1, 9.9), (7.7, 5.1, 33.3, 11.1)])) == (0, 0)


TRUTH = dataset_xml({"a": [(0, 0, 10, 10)], "b": [(0, 0, 30, 10)], "c": []})
RESULTS = dataset_xml({"a": [(0, 0, 10, 10)], "c": [(0, 0, 10, 10)]})


def test_areas_are_pooled_over_the_images_of_a_split_and_can_be_resampled(monkeypatch):
    monkeypatch.setattr(statistics, "FEWEST_UNITS", 3)
    everything = np.ones(3, dtype=bool)
    result = running.evaluate("evaltex", TRUTH, RESULTS, subsets={"all": everything, "ab": np.arange(3) < 2})
    assert rates(result.measures["all"].metrics) == (1 / 2, 1 / 4)
    assert rates(result.measures["ab"].metrics) == (1, 1 / 4)
    protocol = load_protocol("evaltex")
    with running.written(TRUTH) as sources:
        truth, _ = pipeline.read_truth(protocol, sources)
    resampled = statistics.replicates(protocol, truth, result.scored.tallies, everything)["area_f_score"]
    assert (resampled.min(), resampled.max()) == (0, 1)


def test_a_result_from_before_the_areas_still_has_its_pages_and_reports():
    result, protocol = running.evaluate("evaltex", TRUTH, RESULTS), load_protocol("evaltex")
    for name in ("true_area", "detected_area", "shared_area"):
        del result.scored.tallies.columns[name]
    with running.written(TRUTH) as sources:
        truth, _ = pipeline.read_truth(protocol, sources)
    scored, chosen = unpack(pack(result.scored), TextScored), np.ones(3, dtype=bool)
    assert "area_f_score" not in protocol.compute(Totals(scored.tallies, chosen.astype(float)))
    assert b'recall="0.5"' in dict(protocol.report_files(truth, scored, chosen))["global.xml"]
    [side] = Report.of(protocol, Samples(truth, chosen), scored, result.measures["all"]).sides
    assert side.verdict(0).text == "F 1.00, found 1 of 1, 0 false"
