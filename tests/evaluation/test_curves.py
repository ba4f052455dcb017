import numpy as np
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score

from evaluation import statistics
from evaluation.curves import Curves, Hit, rank_predictions
from evaluation.limits import Limits
from evaluation.metrics import measure, sample_values
from evaluation.options import Options
from evaluation.packing import pack, unpack
from evaluation.protocol import Metric, Protocol, Scored, Truth
from evaluation.tallies import Grouping, Tallies, Totals

PAGES, CLASSES = 300, 3
TRUTH = Truth(samples=list(map(str, range(PAGES))))
RECALLS = np.linspace(0, 1, 101)


class Pooled(Protocol):
    """Its answers are detections that are already marked as right or wrong, and they find every object."""

    metrics = (Metric("ap", "AP"), Metric("auc", "AUC"))
    read_truth = read_submission = None

    def score(self, truth, answers):
        pages, classes, scores, hits = answers
        ranked = {"boxes": rank_predictions(pages, classes, scores, hits, class_count=CLASSES)}
        return Scored(Tallies({"objects": hits * 1.0}, {"class": Grouping(list("abc"), classes)}, pages, ranked))

    def compute(self, totals):
        curves = totals.curves("boxes")
        precisions = curves.average_precision(totals.by("class", "objects"))
        return {"ap": precisions.mean(axis=(-2, -1)), "auc": curves.roc_area().mean(axis=(-2, -1))}


PROTOCOL = Pooled(Options(), Limits())


def detections(seed, count=3_000):
    """Scores of one decimal, so that many tie."""
    generator = np.random.default_rng(seed)
    hits = generator.random(count) < 0.4
    scores = (generator.normal(size=count) + hits).round(1)
    return generator.integers(PAGES, size=count), generator.integers(CLASSES, size=count), scores, hits


def reference(function, answers, weights):
    pages, classes, scores, hits = answers
    rows = [(classes == code) & (weights[pages] > 0) for code in range(CLASSES)]
    return np.mean([function(hits[each], scores[each], sample_weight=weights[pages[each]]) for each in rows])


def stored(answers):
    return unpack(pack(PROTOCOL.score(TRUTH, answers), compact=True), Scored).tallies


@pytest.mark.parametrize(("seed", "scale"), [(0, 1), (1, 0.37), (2, 1_000)])
def test_areas_agree_with_scikit_learn_on_a_split_and_under_any_weights(seed, scale):
    answers, generator = detections(seed), np.random.default_rng(seed)
    chosen, weights = generator.random(PAGES) < 0.5, generator.poisson(1, (4, PAGES)) * float(scale)
    on_split, _ = measure(PROTOCOL, TRUTH, answers, stored(answers), chosen)
    weighted = PROTOCOL.compute(Totals(stored(answers), weights))
    for key, function in {"ap": average_precision_score, "auc": roc_auc_score}.items():
        assert on_split[key] == pytest.approx(reference(function, answers, chosen * 1.0), abs=1e-12)
        assert weighted[key] == pytest.approx([reference(function, answers, row) for row in weights], abs=1e-12)


def test_resamples_are_of_whole_pages_and_agree_with_scikit_learn():
    answers = detections(0)
    found = statistics.replicates(PROTOCOL, TRUTH, stored(answers), np.ones(PAGES, bool))["ap"]
    generator = np.random.default_rng(statistics.SEED)
    draws = [np.bincount(generator.integers(PAGES, size=PAGES), minlength=PAGES) for _ in range(5)]
    assert len(found) == statistics.RESAMPLES
    assert found[:5] == pytest.approx([reference(average_precision_score, answers, draw) for draw in draws])


def test_a_page_alone_has_a_value_only_if_it_has_every_class():
    answers = pages, classes, _, hits = detections(0)
    found = sample_values(PROTOCOL, stored(answers), np.ones(PAGES, bool))[PROTOCOL.metrics[0]]
    whole = [page for page in range(PAGES) if len(set(classes[hits & (pages == page)])) == CLASSES]
    assert np.flatnonzero(~np.isnan(found)).tolist() == whole
    expected = [reference(average_precision_score, answers, np.eye(PAGES)[page]) for page in whole[-5:]]
    assert found[whole[-5:]] == pytest.approx(expected)


def interpolated(hits, positives):
    """Of hits in ranked order, by the definition."""
    found = np.cumsum(hits[hits != Hit.IGNORED])
    precisions = found / np.arange(1, len(found) + 1)
    return np.mean([precisions[found / positives >= recall].max(initial=0) for recall in RECALLS])


@pytest.mark.parametrize("positives", [100, 137, 300])
def test_interpolated_precision_equals_that_of_repeated_pages_at_each_criterion(positives):
    generator = np.random.default_rng(positives)
    pages, scores = generator.integers(20, size=150), generator.random(150).round(1)
    hits, weights = generator.integers(-1, 2, (3, 150)), generator.poisson(1, (5, 20)) * [[1], [1], [0], [1], [1]]
    ranked = rank_predictions(pages, np.zeros(150, int), scores, hits, class_count=1, break_ties=True)
    order = np.argsort(-scores, kind="stable")
    expected = [[[interpolated(each[order].repeat(row[pages[order]]), positives)] for each in hits] for row in weights]
    found = Curves(ranked, weights * 1.0).average_precision(np.full((5, 1), positives), RECALLS)
    assert found == pytest.approx(np.array(expected), abs=1e-12)
    assert Curves(ranked, weights[0] * 1.0).average_precision(np.array([positives]), RECALLS) == pytest.approx(found[0])


def test_with_no_predictions_a_class_scores_0_and_one_with_no_objects_has_no_value():
    nothing = np.zeros(0, int)
    curves = Curves(rank_predictions(nothing, nothing, np.zeros(0), nothing, class_count=2), np.ones(4))
    np.testing.assert_equal(curves.average_precision(np.array([3.0, 0.0])), [[0, np.nan]])
    assert np.isnan(curves.roc_area()).all()
