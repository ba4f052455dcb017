from contextlib import suppress

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from evaluation.findings import Refusal
from evaluation.protocols.evaltex import overlay, rectangles, runs, scoring
from tests.evaluation import running
from tests.evaluation.protocols.evaltex import reference
from tests.evaluation.protocols.evaltex.files import Word, dataset_xml, evaluate, files_of, painted, saved, score

SIDE = 24


def random_boxes(generator):
    count, largest = generator.integers(14), generator.choice([4, 9, SIDE])
    corners, extents = generator.integers(-2, SIDE - 2, (count, 2)), generator.integers(largest + 1, size=(count, 2))
    regions = np.sort(generator.integers(6, size=count)).tolist()
    boxes = np.hstack([corners, extents]).tolist() + [[0, 0, SIDE, SIDE // 2]] * generator.integers(2)
    return [Word(*box, region if region % 2 else None) for box, region in zip(boxes, [*regions, 0], strict=False)]


def random_mask(generator):
    return generator.random((SIDE, SIDE)) < generator.choice([0, 0.05, 0.2, 0.35, 0.5])


def random_pictures(seed, count=12):
    generator = np.random.default_rng(seed)
    return {f"img_{number}": random_boxes(generator) for number in range(count)}


def as_files(drawn):
    masks = {f"{name}.png": saved(shapes) for name, shapes in drawn.items() if isinstance(shapes, np.ndarray)}
    return masks or dataset_xml(drawn)


@pytest.mark.parametrize("tiny_blocks", [False, True])
@pytest.mark.parametrize("draw_results", [random_boxes, random_mask])
@pytest.mark.parametrize("draw_truth", [random_boxes, random_mask])
def test_every_object_scores_as_on_sets_of_pixels(draw_truth, draw_results, tiny_blocks, monkeypatch):
    if tiny_blocks:
        # Small pictures then take the paths that crowded ones do.
        monkeypatch.setattr(scoring, "MOST_UNIONS", 1)
        monkeypatch.setattr(overlay, "MEMBERS_PER_BLOCK", 200)
        monkeypatch.setattr(overlay, "FEW_BOXES", 2)
        monkeypatch.setattr(overlay, "TILE", 7)
        monkeypatch.setattr(runs, "PIXELS_PER_BLOCK", 300)
        monkeypatch.setattr(rectangles, "RECTANGLES_PER_BLOCK", 100)
        monkeypatch.setattr(rectangles, "FEW_RECTANGLES", 1)
    generator = np.random.default_rng(tiny_blocks)
    names = [f"img_{number:03}" for number in range(200 if draw_truth is draw_results is random_boxes else 40)]
    truth, results = ({name: draw(generator) for name in names} for draw in (draw_truth, draw_results))
    scored = running.evaluate("evaltex", as_files(truth), as_files(results)).scored
    rows, false_counts = zip(*(reference.qualities(truth[name], results[name]) for name in names), strict=True)
    found = np.column_stack([scored.coverage, scored.accuracy, np.diff(scored.link_offsets)])
    np.testing.assert_allclose(found, np.concatenate(rows), atol=1e-12)
    assert scored.tallies.columns["false"].tolist() == list(false_counts)


@pytest.mark.parametrize("few_boxes", [2, 1_000])
@pytest.mark.parametrize("draw_results", [random_boxes, random_mask])
@pytest.mark.parametrize("draw_truth", [random_boxes, random_mask])
def test_the_areas_of_every_image_are_those_of_sets_of_pixels(draw_truth, draw_results, few_boxes, monkeypatch):
    monkeypatch.setattr(overlay, "FEW_BOXES", few_boxes)
    monkeypatch.setattr(overlay, "TILE", 7)
    generator = np.random.default_rng(few_boxes)
    names = [f"img_{number:02}" for number in range(20)]
    truth, results = ({name: draw(generator) for name in names} for draw in (draw_truth, draw_results))
    if draw_truth is random_boxes:
        truth = {name: [word._replace(rejected=generator.random() < 0.2) for word in truth[name]] for name in names}
    columns = running.evaluate("evaltex", as_files(truth), as_files(results)).scored.tallies.columns
    found = np.column_stack([columns[name] for name in ("true_area", "detected_area", "shared_area")])
    assert found.tolist() == [reference.areas(truth[name], results[name]) for name in names]


def test_union_of_fractional_rectangles_has_the_area_that_shapely_gives():
    generator = np.random.default_rng(1)
    corners = generator.uniform(-500, 500, (900, 2))
    boxes = np.hstack([corners, corners + generator.exponential(120, (900, 2))])
    groups = generator.geometric(0.2, 900) - 1
    expected = [shapely.union_all(shapely.box(*boxes[groups == group].T)).area for group in range(50)]
    assert rectangles.union_areas(rectangles.snapped(boxes), groups, 50) == pytest.approx(expected, rel=1e-9)


def test_order_of_the_images_never_matters():
    truth, results = random_pictures(1), random_pictures(2)
    expected = running.metrics("evaltex", dataset_xml(truth), dataset_xml(results))
    backwards_truth, backwards_results = (dict(reversed(pictures.items())) for pictures in (truth, results))
    assert running.metrics("evaltex", dataset_xml(truth), dataset_xml(backwards_results)) == expected
    assert running.metrics("evaltex", dataset_xml(backwards_truth), dataset_xml(results)) == pytest.approx(expected)


@given(st.lists(st.tuples(*[st.integers(15, 300).map(lambda tenths: tenths / 10)] * 4), min_size=1, unique=True))
def test_distinct_boxes_get_full_recall_against_themselves(boxes):
    metrics = score(boxes, boxes)
    assert (metrics["recall"], metrics["precision"]) == pytest.approx((1, 1), abs=1e-12)


def test_mask_gets_full_marks_against_itself():
    white = np.random.default_rng(3).random((60, 60)) < 0.3
    assert set(score(white, white).values()) == {1}


def test_truth_outside_a_subset_changes_none_of_its_numbers():
    def shifted(seed):
        return {name: [(x / 7, y / 3, *rest) for x, y, *rest in boxes] for name, boxes in random_pictures(seed).items()}

    truth, other, results = shifted(4), shifted(5), dataset_xml(shifted(6))
    public = np.arange(len(truth)) % 2 == 1
    changed = {name: (truth if shown else other)[name] for name, shown in zip(truth, public, strict=True)}
    first, second = (
        running.evaluate("evaltex", dataset_xml(pictures), results, subsets={"public": public})
        for pictures in (truth, changed)
    )
    assert (first.measures, first.warnings) == (second.measures, second.warnings)


def test_one_detection_over_a_crowded_page_joins_every_word_with_its_own():
    words = [(10 * column, 10 * row, 8, 5) for row in range(60) for column in range(50)]
    result = evaluate(words, [(0, 0, 500, 600), *words])
    assert result.scored.accuracy == pytest.approx(np.full(3_000, 8 * 5 / 100))


VALID = {
    "a.xml": files_of([(1, 2, 30, 4, 1), (5, 6, 7, 8)])["boxes.xml"].encode(),
    "res_img_1.txt": b'1, 2, 30, 4, "word"\n5 6 7 8\n',
    **{f"img_1.{kind}": saved(painted([(1, 2, 30, 4)]), kind) for kind in ("png", "bmp", "tiff", "gif", "ppm")},
}


@pytest.mark.parametrize("name", VALID)
@given(start=st.integers(0, 150), cut=st.sampled_from([0, 1, 4, 999]), inserted=st.binary(max_size=4))
def test_any_bytes_give_a_score_or_a_refusal(name, start, cut, inserted):
    damaged = {name: VALID[name][:start] + inserted + VALID[name][start + cut :]}
    with suppress(Refusal):
        metrics = running.metrics("evaltex", damaged, damaged, limits={"mask_megapixels": 1})
        assert 0 <= metrics["f_score"] <= 1
