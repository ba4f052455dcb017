"""Limits on a whole upload, and what a result costs below them."""

import struct
import zlib

import numpy as np
import pytest

from evaluation import pipeline
from evaluation.geometry.neighbours import overlapping_pairs
from evaluation.limits import Limits
from evaluation.packing import pack
from evaluation.registry import load_protocol
from evaluation.reports.report import Report, Samples
from tests.evaluation.protocols.evaltex.files import dataset_xml, files_of, painted, saved
from tests.evaluation.running import evaluate, metrics, refusal, written
from tests.evaluation.scenes import box, detection, images, word

QUAD = "0,0,100,0,100,20,0,20"


def per_image(suffix, content, count=2):
    return {f"img_{number}.{suffix}": content for number in range(count)}


WORDS = images(*[[word("abc", box(0)), word("de", box(0, 40))]] * 2)
QUADS = per_image("txt", f"{QUAD},abc\n\n{QUAD},de\n")
LINES = per_image("txt", "0,0,9,9,abc\n5,5,19,19,de\n")
XML = dataset_xml(dict.fromkeys("ab", ((0, 0, 10, 10), (5, 5, 10, 10), (15, 0, 10, 10))))
MASKS = per_image("png", saved(painted([(0, 0, 5, 3), (9, 0, 5, 4)], (1_000, 1_000))))
TABLE = {"a.csv": "a.tif,1\nb.tif,2\nc.tif,2\n"}


@pytest.mark.parametrize(
    ("name", "files", "key", "total"),
    [
        ("oov-end-to-end", WORDS, "total_detections", 4),
        ("oov-end-to-end", WORDS, "total_points", 16),
        ("oov-end-to-end", WORDS, "total_characters", 10),
        ("oov-end-to-end", WORDS, "total_records", 6),
        ("icdar2015-end-to-end", QUADS, "total_detections", 4),
        ("icdar2015-end-to-end", QUADS, "total_characters", 10),
        ("icdar2015-end-to-end", QUADS, "total_records", 6),
        ("icdar2015-end-to-end", per_image("txt", f"Title\n{QUAD},a"), "total_characters", 12),
        ("clamm-crisp", TABLE, "total_characters", 3),
        ("clamm-crisp", TABLE, "total_cells", 3),
        ("evaltex", LINES, "total_detections", 4),
        ("evaltex", LINES, "total_characters", 10),
        ("evaltex", XML, "total_detections", 6),
        ("evaltex", XML, "total_records", 9),
        ("evaltex", XML, "total_overlaps", 2),
        ("evaltex", MASKS, "total_detections", 4),
        ("evaltex", MASKS, "total_runs", 14),
        ("evaltex", MASKS, "total_megapixels", 2),
    ],
)
def test_a_total_is_stated_and_binds_a_submission_but_not_truth(name, files, key, total):
    assert key in load_protocol(name).content_limits or key not in Limits.totals()
    assert metrics(name, files, files, limits={key: total}) == metrics(name, files, files)
    with written(files) as sources:
        assert pipeline.read_truth(load_protocol(name, limits={key: 1}), sources)[0].samples
    message = refusal(name, files, files, limits={key: total - 1})
    counts = load_protocol(name).limits.totals()[key]["counts"]
    assert message.endswith(f"found over {total - 1} {counts} in the upload; the limit is {total - 1} ({key})")


@pytest.mark.parametrize(
    ("padding", "limits", "most"),
    [(0, {}, 300), (1_680, {}, 1_503), (4_000, {}, 3_000), (0, {"total_megapixels": 9_000}, 900)],
)
def test_megapixels_are_counted_before_any_mask_is_decoded_and_a_small_upload_gets_a_share(padding, limits, most):
    headers_alone = per_image("pbm", b"P4 10000 10000 " + bytes(padding), 31)
    message = refusal("evaltex", per_image("txt", "0,0,9,9", 31), headers_alone, limits=limits)
    assert f"over {most:,} megapixels" in message


def test_ten_striped_masks_in_a_few_kilobytes_are_refused():
    masks = per_image("png", saved(np.tile([True, False], (3_000, 1_500))), 10)
    message = refusal("evaltex", per_image("txt", "0,0,9,9", 10), masks)
    size = sum(map(len, masks.values()))
    assert message.endswith(f"the limit is 7,500,000 (total_runs) for an upload of only {size:,} bytes")


@pytest.mark.parametrize(("key", "total"), [("total_runs", 3_000), ("total_megapixels", 2)])
@pytest.mark.parametrize("shown", [[], [(0, 0, 500, 500)]])
def test_boxes_on_a_true_mask_count_by_the_part_of_the_picture_that_they_cover(key, total, shown):
    truth, boxes = files_of(painted(shown, (1_000, 1_000))), files_of([(-500, -500, 9_000, 9_000)] * 3)
    assert metrics("evaltex", truth, boxes, limits={key: total})["recall"] == len(shown)
    assert key in refusal("evaltex", truth, boxes, limits={key: total - 1})


