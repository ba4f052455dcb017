"""What holds for the files of all four scene-text protocols."""

import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evaluation import pipeline
from evaluation.findings import Refusal
from evaluation.registry import load_protocol
from tests.evaluation.running import evaluate, metrics, written
from tests.evaluation.scenes import ZOO, images

LINES = {"gt_img_1.txt": "0,0,100,0,100,20,0,20,PARK\n0,40,100,40,100,60,0,60,###\n"}
TRUTHS = {
    "oov-end-to-end": images(ZOO),
    "oov-cropped-words": {"truth.json": json.dumps([{"text_id": 1, "transcription": "PARK", "oov": True}])},
    "icdar2015-localization": LINES,
    "icdar2015-end-to-end": LINES,
}
PIECES = [b"NaN", b"1e308", b"-", b'"', b"[", b"]", b"{}", b",", b"null", b"\xff", b"\\ud800", b"9" * 5000, b"[" * 5000]


@pytest.mark.parametrize("name", TRUTHS)
@given(start=st.integers(0, 300), length=st.integers(0, 6), piece=st.sampled_from(PIECES) | st.binary(max_size=6))
def test_damaged_files_give_a_score_or_a_refusal(name, start, length, piece):
    [(file, content)] = TRUTHS[name].items()
    at = start % len(content)
    damaged = {file: content[:at].encode() + piece + content[at + length :].encode()}
    for truth, results in ((TRUTHS[name], damaged), (damaged, damaged), (TRUTHS[name], {file: piece})):
        with suppress(Refusal):
            assert all(value >= 0 for value in metrics(name, truth, results).values())


@pytest.mark.parametrize("name", TRUTHS)
def test_the_sample_file_passes_the_check_and_scores_without_warnings(name):
    protocol = load_protocol(name)
    with written(TRUTHS[name]) as sources:
        files = protocol.sample_files(pipeline.read_truth(protocol, sources)[0].samples)
    with written(files) as sources:
        assert pipeline.read_submission(protocol, sources, None)[1] == []
    assert evaluate(name, TRUTHS[name], files).warnings == []
