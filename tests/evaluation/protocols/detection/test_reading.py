import json

import pytest
from msgspec import structs

from evaluation import pipeline
from evaluation.findings import Refusal
from evaluation.programs.aliases import alias, aliased
from evaluation.registry import load_protocol
from tests.evaluation import running
from tests.evaluation.protocols.detection.files import PROTOCOL, SQUARE, found, metrics, refusal, results, true, truth

MASKS = truth(true(segmentation=SQUARE))


def parsed(files):
    with running.written(files) as sources:
        return pipeline.read_truth(load_protocol(PROTOCOL), sources)


def evaluate(read_truth, *detections):
    with running.written(results(*detections)) as sources:
        return pipeline.evaluate(load_protocol(PROTOCOL), read_truth, sources)


@pytest.mark.parametrize("name", [2, "2", 2.0, "scans/b.png", "B.jpg", "C:\\data\\b.png", "b"])
def test_an_image_is_named_by_id_or_by_file_name(name):
    assert metrics(truth(true(image=2)), found(image=name, category="1"))["ap"] == 1


def test_a_file_name_may_have_its_own_key():
    assert metrics(truth(true(image=2)), found(image=None, file_name="b.png"))["ap"] == 1


def test_numbers_are_ids_unless_only_file_names_fit_them_all():
    shifted = truth(true(image=1), images={0: "1.png", 1: "2.png"})
    assert metrics(shifted, found(image=1))["ap"] == 1
    assert metrics(shifted, found(image="1.png"))["ap"] == 0
    assert metrics(shifted, found(image=1), found(image=2, score=0.1))["ap"] == 0.5


def test_numbers_that_fit_ids_and_other_images_files_alike_get_a_warning():
    swapped, same = (truth(true(), images={1: f"{one}.png", 2: f"{other}.png"}) for one, other in ((2, 1), (1, 2)))
    [warning] = running.evaluate(PROTOCOL, swapped, results(found())).warnings
    assert "also fits a file." in warning
    assert running.evaluate(PROTOCOL, swapped, results(found(image="2.png"))).warnings == []
    assert running.evaluate(PROTOCOL, same, results(found())).warnings == []


def test_a_file_name_of_two_folders_is_not_taken_for_an_id():
    books = truth(true(image=2), images={1: "a/2.png", 2: "a/1.png", 3: "b/1.png"})
    assert '[0]: "1.png" fits the files of several samples' in refusal(books, found(image="1.png"))
    assert metrics(books, found(image="a/1.png"))["ap"] == 1


def test_a_file_name_that_two_images_share_is_refused():
    twins = truth(true(), images={1: "a.png", 2: "a.png"})
    assert '"a.png" fits the files of several samples' in refusal(twins, found(image="a.png"))


@pytest.mark.parametrize("text", [json.dumps(found()) + "\n", json.dumps({"annotations": [found()]})])
def test_results_may_be_json_lines_or_wrapped(text):
    assert running.metrics(PROTOCOL, truth(true()), {"results.json": text})["ap"] == 1


@pytest.mark.parametrize(
    ("detection", "message"),
    [
        (found(category=0), """[1]: "0" is not an id of this task's categories; expected "1", "2", "5\""""),
        (found(image=3), '[1]: "3" is not a sample of this task'),
        (found(image=None), '[1]: has no "image_id"'),
        (found(score=None), '[1]: has no "score"'),
        (found(score="nan"), '[1].score: found the text "nan"; expected a finite number'),
        (found(None), '[1]: has no "bbox" and no "segmentation"'),
        (found([1, 2, 3]), "[1].bbox: found 3 numbers; expected [x, y, width, height]"),
        (found([10, 10, -4, 5]), "with no negative width or height"),
        # pycocotools would ignore this one if it is false, whatever its mask.
        (found([0, 0, 1e6, 1e6]), "in pixels up to 100,000"),
    ],
)
def test_a_faulty_detection_is_refused_with_its_place(detection, message):
    assert message in refusal(truth(true()), found(), detection)


