import cmath
from functools import partial
from random import Random

import pytest

from evaluation.matching import matcher
from evaluation.matching.matcher import NO_WORD, Outcome
from evaluation.protocols.oov import end_to_end
from tests.evaluation.matching import reference
from tests.evaluation.running import evaluate
from tests.evaluation.scenes import box, detection, images, word

MATCHINGS = ("text-first", "geometry-first")


def random_outline(random, turn):
    if random.random() < 0.7:
        points = box(random.randint(0, 1), random.randint(0, 1), random.randint(2, 4), random.randint(2, 3))
    else:
        points = [(random.randint(0, 5), random.randint(0, 4)) for _ in range(random.randint(3, 4 if turn != 1 else 6))]
    if turn != 1:
        # Turning an outline that touches itself leaves it to rounding whether it still does.
        hull = reference.polygon(points).convex_hull
        points = hull.exterior.coords[:-1] if hull.area else box(0, 0, 2, 2)
    turned = [complex(*point) * turn + 100.25 for point in points]
    return [[point.real, point.imag] for point in turned]


@pytest.mark.parametrize("matching", MATCHINGS)
@pytest.mark.parametrize("turn", [1, 3 + 4j, 1 + 1j, 0.125 + 0.25j], ids=["upright", "turned", "diamond", "fractions"])
@pytest.mark.parametrize("sprawl", [matcher.SPRAWL, 0], ids=["by boxes", "by middles"])
def test_every_image_is_counted_as_the_plain_rules_count_it(matching, turn, sprawl, monkeypatch):
    monkeypatch.setattr(matcher, "SPRAWL", sprawl)
    random = Random(f"{matching}{turn}")
    truth, results = [], []
    for _ in range(120):
        texts = random.choices(["a", "a", "b", "###"], k=random.randint(0, 4))
        truth.append([word(text, random_outline(random, turn), random.random() < 0.5) for text in texts])
        texts = random.choices("aab", k=random.randint(0, 4))
        results.append([detection(text, random_outline(random, turn), random.randint(0, 2)) for text in texts])

    columns = evaluate("oov-end-to-end", images(*truth), images(*results), matching=matching).scored.tallies.columns

    expected = [reference.count(words, found, matching) for words, found in zip(truth, results, strict=True)]
    assert columns["all_correct"].tolist() == [len(correct) for correct, _ in expected]
    assert columns["oov_correct"].tolist() == [sum(word["oov"] for word in correct) for correct, _ in expected]
    assert columns["false_positives"].tolist() == [false_positives for _, false_positives in expected]


@pytest.mark.parametrize(("width", "expected"), [(50, 0), (50.001, 1)])
def test_half_is_no_match_at_any_angle(width, expected):
    def turned(points, degrees):
        moved = [complex(*point) * cmath.rect(1.1, degrees * cmath.pi / 180) + 1234.5 + 678.9j for point in points]
        return [[point.real, point.imag] for point in moved]

    truth = images(*([word("a", turned(box(0), degrees))] for degrees in range(360)))
    results = images(*([detection("a", turned(box(0, width=width), degrees))] for degrees in range(360)))
    assert evaluate("oov-end-to-end", truth, results).measures["all"].metrics["all_recall"] == expected


@pytest.mark.parametrize("matching", MATCHINGS)
def test_each_word_and_detection_gets_an_outcome(matching):
    truth = [word("a", box(0)), word("b", box(200)), word("c", box(400)), word("###", box(600))]
    results = [detection("x", box(800)), detection("x", box(600)), detection("x", box(200)), detection("a", box(0))]
    matches = evaluate("oov-end-to-end", images(truth), images(results), matching=matching).scored.matches
    assert matches.word_outcomes.tolist() == [Outcome.CORRECT, Outcome.MISREAD, Outcome.MISSED, Outcome.DONT_CARE]
    assert matches.detection_outcomes.tolist() == [Outcome.FALSE, Outcome.DONT_CARE, Outcome.MISREAD, Outcome.CORRECT]
    assert matches.found_words.tolist() == [NO_WORD, NO_WORD, 1, 0]


@pytest.mark.parametrize("matching", MATCHINGS)
def test_one_of_ten_thousand_equal_detections_is_correct(matching):
    result = evaluate(
        "oov-end-to-end", images([word("a", box(0))]), images([detection("a", box(0))] * 10_000), matching=matching
    )
    assert result.measures["all"].metrics["all_precision"] == 1 / 10_000
    assert result.scored.matches.detection_outcomes[0] == Outcome.CORRECT


@pytest.mark.parametrize(
    ("min_iou", "correct"), [(0.2, [1, 1, 1]), (0.25, [0, 1, 1]), (0.5, [0, 1, 1]), (0.8, [0, 0, 1])]
)
def test_the_threshold_binds_scored_words_and_not_the_dont_care_ones(min_iou, correct, monkeypatch):
    monkeypatch.setattr(matcher, "SPRAWL", 0)
    monkeypatch.setattr(end_to_end, "match", partial(matcher.match, min_iou=min_iou))
    truth = images(*[[word("a", box(0))]] * 3, *[[word("###", box(0))]] * 2)
    results = images(*([detection("a", box(0, width=width))] for width in (400, 80, 90, 150, 250)))
    columns = evaluate("oov-end-to-end", truth, results).scored.tallies.columns
    assert columns["all_correct"].tolist() == [*correct, 0, 0]
    assert columns["false_positives"].tolist()[3:] == [0, 1]
