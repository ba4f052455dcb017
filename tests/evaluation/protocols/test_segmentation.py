import io
import struct
import zlib

import numpy as np
import pytest
from PIL import PngImagePlugin
from sklearn.metrics import accuracy_score, confusion_matrix, f1_score, jaccard_score

from evaluation import pipeline
from evaluation.findings import Refusal
from evaluation.registry import load_protocol
from tests.evaluation.protocols.pixel_files import saved
from tests.evaluation.reports.reading import report_on
from tests.evaluation.running import evaluate, metrics, refusal, written

NAMES = "background,text,title,figure"
COLOURS = "background=#000000, text=#FF00ff, title = #00ffff, figure=#ffff00"
PALETTE = [0, 0, 0, 255, 0, 255, 0, 255, 255, 255, 255, 0]
MAP = np.array([[0, 0, 2, 2], [0, 3, 3, 2]], np.uint8)
TRUTH = {"a_gt.png": saved([[0, 0, 0, 1]]), "b_gt.png": saved([[1, 1]])}


def measures(truth, answers, **options):
    return evaluate("segmentation", truth, answers, **{"classes": NAMES} | options).measures["all"]


def test_pixels_are_pooled_and_only_classes_of_the_truth_count():
    found = measures(TRUTH, {"a.png": saved([[0, 0, 1, 1]]), "b.png": saved([[1, 3]])})
    expected = {"mean_iou": (2 / 3 + 2 / 4) / 2, "mean_f1": (4 / 5 + 4 / 6) / 2, "pixel_accuracy": 400 / 6}
    assert found.metrics == pytest.approx(expected)
    assert found.breakdowns == {
        "iou_by_class": pytest.approx({"background": 2 / 3, "text": 2 / 4}),
        "confusion": {"background → background": 2, "background → text": 1, "text → text": 2, "text → figure": 1},
    }


def test_the_pixels_of_a_missing_page_are_wrong_and_not_background():
    found = measures(TRUTH, {"b.png": saved([[1, 1]])})
    assert found.breakdowns["iou_by_class"] == pytest.approx({"background": 0, "text": 2 / 3})
    assert found.breakdowns["confusion"]["background → (no answer)"] == 3


@pytest.mark.parametrize(("ignore", "value"), [("255", 255), ("3", 3), ("figure", 3), ("999", 999)])
def test_the_ignored_value_is_not_scored_in_truth_and_is_wrong_in_an_answer(ignore, value):
    true, given = np.array([[[value, value, 1, 1]], [[1, value, 1, value]]], np.uint16)
    found = measures({"a.png": saved(true)}, {"a.png": saved(given)}, ignore=ignore)
    assert found.metrics == pytest.approx({"mean_iou": 1 / 2, "mean_f1": 2 / 3, "pixel_accuracy": 50})


def test_a_mask_of_0_and_255_is_warned_of_where_255_is_ignored():
    files = {"a.png": saved([[0, 255]])}
    [warning] = evaluate("segmentation", files, files, ignore="255").warnings
    assert warning.startswith("The value 255 is no class")
    assert evaluate("segmentation", TRUTH, TRUTH, ignore="background").warnings == []


def test_the_tasks_page_counts_the_classes_from_0():
    assert load_protocol("segmentation").options.stated() == {"classes": "0 = background, 1 = text"}


def test_an_unknown_value_is_located_on_a_large_page():
    page = np.zeros((900, 700), np.uint8)
    truth = {"a.png": saved(page)}
    page[850, 30] = 7
    assert 'a.png, first at pixel (30, 850): found "7"' in refusal("segmentation", truth, {"a.png": saved(page)})


def test_truth_with_every_pixel_ignored_has_no_score():
    assert measures({"a.png": saved([[9]])}, {"a.png": saved([[1]])}, ignore="9").metrics == {}


def test_the_organizer_sees_the_size_of_each_class():
    protocol = load_protocol("segmentation", {"classes": "paper,ink,stamp", "ignore": "9"})
    with written(TRUTH | {"c.png": saved([[9, 0]])}) as sources:
        summary = protocol.summarize(pipeline.read_truth(protocol, sources)[0])
    assert summary == {
        "Samples": 3,
        "Pixels of paper": 4,
        "Pixels of ink": 3,
        "Pixels of stamp": 0,
        "Ignored pixels": 1,
    }


