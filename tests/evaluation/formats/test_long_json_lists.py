import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import Struct

from evaluation.findings import Findings
from evaluation.formats import json_lists
from evaluation.formats.files import InputFile
from tests.evaluation.running import metrics, refusal

IMAGE = '{"image_id": 1, "text": [{"transcription": "a", "vertices": [[0, 0], [9, 0], [9, 9], [0, 9]]}]}'


@pytest.mark.parametrize("entry", ["0", "[]", '"a"'])
def test_a_long_list_of_few_objects_is_refused_at_its_first_other_entry(entry, monkeypatch):
    monkeypatch.setattr(json_lists, "MANY_ENTRIES", 5)
    truth = {"t.json": f"[{IMAGE}]"}
    assert metrics("text-spotting", truth, truth)["hmean"] == 1
    message = refusal("text-spotting", truth, {"r.json": f"[{IMAGE} ,\n{entry}, {entry}]"})
    assert message == 'r.json, [1]: found something else; expected an object with "image_id" and "text"'


class Entry(Struct):
    id: int


def split(data, run_bytes):
    file, findings = InputFile("a.json", len(data), lambda: data), Findings()
    return json_lists.split_entries(file, Entry, findings, run_bytes=run_bytes), findings.refusal().problems


LIKE_A_CUT = [{"id": 1}, {"id": [{"id": 2}, {"id": 3}]}, {"id": '}, {"id"'}, {"other": 4, "id": 5}, [6], "]"]


@given(st.lists(st.sampled_from(LIKE_A_CUT), max_size=12), st.integers(1, 40), st.sampled_from([None, 1]))
def test_runs_hold_the_entries_of_their_list(others, run_bytes, indent):
    listed = [{"id": 0}, *others]
    entries, problems = split(json.dumps(listed, indent=indent).encode(), run_bytes)
    assert ([json.loads(bytes(entry)) for entry in entries.singly(entries.values)], problems) == (listed, [])


def test_a_plain_list_is_cut_between_entries():
    entries, _ = split(json.dumps([{"id": number} for number in range(3)]).encode(), run_bytes=12)
    assert list(map(bytes, entries.values)) == [b'{"id": 0}, {"id": 1}', b' {"id": 2}']


@pytest.mark.parametrize("end", [b"", b",]", b"]]", b"] x", b"]\f", b'], [{"id": 9}]', b', {"id": NaN}]'])
def test_a_list_that_ends_badly_is_read_as_without_runs(end):
    data = b'[{"id": 1}, {"id": 2}, {"id": 3}' + end
    assert split(data, run_bytes=5) == split(data, run_bytes=0)
