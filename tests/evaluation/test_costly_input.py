"""Input that is small, but could take very long or very much memory."""

import json

import numpy as np
import pytest

from evaluation.formats import json_lists, json_problems
from evaluation.protocols.evaltex import overlay
from tests.evaluation.protocols.evaltex.files import files_of, painted, score
from tests.evaluation.running import metrics, refusal

CROPPED = {"t.json": '[{"text_id": 1, "transcription": "a", "oov": true}]'}


def image(outlines):
    words = [{"transcription": "a", "oov": True, "vertices": vertices} for vertices in outlines]
    return {"words.json": json.dumps([{"image_id": 1, "text": words}])}


def test_counting_problems_stops():
    lines = refusal("oov-cropped-words", CROPPED, {"r.json": json.dumps([{}] * 6_000)}).splitlines()
    assert (len(lines), lines[-1]) == (21, "and at least 9,980 more problems")


def test_a_very_long_list_is_refused_at_its_first_bad_entry(monkeypatch):
    monkeypatch.setattr(json_lists, "MANY_ENTRIES", 1)
    assert metrics("oov-cropped-words", CROPPED, CROPPED)["oov_crw"] == 100
    message = refusal("oov-cropped-words", CROPPED, {"r.json": CROPPED["t.json"].replace("]", ", {}, {}]")})
    assert message == 'r.json, [1]: found something else; expected an object with "text_id" and "transcription"'


def test_a_very_long_list_is_not_searched_unless_its_entries_count_as_records(monkeypatch):
    monkeypatch.setattr(json_problems, "SEARCHED_BYTES", 10)
    message = refusal("oov-end-to-end", image([]), {"r.json": '[{"image_id": 1, "text": [0, 0, 0, 0]}]'})
    assert message.startswith("r.json, [0].text: ") and "\n" not in message


@pytest.mark.parametrize("turned", [False, True])
@pytest.mark.parametrize(("whisker", "recall"), [(0.0099, 1), (0.0101, 0)])
def test_a_detection_with_a_page_long_whisker_matches_by_its_area(whisker, recall, turned):
    # The whisker is a triangle of 10,000 x `whisker` square pixels, on a word of 100.
    word = np.array([[0, 0], [10, 0], [10, 10], [0, 10]])
    detection = np.array([[0, 0], [10, 0], [20_010, 9_000], [10, whisker], [10, 10], [0, 10]])
    large_word = word * 2 - 50
    sign = -1 if turned else 1
    truth, results = image([(sign * word).tolist(), (sign * large_word).tolist()]), image([(sign * detection).tolist()])
    assert metrics("oov-end-to-end", truth, results)["all_recall"] == recall / 2


def test_a_pile_of_large_boxes_is_refused_but_not_one_of_small_boxes():
    truth, limits = files_of([(0, 0, 10, 10)]), {"large_box_overlaps": 5}
    assert "the limit is 5 an image" in refusal("evaltex", truth, files_of([(0, 0, 200, 101)] * 4), limits=limits)
    for boxes in ([(0, 0, 200, 101)] * 3, [(0, 0, 200, 100)] * 4, [(0, top, 900, 10) for top in range(0, 90, 10)]):
        assert metrics("evaltex", truth, files_of(boxes), limits=limits)["recall"] == 1


def test_a_noisy_mask_is_refused():
    stripes = files_of(painted([(0, 0, 1, 20), (2, 0, 1, 20)]))
    assert metrics("evaltex", stripes, stripes, limits={"mask_runs": 40})["f_score"] == 1
    assert "has 40 runs of white pixels" in refusal("evaltex", stripes, stripes, limits={"mask_runs": 39})


@pytest.mark.parametrize("few", [1, 1_000])
def test_overlapping_boxes_cover_a_mask_once(monkeypatch, few):
    monkeypatch.setattr(overlay, "FEW_BOXES", few)
    # 6 x 5.5 and 6 x 6 share 2 x 1.5, and lie on a square of 100 pixels.
    scores = score(painted([(0, 0, 10, 10)]), [(0, 0, 6, 5.5), (4, 4, 6, 6)])
    assert (scores["recall"], scores["precision"]) == pytest.approx((0.66, 1))
