import numpy as np
import pytest
from scipy.spatial.distance import cdist

from evaluation import retrieval


def scene(seed, count=14):
    """Whole-number points, so that distances tie. Some classes have one member, and some two."""
    generator = np.random.default_rng(seed)
    points, classes = generator.integers(5, size=(count, 2)), generator.integers(5, size=count)
    return cdist(points, points), classes[:, None] == classes


def tallied(distances, classmates):
    count = len(distances)
    bands = [(distances[rows], classmates[rows]) for rows in (slice(9), slice(9, None))]
    return retrieval.tally_queries(np.ones(count, bool), np.arange(count), bands)


def by_definition(distances, classmates):
    rows = []
    for query in range(len(distances)):
        ranked = sorted(zip(np.delete(distances[query], query), np.delete(classmates[query], query), strict=True))
        ranks = [rank for rank, (_, is_classmate) in enumerate(ranked, 1) if is_classmate]
        precisions = [found / rank for found, rank in enumerate(ranks, 1)]
        rows.append((bool(ranks), np.mean(precisions or [0]), 1 in ranks))
    return np.array(rows, float)


@pytest.mark.parametrize("seed", range(12))
def test_queries_score_by_the_definition_and_an_effect_is_what_the_others_lose_without_a_sample(seed, monkeypatch):
    monkeypatch.setattr(retrieval, "BLOCK_CELLS", 60)
    distances, classmates = scene(seed)
    distances = distances.astype(np.float32) if seed % 2 else distances
    found, whole = tallied(distances, classmates), by_definition(distances, classmates)
    assert np.column_stack(list(found.columns.values())) == pytest.approx(whole)
    for sample, effects in enumerate(zip(*found.effects.values(), strict=True)):
        others = np.delete(np.arange(len(whole)), sample)
        without = by_definition(distances[np.ix_(others, others)], classmates[np.ix_(others, others)])
        assert effects == pytest.approx((whole[others] - without).sum(axis=0))


def test_distances_that_differ_in_their_last_bit_are_no_tie():
    distances = np.array([[0, 1, np.nextafter(1, 2)], [1, 0, 2], [np.nextafter(1, 2), 2, 0]])
    classes = np.array([0, 0, 1])
    assert tallied(distances, classes[:, None] == classes).columns["average_precision"].tolist() == [1, 1, 0]