def test_what_is_said_of_a_category_does_not_depend_on_the_annotations():
    one, other = truth(true()), truth(true(category=5))
    assert refusal(one, found(category=7)) == refusal(other, found(category=7))
    assert running.evaluate(PROTOCOL, one, results(found(category=5))).warnings == []


def test_fractions_are_refused_and_corners_get_a_warning():
    assert "expected pixels" in refusal(truth(true()), found([0.1, 0.1, 0.4, 0.4]))
    corners = results(*(found([x, 10, x + 40, 50]) for x in range(20)))
    [warning] = running.evaluate(PROTOCOL, truth(true()), corners).warnings
    assert warning.startswith("Every box looks like [left, top, right, bottom].")


def test_corners_that_would_end_off_the_page_are_refused():
    message = refusal(truth(true()), *(found([x, 10, x + 40, 50]) for x in range(0, 160, 8)))
    assert "[12]" in message
    assert message.endswith("this one would end far off its image; expected [x, y, width, height]")


@pytest.mark.parametrize(
    ("segmentation", "message"),
    [
        ({"size": [200, 100], "counts": [20_000]}, "expected its image's [height, width], [100, 200]"),
        ({"size": [100, 200], "counts": [5, 2**70]}, "do not add up to height x width, 20,000"),
        ({"size": [100, 200], "counts": [20_001, -1]}, 'cannot read its "segmentation"'),
        ({"size": [100, 200], "counts": "b'52'"}, "not str(counts)"),
        ({"size": [100, 200], "counts": "ooooo0"}, "invalid RLE"),
        ({"size": [100, 200], "counts": "5O"}, "invalid RLE"),
        ([10, 10, 50, 10, 50, 50], "expected polygons in pixels"),
        ([[10, 10], [50, 10], [50, 50]], "expected x and y of 3 or more points"),
        ([[10, 10, 50, 10, 50, 50, 10]], "an odd count"),
        ([[0, 0, 1e9, 0, 5, 5]], "expected polygons in pixels"),
        ([[0, 0, 100_000, 0] * 6], "found an outline of 1,200,000 pixels; the limit is 1,000,000"),
        ([[0] * 1_500_000], "bytes; the limit is 4,000,000"),
    ],
)
def test_a_faulty_mask_is_refused_with_its_place(segmentation, message):
    refused = refusal(MASKS, found(segmentation=segmentation), shape="mask")
    assert refused.startswith("results.json, [0]: ") and message in refused


def test_masks_in_fractions_are_refused():
    assert "expected pixels" in refusal(MASKS, found(None, segmentation=[[0.1, 0.1, 0.9, 0.1, 0.9, 0.9]]), shape="mask")


def test_a_format_check_takes_masks_and_limits_their_size():
    protocol = load_protocol(PROTOCOL, {"shape": "mask"})
    with running.written(results(found(None, segmentation=SQUARE))) as sources:
        assert pipeline.read_submission(protocol, sources, None)[1] == []
    giant = results(found(segmentation={"size": [99_999, 99_999], "counts": "0"}))
    with running.written(giant) as sources, pytest.raises(Refusal, match="the limit is 100 megapixels"):
        pipeline.read_submission(protocol, sources, None)


@pytest.mark.parametrize(("limit", "value"), [("detections_per_image", 2), ("total_detections", 2)])
def test_too_many_detections_are_refused(limit, value):
    assert "the limit is 2" in refusal(MASKS, *[found()] * 3, limits={limit: value})


def test_outlines_have_a_total():
    assert "the limit is 400 (" in refusal(MASKS, *[found()] * 3, limits={"total_outline_pixels": 400}, shape="mask")


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (truth(true(image=3)), """annotations[0]: "3" is not an id of this task's images"""),
        (truth(true(category=3)), """annotations[0]: "3" is not an id of this task's categories"""),
        (truth(true(), images={1: "a.png", "1": "b.png"}), 'images[1]: "1" appears twice'),
        (truth(true(), categories={1: "Text\0"}), "expected a name, with no control characters"),
        (truth(true(iscrowd=0.5)), "expected 0 or 1"),
        (truth(true(iscrowd=1)), "found no object to detect"),
        (truth(), "found no object to detect"),
        (results(found()), 'expected an object with "images" and "categories" and "annotations"'),
        (truth(true()) | {"val.json": "{}"}, "expected one COCO data set"),
    ],
)
def test_faulty_truth_is_refused(files, message):
    assert message in refusal(files, found())


