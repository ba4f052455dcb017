import pytest

from tests.evaluation.protocols.evaltex.files import files_of
from tests.evaluation.running import evaluate, refusal
from tests.evaluation.scenes import box, images, word


def as_json(x, y, width, height):
    return images([word("a", box(x, y, width, height), oov=True)])


def as_quad(x, y, width, height):
    return {"img_1.txt": ",".join(str(value) for point in box(x, y, width, height) for value in point) + ",a"}


def as_sides(x, y, width, height):
    return {"img_1.txt": f"{x},{y},{x + width},{y + height}"}


def as_xml(*extent):
    return files_of([extent])


FORMATS = [("oov-end-to-end", as_json), ("icdar2015-end-to-end", as_quad), ("evaltex", as_sides), ("evaltex", as_xml)]


@pytest.mark.parametrize(("name", "files"), FORMATS)
@pytest.mark.parametrize("fractions", [(0.1, 0.2, 0.5, 0.25), (0, 0, 1, 1)])
def test_fractions_of_the_picture_are_refused_in_results_and_in_truth(name, files, fractions):
    pixels = files(10, 20, 50, 25)
    assert "lies from 0 to 1; expected pixels" in refusal(name, pixels, files(*fractions))
    assert "lies from 0 to 1; expected pixels" in refusal(name, files(*fractions), pixels)


@pytest.mark.parametrize(("name", "files"), FORMATS)
def test_fractions_that_overshoot_get_a_warning_and_small_boxes_none(name, files):
    truth = files(10, 20, 50, 25)
    [warning] = evaluate(name, truth, files(-0.01, 0.2, 0.5, 0.25)).warnings
    assert warning.startswith("Every coordinate lies from -0.01 to ")
    assert evaluate(name, truth, files(0, 0, 2, 1)).warnings == []


def test_one_tiny_box_among_others_is_a_box():
    boxes = files_of([(0, 0, 1, 1), (5, 5, 10, 10)])
    assert evaluate("evaltex", boxes, boxes).measures["all"].metrics["f_score"] == 1