PNG = saved(painted([(0, 0, 5, 5)]))
EMPTY_CHUNK = b"\0\0\0\0abCd" + struct.pack(">I", zlib.crc32(b"abCd"))


@pytest.mark.parametrize(
    "files",
    [
        {"img_1.png": PNG[:33] + EMPTY_CHUNK * 500 + PNG[33:]},
        {"img_1.pgm": b"P2 40 20 255 " + b"0 " * 800},
        {"img_1.pgm": b"P5 40 20 1 " + b"\0" * 800},
    ],
    ids=["chunks", "plain text", "odd range"],
)
def test_a_mask_that_is_read_in_many_small_steps_counts_them(files):
    truth, limits = {"img_1.png": PNG}, {"total_mask_pieces": 500}
    assert metrics("evaltex", truth, truth, limits=limits)["f_score"] == 1
    assert "the limit is 500 (total_mask_pieces)" in refusal("evaltex", truth, files, limits=limits)


def test_a_mask_one_pixel_wide_and_millions_high_is_refused():
    assert "1,000,000 pixels a side" in refusal("evaltex", LINES, {"img_1.pbm": b"P4 1 90000000 "})


def test_an_element_with_thousands_of_attributes_is_refused():
    attributes = " ".join(f'a{number}=""' for number in range(2_000))
    assert "2,001 attributes" in refusal("evaltex", LINES, {"r.xml": f'<image name="img_1" {attributes}/>'})


def zigzag(points, slant):
    teeth = [[0.05 * step + slant * (step % 2), 100 * (step % 2)] for step in range(points - 2)]
    return [*teeth, [200, -50], [0, -50]]


def test_long_outlines_count_the_edges_that_lie_beside_each_other():
    truth = images([word("a", box(0))])
    assert metrics("oov-end-to-end", truth, images([detection("a", zigzag(1_000, 0))] * 5))["all_recall"] == 0
    assert "(total_overlaps)" in refusal("oov-end-to-end", truth, images([detection("a", zigzag(1_000, 60))] * 5))


def test_overlapping_pairs_are_those_that_trying_all_pairs_finds():
    generator = np.random.default_rng(0)
    corners = generator.integers(40, size=(2, 400))
    left, top, right, bottom = boxes = np.vstack([corners, corners + generator.integers(9, size=(2, 400))]) / 7
    owners = generator.integers(3, size=400)
    wide = np.minimum.outer(right, right) > np.maximum.outer(left, left)
    high = np.minimum.outer(bottom, bottom) > np.maximum.outer(top, top)
    expected = np.argwhere(np.triu(wide & high & np.equal.outer(owners, owners), 1))
    found = np.vstack([np.column_stack(pair) for pair in overlapping_pairs(boxes, owners)])
    assert sorted(found.tolist()) == expected.tolist()


@pytest.mark.parametrize("side", [400, 1_000], ids=["drawn", "too noisy to draw"])
def test_striped_masks_store_little(side):
    stripes = np.tile([True, False], (side, side // 2))
    scored = evaluate("evaltex", per_image("txt", "0,0,9,9"), per_image("png", saved(stripes))).scored
    assert len(zlib.compress(pack(scored, compact=True))) < 10_000


def explained(name, truth, results):
    protocol, result = load_protocol(name), evaluate(name, truth, results)
    with written(truth) as sources:
        parsed, _ = pipeline.read_truth(protocol, sources)
    samples = Samples(parsed, np.ones(len(parsed.samples), dtype=bool))
    return Report.of(protocol, samples, result.scored, result.measures["all"]).sides[0]


def test_long_readings_are_scored_whole_but_kept_and_shown_in_part():
    long = "x" * 999
    truth = images([word(long + "a", box(0)), word(long + "a", box(0, 40))])
    side = explained("oov-end-to-end", truth, images([detection(long + "a", box(0)), detection(long, box(0, 40))]))
    assert side.measures.metrics["all_recall"] == 0.5
    assert side.scored.detections.texts == ["x" * 200 + "…"] * 2
    assert [len(mark.label) for mark in side.details(0)[0].marks] == [201 + len(" → ") + 201, 201]


def test_a_long_answer_for_a_cropped_word_is_shown_in_part():
    truth = {"t.json": '[{"text_id": 1, "transcription": "word", "oov": true}]'}
    side = explained("oov-cropped-words", truth, {"r.json": truth["t.json"].replace("word", "x" * 1_000)})
    assert (side.verdict(0).text, side.preview(0).answer) == ("1,000 edits · OOV", "x" * 204 + "…")


def test_a_thumbnail_draws_intricate_outlines_with_fewer_points():
    side = explained("oov-end-to-end", images([]), images([detection("a", zigzag(1_000, 0))] * 50))
    assert {len(mark.detection) for mark in side.preview(0).marks} == {2 * 100}
    assert {len(mark.detection) for mark in side.details(0)[0].marks} == {2 * 1_000}
