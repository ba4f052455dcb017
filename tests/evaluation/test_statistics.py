from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

from evaluation.arrays import ratio
from evaluation.protocol import Metric, Truth
from evaluation.statistics import PairedTest, compare, explain, interval, rank_ranges, replicates
from evaluation.tallies import Grouping, Tallies

TRIALS = 1_000
SAMPLES = 500


def truth_of(count, clusters=None):
    return Truth(samples=list(map(str, range(count))), clusters=clusters)


def protocol_of(keys, compute):
    return SimpleNamespace(metrics=[Metric(key, key) for key in keys], compute=compute)


def resampled(columns, *, per=None, clusters=None, chosen=None):
    """Replicates of each column's sum over the sum of `per`. Every column is one entry, or one trial."""
    count = len(columns[0])
    named = {str(number): np.asarray(column, float) for number, column in enumerate(columns)}
    tallies = Tallies(named | {"per": np.ones(count) if per is None else per})
    protocol = protocol_of(named, lambda totals: {key: ratio(totals[key], totals["per"]) for key in named})
    chosen = np.ones(count, bool) if chosen is None else chosen
    return list(replicates(protocol, truth_of(count, clusters), tallies, chosen).values())


def width(values):
    low, high = interval(values)
    return high - low


def test_intervals_cover_the_true_accuracy_about_95_times_in_100():
    trials = np.random.default_rng(1).random((TRIALS, SAMPLES)) < 0.7
    covered = [low <= 0.7 <= high for low, high in map(interval, resampled(trials))]
    assert 0.93 <= np.mean(covered) <= 0.97


def test_paired_test_rejects_a_true_null_about_5_times_in_100():
    generator = np.random.default_rng(2)
    ease = generator.random((TRIALS, SAMPLES))
    first, second = generator.random((2, TRIALS, SAMPLES)) < ease
    differences = first.mean(axis=1) - second.mean(axis=1)
    comparisons = list(map(compare, resampled(first), resampled(second), differences))
    assert 0.03 <= np.mean([comparison.significant for comparison in comparisons]) <= 0.07
    assert all(each.significant == (each.low > 1e-9 or each.high < -1e-9) for each in comparisons)


def test_interval_of_a_pooled_ratio_agrees_with_scipy():
    generator = np.random.default_rng(3)
    words = generator.poisson(8, SAMPLES).astype(float)
    found = generator.binomial(words.astype(int), generator.beta(4, 2, SAMPLES))
    expected = stats.bootstrap(
        (found, words),
        lambda found, words, axis: found.sum(axis) / words.sum(axis),
        paired=True,
        method="percentile",
        rng=generator,
    ).confidence_interval
    [values] = resampled([found], per=words)
    assert interval(values) == pytest.approx(tuple(expected), abs=0.05 * (expected.high - expected.low))


def test_large_sorted_set_gets_the_binomial_width():
    [values] = resampled([np.arange(45_001) < 9_000])
    assert width(values) == pytest.approx(2 * 1.96 * np.sqrt(0.2 * 0.8 / 45_001), rel=0.07)


def test_words_that_share_an_image_count_as_one_observation():
    images = np.random.default_rng(4).random(100) < 0.5
    [by_word] = resampled([images.repeat(9)], clusters=np.arange(100).repeat(9))
    assert by_word == pytest.approx(resampled([images])[0])


def test_samples_that_are_not_chosen_change_nothing():
    generator = np.random.default_rng(5)
    scores, chosen = generator.random(80), generator.random(80) < 0.5
    assert np.array_equal(resampled([scores], chosen=chosen), resampled([scores[chosen]]))


def test_too_few_samples_get_no_replicates():
    assert resampled([[1, 0, 1, 1, 0]]) == []


def test_grouped_rows_are_drawn_with_their_sample():
    scores = np.random.default_rng(6).random(30)
    groups = Grouping(["single", "double"], np.tile([0, 1], 30))
    tallies = Tallies({"score": np.outer(scores, [1, 2]).ravel()}, {"kind": groups}, np.arange(30).repeat(2))
    protocol = protocol_of(["double"], lambda totals: {"double": totals.by("kind", "score")[..., 1] / 30})
    values = replicates(protocol, truth_of(30), tallies, np.ones(30, bool))["double"]
    assert values == pytest.approx(2 * resampled([scores])[0])


def test_pairing_finds_a_small_steady_lead_inside_overlapping_intervals():
    scores = np.random.default_rng(7).random(100)
    comparison = compare(*resampled([scores + 0.001, scores]), 0.001)
    assert (comparison.low, comparison.high, comparison.p_value) == pytest.approx((0.001, 0.001, 0.001))


def test_entry_does_not_differ_from_itself():
    [values] = resampled([np.arange(20)])
    assert compare(values, values, 0) == PairedTest(0, 0, 0, 1)


@pytest.mark.parametrize(
    ("higher_is_better", "expected"),
    [(True, [(1, 1), (2, 3), (2, 3), (4, 4)]), (False, [(4, 4), (2, 3), (2, 3), (1, 1)])],
)
def test_rank_range_spans_the_entries_that_cannot_be_told_apart(higher_is_better, expected):
    order = np.arange(200)
    entries = [order < 190, order < 101, order >= 100, order < 10]
    assert rank_ranges(resampled(entries), [0.95, 0.505, 0.5, 0.05], higher_is_better) == expected


def test_no_entries_have_no_rank_ranges():
    assert rank_ranges([], [], True) == []


def test_sentence_names_the_leader_by_the_direction_of_the_metric():
    errors = Metric("errors", "Errors", decimals=1, higher_is_better=False)
    assert explain(PairedTest(2.5, 1, 4, 0.001), "A", "B", errors).startswith("B leads A by 2.5 on Errors, and ")
    assert explain(PairedTest(-0.01, -1, 1, 0.9), "A", "B", errors) == (
        "A leads B by less than 0.1 on Errors, but another test set of this size could well reverse the order "
        "(p = 0.900)."
    )
