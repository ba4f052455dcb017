from math import log10, sqrt

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import ExifTags, Image
from scipy.ndimage import convolve
from sklearn.metrics import precision_recall_fscore_support

from portal.cli import scoring
from tests.evaluation.protocols.pixel_files import saved
from tests.evaluation.running import evaluate, metrics, refusal

ALL_WEIGHTS = 4 + 4 / sqrt(2) + 4 / 2 + 8 / sqrt(5) + 4 / sqrt(8)


def text_at(*points, size=(16, 8)):
    text = np.zeros(size[::-1], bool)
    for x, y in points:
        text[y, x] = True
    return text


def grey(text):
    return np.where(text, 0, 255).astype(np.uint8)


def score(true, given):
    return metrics("binarization", {"a_gt.png": saved(grey(true))}, {"a.png": saved(grey(given))})


def test_a_page_with_missed_and_false_text():
    true, given = text_at((3, 3), (4, 3), (5, 3)), text_at((3, 3), (12, 4))
    # Around (4, 3) is text at distances 1 and 1, and around (5, 3) at 1 and 2. All around (12, 4) is background.
    distortion = (1 + 1 + 1 + 1 / 2) / ALL_WEIGHTS + 1
    expected = {"f_measure": 40, "precision": 50, "recall": 100 / 3, "psnr": 10 * log10(128 / 3), "drd": distortion}
    assert score(true, given) == pytest.approx(expected)


def test_a_perfect_page_counts_half_a_wrong_pixel():
    page = text_at((3, 3))
    expected = {"f_measure": 100, "precision": 100, "recall": 100, "psnr": 10 * log10(256), "drd": 0}
    assert score(page, page) == pytest.approx(expected)


def test_pixels_off_the_page_add_no_distortion():
    corner = 2 + 2 / 2 + 1 / sqrt(2) + 2 / sqrt(5) + 1 / sqrt(8)
    assert score(text_at(), text_at((15, 7)))["drd"] == pytest.approx(corner / ALL_WEIGHTS)


def test_distortion_is_divided_by_the_whole_blocks_that_hold_both_values():
    true = text_at((0, 0), (15, 7), (33, 0), (26, 9), size=(35, 10))
    true[:8, 16:24] = True
    assert score(true, true | text_at((4, 4), size=(35, 10)))["drd"] == pytest.approx(1 / 2)


def test_each_page_weighs_the_same_and_a_missing_one_is_blank():
    small, large = text_at((3, 3)), text_at(*((x, 3) for x in range(30)), size=(40, 40))
    truth = {"small_gt.png": saved(grey(small)), "large_GT.png": saved(grey(large))}
    answers = {"small.png": saved(grey(small))}
    result = evaluate("binarization", truth, answers)
    assert result.warnings == ['No answer for 1 of 2 samples: "large". They score as blank pages.']
    blank = metrics("binarization", truth, answers | {"large.png": saved(grey(large & False))})
    assert (result.measures["all"].metrics, blank["f_measure"]) == (blank, 50)


def test_a_page_with_no_text_scores_0_and_is_warned_of():
    files = {"a.png": saved(grey(text_at()))}
    result = evaluate("binarization", files, files)
    assert result.measures["all"].metrics["f_measure"] == 0
    assert result.warnings[0].startswith("No pixel is dark enough")


TEXT = text_at((1, 1), (2, 1), (9, 5))
BLACK = np.zeros((*TEXT.shape, 3), np.uint8)
SAVED_AS = {
    "1 bit.png": saved(~TEXT),
    "0 and 1.png": saved((~TEXT).astype(np.uint8)),
    "127 and 128.png": saved(np.where(TEXT, 127, 128).astype(np.uint8)),
    "16 bits.png": saved(np.where(TEXT, 32_767, 32_768).astype(np.uint16)),
    "0 and 255 in 16 bits.png": saved(grey(TEXT).astype(np.uint16)),
    "colour.bmp": saved(grey(TEXT), "BMP", mode="RGB"),
    "white first in the palette.png": saved(TEXT.astype(np.uint8), palette=[255] * 3 + [0] * 3),
    "opaque.png": saved(grey(TEXT), mode="RGBA"),
    "ink on a transparent ground.png": saved(np.dstack([BLACK, 255 - grey(TEXT)])),
    "fax.tif": saved(~TEXT, "TIFF", compression="group4"),
    "probabilities.tif": saved(np.where(TEXT, 0.4, 0.6).astype(np.float32), "TIFF"),
    "bits.pbm": saved(~TEXT, "PPM"),
    "palette.gif": saved(grey(TEXT), "GIF"),
    "photo.jpg": saved(grey(TEXT), "JPEG", quality=95),
}


@pytest.mark.parametrize("name", SAVED_AS)
def test_a_page_reads_the_same_however_it_is_saved(name):
    result = evaluate("binarization", {"a_gt.png": saved(grey(TEXT))}, {f"a{name[-4:]}": SAVED_AS[name]})
    assert (result.measures["all"].metrics["f_measure"], result.warnings) == (100, [])


def test_a_page_of_several_strips_is_read_whole():
    true = np.random.default_rng(0).random((900, 700)) < 0.2
    assert (
        metrics("binarization", {"a.png": saved(grey(true))}, {"a.png": saved((~true).astype(np.uint16))})["drd"] == 0
    )