NUMBERS_SAVED_AS = {
    "palette.png": saved(MAP, palette=PALETTE),
    "grey palette to look at.png": saved(MAP, palette=np.repeat([255, 170, 85, 0], 3).tolist()),
    "transparent background.png": saved(MAP, palette=PALETTE, transparency=0),
    "16 bits.png": saved(MAP.astype(np.uint16)),
    "three equal channels.png": saved(MAP, mode="RGB"),
    "opaque.png": saved(MAP, mode="RGBA"),
    "integers.tif": saved(MAP.astype(np.int32), "TIFF"),
    "floats.tif": saved(MAP.astype(np.float32), "TIFF"),
    "palette.bmp": saved(MAP, "BMP", palette=PALETTE),
    "grey.pgm": saved(MAP, "PPM"),
    "lossless.webp": saved(MAP, "WEBP", lossless=True),
}
COLOURS_SAVED_AS = {
    "colour.png": saved(MAP, palette=PALETTE, mode="RGB"),
    "opaque.png": saved(MAP, palette=PALETTE, mode="RGBA"),
    "palette in another order.png": saved(3 - MAP, palette=np.reshape(PALETTE, (4, 3))[::-1].ravel().tolist()),
    "palette.gif": saved(MAP, "GIF", palette=PALETTE),
}


@pytest.mark.parametrize(
    ("classes", "name"),
    [*((NAMES, name) for name in NUMBERS_SAVED_AS), *((COLOURS, name) for name in COLOURS_SAVED_AS)],
)
def test_a_label_map_reads_the_same_however_it_is_saved(classes, name):
    answers = {f"a.{name.split('.')[1]}": (NUMBERS_SAVED_AS if classes == NAMES else COLOURS_SAVED_AS)[name]}
    assert metrics("segmentation", {"a.png": saved(MAP, palette=PALETTE)}, answers, classes=classes)["mean_iou"] == 1


def test_one_bit_is_the_classes_0_and_1():
    assert (
        metrics("segmentation", {"a.png": saved([[0, 1]])}, {"a.png": saved(np.array([[False, True]]))})["mean_iou"]
        == 1
    )


def deep_png(pixels):
    """With three equal channels of 16 bits, which Pillow cannot write."""
    header = struct.pack(">IIBBBBB", *pixels.shape[::-1], 16, 2, 0, 0, 0)
    rows = b"".join(b"\0" + row.repeat(3).astype(">u2").tobytes() for row in pixels)
    file = io.BytesIO()
    file.write(b"\x89PNG\r\n\x1a\n")
    for kind, data in {b"IHDR": header, b"IDAT": zlib.compress(rows), b"IEND": b""}.items():
        PngImagePlugin.putchunk(file, kind, data)
    return file.getvalue()


REFUSED = {
    "has several channels of 16 bits": (NAMES, deep_png(MAP)),
    "expected 8 bits a channel": (COLOURS, b"P6 4 2 65535 " + MAP.repeat(3).astype(">u2").tobytes()),
    "TIFF in which 0 is white": (NAMES, saved(MAP > 0, "TIFF", tiffinfo={262: 0})),
    'first at pixel (2, 0): found "170", "255"; expected a class from 0 to 3': (NAMES, saved(MAP * 85)),
    'first at pixel (0, 0): found "-1"': (NAMES, saved(MAP.astype(np.int32) - 1, "TIFF")),
    'found "1.5"': (NAMES, saved(MAP.astype(np.float32) / 2, "TIFF")),
    'found "nan"': (NAMES, saved(np.full(MAP.shape, np.nan, np.float32), "TIFF")),
    "is compressed as JPEG": (NAMES, saved(MAP * 0, "JPEG")),
    "as JPEG, which changes": (NAMES, saved(MAP * 0, "TIFF", compression="jpeg")),
    "is compressed as lossy WebP": (NAMES, saved(MAP, "WEBP")),
    "is a GIF": (NAMES, saved(MAP, "GIF")),
    "is in colour": (NAMES, saved(MAP, palette=PALETTE, mode="RGB")),
    "grey value 2 under the palette index 1": (NAMES, saved(MAP // 2, palette=[0, 0, 0, 2, 2, 2])),
    'found "#020202", "#030303"; expected one of: "#000000"': (COLOURS, saved(MAP)),
    "holds one number for each pixel": (COLOURS, saved(MAP.astype(np.uint16))),
    "is partly transparent": (COLOURS, saved(np.dstack([MAP * 0, MAP]))),
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_file_that_could_be_misread_is_refused(message):
    classes, content = REFUSED[message]
    assert message in refusal(
        "segmentation", {"a.png": saved(MAP, palette=PALETTE)}, {"a.png": content}, classes=classes
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"classes": "text"}, "expected 2 to 254"),
        ({"classes": ",".join(map(str, range(255)))}, "expected 2 to 254"),
        ({"classes": "a,b,a"}, '"a" twice'),
        ({"classes": "a=#ff0000,b=#FF0000"}, '"#ff0000" twice'),
        ({"classes": "a=#ff0000,b"}, '"b"; expected names alone, or name=#rrggbb for every class'),
        ({"classes": "a:#ff0000,b:#000000"}, "name=#rrggbb"),
        ({"classes": "a=0,b=255"}, "name=#rrggbb"),
        ({"ignore": "#ffffff"}, "expected a whole number"),
        ({"classes": COLOURS, "ignore": "255"}, "expected a colour"),
    ],
)
def test_unclear_options_are_refused(options, message):
    with pytest.raises(Refusal, match=message):
        load_protocol("segmentation", options)