def test_only_masks_need_the_sizes_of_images():
    sizeless = {"truth.json": MASKS["truth.json"].replace(', "width": 200, "height": 100', "")}
    assert metrics(sizeless, found(None, segmentation=SQUARE))["ap"] == 1
    assert 'images[0]: masks need its "width" and "height"' in refusal(sizeless, found(), shape="mask")


def test_truth_for_masks_needs_them():
    assert 'annotations[0]: has no "segmentation"' in refusal(truth(true()), found(), shape="mask")


def test_the_annotation_with_the_id_0_is_never_found_and_the_organizer_is_told():
    from_0 = truth(true(id=0), true(image=2, id=1))
    scores = metrics(from_0, found(), found(image=2, score=0.5))
    assert (scores["ap"], scores["ar100"]) == (pytest.approx(0.5 * 51 / 101), 0.5)
    assert "Number the annotations from 1" in parsed(from_0)[1][0]


def test_repeated_annotation_ids_are_ignored_and_the_organizer_is_told():
    repeated = truth(true(id=0), true(image=2, id=0))
    assert metrics(repeated, found(), found(image=2))["ap"] == 1
    assert parsed(repeated)[1][0].startswith('Annotations share the ids "0".')


@pytest.mark.parametrize("shape", ["box", "mask"])
@pytest.mark.parametrize("category", [0, 7, "stamp"])
def test_the_sample_file_uses_the_first_listed_category(category, shape):
    files = truth(true(category=9, segmentation=SQUARE), categories={category: "Stamp", 9: "Text"})
    sample = load_protocol(PROTOCOL, {"shape": shape}).sample_files_for(parsed(files)[0])
    assert {entry["category_id"] for entry in json.loads(sample["results.json"])} == {category}
    assert running.evaluate(PROTOCOL, files, sample, shape=shape).warnings == []


def test_categories_with_one_name_are_kept_apart():
    assert parsed(truth(true(), categories={1: "Text", 2: "Text "}))[0].class_names == ["Text (1)", "Text (2)"]


@pytest.mark.parametrize("name", [2, "b.png"])
def test_detections_on_a_dropped_image_are_ignored_under_either_name(name):
    earlier, corrected = parsed(truth(true()))[0], parsed(truth(true(), images={1: "a.png"}))[0]
    dropped = sorted({*earlier.sample_names()} - {*corrected.sample_names()})
    result = evaluate(structs.replace(corrected, dropped_samples=dropped), found(image=name), found(score=0.1))
    assert result.measures["all"].metrics["ap"] == 1
    assert result.warnings[0].startswith("Ignored the answers for 1 sample")


def test_a_program_names_an_image_by_its_alias_alone():
    closed = aliased(parsed(truth(true()))[0], "seed")
    assert evaluate(closed, found(image=alias("seed", "1") + ".png")).measures["all"].metrics["ap"] == 1
    for real_name in (1, "a.png"):
        with pytest.raises(Refusal, match="is not a sample"):
            evaluate(closed, found(image=real_name))


def test_shared_truth_is_known_under_any_order_and_numbering():
    one = truth(true(), true([1, 2, 3, 4], category=2))
    other = truth(
        true([1, 2, 3, 4], 7, 1), true(image=7, category=2), images={7: "x"}, categories={1: "Table", 2: "Text"}
    )
    first, second = (load_protocol(PROTOCOL).sample_truths(parsed(files)[0])[0] for files in (one, other))
    assert first == second
    assert first.boxes == [[1, 2, 4, 6], [10, 10, 50, 50]]