def test_white_text_on_black_is_warned_of():
    [warning] = evaluate("binarization", {"a.png": saved(grey(TEXT))}, {"a.png": saved(grey(~TEXT))}).warnings
    assert warning.startswith("Most pixels are dark, and dark is text.")


@pytest.mark.parametrize(
    ("text", "ground", "kind", "cause"),
    [
        (0, 100, np.uint8, "every pixel is dark"),
        (1, 2, np.uint8, "every pixel is dark"),
        (0, 254, np.uint16, "every pixel is dark"),
        (0, 4_095, np.uint16, "every pixel is dark"),
        (0, 1.001, np.float32, "every pixel is dark"),
        (-8, 8, np.float32, "every pixel is dark"),
        (128, 255, np.uint8, "both are too light"),
        (40_000, 65_535, np.uint16, "both are too light"),
        (0.6, 1, np.float32, "both are too light"),
    ],
)
def test_values_on_one_side_of_the_threshold_are_refused(text, ground, kind, cause):
    answer = {"a.tif": saved(np.where(TEXT, text, ground).astype(kind), "TIFF")}
    message = refusal("binarization", {"a.png": saved(grey(TEXT))}, answer)
    assert cause in message
    assert message.endswith("expected black text (0) on white (255)")


@pytest.mark.parametrize(("values", "recall"), [([0], 100), ([255], 0), ([200, 230, 255], 0)])
def test_a_plain_page_and_a_light_grey_one_are_scored(values, recall):
    answer = {"a.png": saved(np.resize(np.uint8(values), TEXT.shape))}
    assert metrics("binarization", {"a.png": saved(grey(TEXT))}, answer)["recall"] == recall


def test_another_size_is_refused():
    message = refusal("binarization", {"a.png": saved(grey(TEXT))}, {"a.png": saved(grey(TEXT.T))})
    assert message == "a.png: is 8 x 16 pixels; expected 16 x 8, the size of the picture; width and height are swapped"


def turned(pixels, kind, orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    return {f"a.{kind}": saved(pixels, kind, exif=exif)}


@pytest.mark.parametrize("protocol", ["binarization", "segmentation"])
@pytest.mark.parametrize(
    ("kind", "turns", "orientation"), [("png", 2, 3), ("png", 1, 6), ("jpeg", 2, 3), ("webp", 2, 3)]
)
def test_an_image_that_only_some_programs_turn_is_refused(protocol, kind, turns, orientation):
    answer = turned(np.rot90(~TEXT, turns), kind, orientation)
    assert "EXIF tag" in refusal(protocol, {"a.png": saved(~TEXT)}, answer)


@pytest.mark.parametrize(("kind", "turns", "orientation"), [("tiff", 1, 6), ("tiff", 2, 3), ("png", 0, 1)])
def test_an_orientation_that_is_beyond_doubt_is_obeyed(kind, turns, orientation):
    answer = turned(np.rot90(~TEXT, turns), kind, orientation)
    assert metrics("binarization", {"a.png": saved(~TEXT)}, answer)["f_measure"] == 100


@pytest.mark.parametrize("width", [1, 7, 8, 61, 62, 63, 64, 65, 127, 130])
def test_random_pages_agree_with_scikit_learn_and_with_a_convolution(width):
    random = np.random.default_rng(width)
    true = random.random((random.integers(1, 30), width)) < random.choice([0.02, 0.5, 0.98])
    given = true ^ (random.random(true.shape) < 0.3)
    rates = precision_recall_fscore_support(true.ravel(), given.ravel(), average="binary", zero_division=0)
    distances = np.hypot(*np.mgrid[-2:3, -2:3])
    weights = np.divide(1 / ALL_WEIGHTS, distances, out=np.zeros((5, 5)), where=distances > 0)
    near_text, near_ground = (convolve(value.astype(float), weights, mode="constant") for value in (true, ~true))
    blocks = [true[y : y + 8, x : x + 8] for y in range(0, len(true) - 7, 8) for x in range(0, width - 7, 8)]
    mixed = sum(block.any() and not block.all() for block in blocks)
    distortion = np.where(given, near_ground, near_text)[true != given].sum() / max(mixed, 1)
    found = score(true, given)
    assert [found[key] for key in ("precision", "recall", "f_measure", "drd")] == pytest.approx(
        [*(100 * rate for rate in rates[:3]), distortion]
    )


def test_a_reports_map_of_errors_tells_found_missed_and_false_text_apart(tmp_path):
    truth, answer, report = tmp_path / "a_gt.png", tmp_path / "a.png", tmp_path / "report"
    truth.write_bytes(saved([[0, 0, 255, 255, 255]]))
    answer.write_bytes(saved([[0, 255, 0, 255, 255]]))
    CliRunner().invoke(scoring.score, ["binarization", f"--truth={truth}", f"--report={report}", str(answer)])
    with Image.open(report / "images" / "0-full-0-errors.png") as errors:
        [row] = np.asarray(errors.convert("RGBA"))
    assert (len({tuple(colour) for colour in row[:3]}), [bool(alpha) for *_, alpha in row]) == (3, [1, 1, 1, 0, 0])