def test_the_sample_file_is_valid_under_colours():
    truth, protocol = {"a.png": saved(MAP, palette=PALETTE)}, load_protocol("segmentation", {"classes": COLOURS})
    with written(truth) as sources:
        files = protocol.sample_files_for(pipeline.read_truth(protocol, sources)[0])
    assert evaluate("segmentation", truth, files, classes=COLOURS).warnings == []


@pytest.mark.parametrize(("count", "side"), [(2, 5), (3, 600), (17, 9), (254, 20)])
def test_random_label_maps_agree_with_scikit_learn(count, side):
    random = np.random.default_rng(count)
    true = random.choice([*random.integers(count, size=count), 255], (2, side, side + 1)).astype(np.uint8)
    given = np.where(random.random(true.shape) < 0.5, true % count, random.integers(count, size=true.shape))
    truth, answers = ({f"{n}.png": saved(pages[n].astype(np.uint8)) for n in (0, 1)} for pages in (true, given))
    found = measures(truth, answers, classes=",".join(f"c{n}" for n in range(count)), ignore="255")
    pair, present = (true[true != 255], given[true != 255]), np.unique(true[true != 255])
    assert found.metrics == pytest.approx(
        {
            "mean_iou": jaccard_score(*pair, labels=present, average="macro"),
            "mean_f1": f1_score(*pair, labels=present, average="macro"),
            "pixel_accuracy": 100 * accuracy_score(*pair),
        }
    )
    matrix = confusion_matrix(*pair, labels=range(count))
    cells = {f"c{row} → c{column}": matrix[row, column] for row, column in np.argwhere(matrix)}
    assert found.breakdowns["confusion"].items() <= cells.items()
    assert len(found.breakdowns["confusion"]) == min(len(cells), 500)


def test_the_overview_has_each_classs_scores_and_the_confusion_matrix():
    [explanation] = report_on("segmentation", TRUTH, {"a.png": saved([[0, 0, 1, 1]])}, classes=NAMES).sides
    by_class, matrix, *_ = explanation.summary()
    assert [[cell.text for cell in row] for row in by_class.rows] == [
        ["background", "0.6667", "1.0000", "0.6667"],
        ["text", "0.2500", "0.5000", "0.3333"],
    ]
    assert matrix.columns == ["background", "text", "(no answer)"]
    assert {place: cell.text for place, cell in matrix.cells.items()} == {
        (0, 0): "2",
        (0, 1): "1",
        (1, 1): "1",
        (1, 2): "2",
    }


@pytest.mark.parametrize(("text", "shown"), [("ff0000", ["#000001", "#ff0000"]), ("000008", ["#ffffff", "#3b6fb6"])])
def test_classes_are_shown_in_their_own_colours_unless_these_look_alike(text, shown):
    files = {"a.png": saved([[0, 1]], palette=bytes.fromhex("000001" + text))}
    [explanation] = report_on("segmentation", files, files, classes=f"paper=#000001,text=#{text}").sides
    assert list(explanation.preview(0).classes.values()) == shown
