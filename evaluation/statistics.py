"""Bootstrap intervals and paired comparisons. All entries on one test set meet the same resamples."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np
from msgspec import Struct

from evaluation import metrics
from evaluation.arrays import Bools, Floats, Ints
from evaluation.protocol import AnyProtocol, Metric, Truth
from evaluation.tallies import Tallies, Totals

SEED = 20_150_823
LEVEL = 0.05
# (RESAMPLES + 1) * LEVEL / 2 is whole, so an interval leaves out 0 exactly when the p-value is at most LEVEL.
RESAMPLES = 1_999
# Winning on each of fewer units than this happens by chance more often than LEVEL.
FEWEST_UNITS = 6
MOST_UNITS = 10_000
WEIGHTS_PER_BLOCK = 2_000_000


class PairedTest(Struct, frozen=True):
    """The first entry's score minus the second's."""

    difference: float
    low: float
    high: float
    p_value: float

    @property
    def significant(self) -> bool:
        return self.p_value <= LEVEL and self.difference != 0


def replicates(
    protocol: AnyProtocol, truth: Truth, tallies: Tallies, chosen: Bools, keys: Collection[str] | None = None
) -> dict[str, Floats]:
    """Each tallied metric on every resample of the chosen samples, with NaN where it has no value.

    Empty if the samples are too few. A metric is left out if it has no value on enough resamples to move an interval.
    `keys` names those that are needed. It may name breakdown entries too, which take one resample at a time.
    """
    units = _units(truth, chosen)
    unit_count = int(units.max(initial=-1)) + 1
    if unit_count < FEWEST_UNITS:
        return {}
    by_unit = tallies.within(chosen, with_effects=True).renumbered(units)
    draws = _draws(unit_count, block=max(1, WEIGHTS_PER_BLOCK // max(unit_count, by_unit.widest_total())))
    computed = metrics.in_blocks(protocol, (Totals(by_unit, weights, keys) for weights in draws))
    found = {metric.key: values for metric, values in computed.items()}
    if breakdown_keys := set(keys or ()) - {metric.key for metric in protocol.metrics}:
        each = (metrics.flattened(protocol.breakdowns(Totals(by_unit, weights))) for [weights] in _draws(unit_count, 1))
        entries = np.array([[row.get(key, np.nan) for key in breakdown_keys] for row in each])
        found |= zip(breakdown_keys, np.where(np.isfinite(entries), entries, np.nan).T, strict=True)
    return {key: values for key, values in found.items() if np.isnan(values).mean() < LEVEL / 2}


def interval(values: Floats) -> tuple[float, float]:
    """The 95% percentile interval of those of a metric's replicates that have a value."""
    low, high = np.nanquantile(values, [LEVEL / 2, 1 - LEVEL / 2], method="weibull")
    return float(low), float(high)


def compare(first: Floats, second: Floats, difference: float) -> PairedTest:
    """Compare two entries' replicates of one metric. `difference` is the first's score minus the second's."""
    lowest, highest = _tie_bounds(second)
    gaps = np.where((first < lowest) | (first > highest), first - second, 0.0)
    return PairedTest(float(difference), *interval(gaps), float(_p_values(first, lowest, highest)))


def explain(comparison: PairedTest, first: str, second: str, metric: Metric) -> str:
    """One sentence of plain text on what a comparison of the two named entries means."""
    measure = f"{metric.group} ({metric.label})" if metric.group else metric.label
    if comparison.difference == 0:
        return f"{first} and {second} have the same score on {measure}, so this test set cannot tell them apart."
    first_leads = (comparison.difference > 0) == metric.higher_is_better
    leader, follower = (first, second) if first_leads else (second, first)
    margin = abs(comparison.difference)
    shown = (
        metric.formatted(margin) if metric.rounded(margin) else f"less than {metric.formatted(0.1**metric.decimals)}"
    )
    lead = f"{leader} leads {follower} by {shown} on {measure}"
    odds = "p < 0.01" if comparison.p_value < 0.01 else f"p = {comparison.p_value:.3f}"
    if comparison.significant:
        return f"{lead}, and a lead this large is unlikely to come from the choice of test samples alone ({odds})."
    return f"{lead}, but another test set of this size could well reverse the order ({odds})."


def rank_ranges(entries: Sequence[Floats], scores: Sequence[float], higher_is_better: bool) -> list[tuple[int, int]]:
    """Each entry's best and worst rank, given every entry's replicates and score on one metric."""
    rivals = list(zip(entries, scores if higher_is_better else np.negative(scores), strict=True))
    return [(1 + ahead, len(entries) - behind) for ahead, behind in count_rivals(rivals, rivals).tolist()]


def count_rivals(entries: Collection[tuple[Floats, float]], others: Collection[tuple[Floats, float]]) -> Ints:
    """How many of the others are significantly ahead of each entry, and behind. Each has replicates and a merit."""
    lowest, highest = _tie_bounds(np.array([values for values, _ in others]))
    other_merits = np.array([merit for _, merit in others])
    counts = np.zeros((len(entries), 2), dtype=np.int64)
    for count, (values, merit) in zip(counts, entries, strict=True):
        rivals = other_merits[_p_values(values, lowest, highest) <= LEVEL]
        count[:] = (rivals > merit).sum(), (rivals < merit).sum()
    return counts


def _units(truth: Truth, chosen: Bools) -> Ints:
    """The unit that each chosen sample is drawn with, and -1 for the others."""
    clusters = np.arange(len(chosen)) if truth.clusters is None else truth.clusters
    _, first_seen, codes = np.unique(clusters[chosen], return_index=True, return_inverse=True)
    # Numbered by the chosen samples alone, so that no other sample sways the draw.
    numbers = np.argsort(np.argsort(first_seen))
    if len(numbers) > MOST_UNITS:
        # Sums over equal random batches are independent too, and spread as the whole set does.
        batch = -(-len(numbers) // MOST_UNITS)
        numbers = np.random.default_rng([SEED, 1]).permutation(len(numbers))[numbers] // batch
    units = np.full(len(chosen), -1)
    units[chosen] = numbers[codes]
    return units


def _draws(unit_count: int, block: int) -> Iterator[Floats]:
    """How often each resample holds each unit. One draw for each resample, so the block size changes none."""
    generator = np.random.default_rng(SEED)
    for start in range(0, RESAMPLES, block):
        weights = np.empty((min(block, RESAMPLES - start), unit_count))
        for row in weights:
            row[:] = np.bincount(generator.integers(unit_count, size=unit_count), minlength=unit_count)
        yield weights


def _tie_bounds(values: Floats) -> tuple[Floats, Floats]:
    """What lies between them differs from the values by rounding noise alone, and is a tie."""
    noise = 1e-12 * np.abs(values)
    return values - noise, values + noise


def _p_values(values: Floats, lowest: Floats, highest: Floats) -> Floats:
    """Of one entry's replicates against the tie bounds of one or more others. A draw with a NaN is a tie."""
    rarer_side = len(values) - np.maximum(_count(values > highest), _count(values < lowest))
    return np.asarray(np.minimum(1.0, 2 * (rarer_side + 1) / (len(values) + 1)))


def _count(draws: Bools) -> Ints:
    # Summing into narrow integers is several times as fast.
    return np.asarray(draws.sum(axis=-1, dtype=np.int32), dtype=np.int64)
