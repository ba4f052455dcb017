import numpy as np
import pytest
from scipy.spatial.distance import cdist

from evaluation import statistics
from evaluation.metrics import measure, sample_values
from evaluation.packing import pack, unpack
from evaluation.protocols.clamm.classes import ClammTruth
from evaluation.protocols.clamm.distances import Distances
from evaluation.protocols.clamm.submission import ClammAnswers
from evaluation.registry import load_protocol

IMAGES, CLASSES = 120, 6
EVERY = np.ones(IMAGES, bool)
KEYS = ["intraclass_distance", "retrieval_map"]
CRISP = load_protocol("clamm-crisp")


def analysed(protocol, codes, points, *splits):
    """The first split's scores and replicates, and the stored tallies."""
    names = list(map(str, range(len(codes))))
    truth = ClammTruth(samples=names, classes=list("abcdef"), codes=codes, second_codes=codes)
    answers = ClammAnswers(None, Distances(cdist(points, points), np.arange(len(codes))))
    scored = protocol.score(truth, answers)
    scores = [measure(protocol, truth, answers, scored.tallies, chosen)[0] for chosen in splits]
    tallies = unpack(pack(scored, compact=True), protocol.scored_type).tallies
    return scores[0], statistics.replicates(protocol, truth, tallies, splits[0]), tallies


def images(generator, count=IMAGES):
    codes = generator.integers(CLASSES, size=count)
    return codes, 2.5 * np.eye(CLASSES)[codes] + generator.normal(size=(count, CLASSES))


@pytest.mark.parametrize("name", ["clamm-crisp", "clamm-fuzzy"])
def test_resamples_spread_as_scores_on_new_test_sets_do(name):
    generator, protocol = np.random.default_rng(0), load_protocol(name)
    trials = [analysed(protocol, *images(generator), EVERY)[:2] for _ in range(40)]
    for key in KEYS:
        spread = np.std([scores[key] for scores, _ in trials])
        # They err on the wide side, by up to √2. Without the effects they would be half as wide.
        assert 0.85 < np.mean([found[key].std() for _, found in trials]) / spread < 1.6
        assert all(abs(found[key].mean() - scores[key]) < spread / 4 for scores, found in trials)


def test_a_paired_test_finds_the_better_matrix():
    generator = np.random.default_rng(1)
    codes, points = images(generator)
    good, found, _ = analysed(CRISP, codes, points, EVERY)
    poor, other, _ = analysed(CRISP, codes, points + generator.normal(size=points.shape), EVERY)
    tests = [statistics.compare(found[key], other[key], good[key] - poor[key]) for key in KEYS]
    assert [(test.significant, test.difference > 0) for test in tests] == [(True, False), (True, True)]


def test_a_split_is_resampled_as_if_the_other_images_did_not_exist():
    codes, points = images(np.random.default_rng(2))
    public = np.arange(IMAGES) % 3 > 0
    scores, found, tallies = analysed(CRISP, codes, points, public, ~public)
    alone = analysed(CRISP, codes[public], points[public], EVERY[public])
    assert scores == pytest.approx(alone[0])
    np.testing.assert_equal(found, alone[1])
    by_image = sample_values(CRISP, tallies, public)[CRISP.metrics[-1]]
    assert np.nanmean(by_image) == pytest.approx(scores["retrieval_map"])


def test_the_stored_result_grows_with_the_images_and_not_with_their_pairs():
    *_, tallies = analysed(CRISP, *images(np.random.default_rng(3), 1_000), np.ones(1_000, bool))
    assert len(pack(tallies, compact=True)) < 100 * 1_000
