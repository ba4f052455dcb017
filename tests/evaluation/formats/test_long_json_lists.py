import pytest

from evaluation.formats import json_lists
from tests.evaluation.running import metrics, refusal

IMAGE = '{"image_id": 1, "text": [{"transcription": "a", "vertices": [[0, 0], [9, 0], [9, 9], [0, 9]]}]}'


@pytest.mark.parametrize("entry", ["0", "[]", '"a"'])
def test_a_long_list_of_few_objects_is_refused_at_its_first_other_entry(entry, monkeypatch):
    monkeypatch.setattr(json_lists, "MANY_ENTRIES", 5)
    truth = {"t.json": f"[{IMAGE}]"}
    assert metrics("text-spotting", truth, truth)["hmean"] == 1
    message = refusal("text-spotting", truth, {"r.json": f"[{IMAGE} ,\n{entry}, {entry}]"})
    assert message == 'r.json, [1]: found something else; expected an object with "image_id" and "text"'
