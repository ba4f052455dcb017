import numpy as np
import pytest

from evaluation import statistics
from evaluation.arrays import ratio
from evaluation.limits import Limits
from evaluation.metrics import measure, sample_values
from evaluation.options import Options
from evaluation.protocol import Metric, Protocol, Truth
from evaluation.tallies import Tallies

CER, MEAN_CER = Metric("cer", "CER", higher_is_better=False), Metric("mean_cer", "Mean", higher_is_better=False)
CAPPED = Metric("capped", "Capped CER", higher_is_better=False, if_undefined=1)


class ErrorRates(Protocol):
    metrics = (CER, CAPPED, MEAN_CER)
    read_truth = read_submission = score = None

    def compute(self, totals):
        errors, characters = totals["errors"], totals["characters"]
        return {"cer": ratio(errors, characters), "capped": errors / characters, "mean_cer": totals["cer"] / 2}

    def breakdowns(self, totals):
        return {"again": {"cer": float(ratio(totals["errors"], totals["characters"]))}}


PROTOCOL = ErrorRates(Options(), Limits())


def lines(errors, characters):
    columns = {"errors": np.array(errors, float), "characters": np.array(characters, float)}
    return Tallies(columns | {"cer": ratio(errors, characters)})


def resampled(tallies, keys=None):
    count = len(tallies.row_samples())
    return statistics.replicates(PROTOCOL, Truth(samples=[""] * count), tallies, np.ones(count, bool), keys)


def test_a_split_gives_the_stated_value_or_none_and_spoils_no_other_split():
    tallies, empty = lines([3, 1, 1], [0, 4, 4]), np.array([True, False, False])
    assert measure(PROTOCOL, None, None, tallies, empty) == ({"capped": 1}, {"again": {}})
    assert measure(PROTOCOL, None, None, tallies, ~empty)[0] == {"cer": 0.25, "capped": 0.25, "mean_cer": 0.25}


def test_a_sample_alone_gives_the_stated_value_or_none():
    found = sample_values(PROTOCOL, lines([3, 1, 0, 1] * 200, [0, 4, 0, 2] * 200), np.arange(800) % 4 < 3)
    np.testing.assert_equal(found[CER], [np.nan, 0.25, 0, np.nan] * 200)
    np.testing.assert_equal(found[CAPPED], [1, 0.25, 1, np.nan] * 200)


def test_a_metric_that_is_often_undefined_in_resamples_has_no_interval():
    # A third of the resamples miss the one line that has text.
    assert list(resampled(lines([1] * 20, [5] + [0] * 19))) == ["capped"]


def test_rare_undefined_resamples_are_left_out_of_an_interval_and_never_pass_for_perfect():
    values = resampled(lines([1] * 20, [5] * 4 + [0] * 16))["cer"]
    assert np.isnan(values).mean() == pytest.approx(0.8**20, abs=0.006)
    assert statistics.interval(values) == pytest.approx((20 / 40, 20 / 5))


@pytest.mark.parametrize(("undefined", "ranks"), [(49, [(1, 1), (2, 2)]), (50, [(1, 2), (1, 2)])])
def test_an_undefined_resample_is_a_tie(undefined, ranks):
    first, second = np.ones(statistics.RESAMPLES), np.zeros(statistics.RESAMPLES)
    first[:undefined] = np.nan
    test = statistics.compare(first, second, 1)
    assert (test.p_value, test.low) == (2 * (undefined + 1) / 2_000, undefined < 50)
    assert statistics.rank_ranges([first, second], [1, 0], higher_is_better=True) == ranks


def test_a_breakdown_entry_is_resampled_on_request_with_the_same_draws():
    found = resampled(lines(range(20), [5] * 4 + [0] * 16), ["cer", "again.cer", "again.unknown"])
    np.testing.assert_equal(found["again.cer"], found["cer"])
    assert "again.unknown" not in found
