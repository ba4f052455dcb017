"""A protocol's metrics on a split or on single samples, with the one rule for undefined values."""

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from evaluation.arrays import Bools, Floats, sums_by
from evaluation.protocol import AnyProtocol, Metric, Truth
from evaluation.tallies import SampleTotals, Tallies, Totals

SAMPLES_PER_BLOCK = 256


def measure(
    protocol: AnyProtocol, truth: Truth, answers: Any, tallies: Tallies, chosen: Bools
) -> tuple[dict[str, float], dict[str, dict[str, float]]]:
    """One split's metrics and breakdowns, without those that have no value.

    What `score_split` gives is added to `tallies`, for intervals and result pages.
    """
    if split := protocol.score_split(truth, answers, chosen):
        tallies.splits.append(split)
    totals = Totals(tallies.within(chosen), chosen.astype(np.float64))
    with np.errstate(divide="ignore", invalid="ignore"):
        values = _declared(protocol, {**protocol.compute(totals), **protocol.compute_whole(truth, answers, chosen)})
        breakdowns = protocol.breakdowns(totals) | protocol.breakdowns_whole(truth, answers, chosen)
    scores = {metric.key: float(value) for metric, value in values.items()}
    return _finite(scores), {name: _finite(entries) for name, entries in breakdowns.items()}


def sample_values(protocol: AnyProtocol, tallies: Tallies, chosen: Bools) -> dict[Metric, Floats]:
    """Each tallied metric on each sample alone. It is NaN where it has no value, or the sample is not chosen."""
    split = tallies.within(chosen)

    def has_score(metric: Metric) -> Bools:
        if not metric.counted_by:
            return chosen
        return sums_by(split.row_samples(), split.columns[metric.counted_by], len(chosen)) > 0

    found = in_blocks(protocol, _each_alone(split, len(chosen)))
    return {metric: np.where(has_score(metric), values, np.nan) for metric, values in found.items()}


def in_blocks(protocol: AnyProtocol, blocks: Iterable[Totals]) -> dict[Metric, Floats]:
    """Each tallied metric under each row of weights, with NaN where it has no value."""
    with np.errstate(divide="ignore", invalid="ignore"):
        computed = [_declared(protocol, protocol.compute(totals)) for totals in blocks]
    return {metric: np.hstack([block[metric] for block in computed]) for metric in computed[0]}


def flattened(breakdowns: Mapping[str, Mapping[str, float]]) -> dict[str, float]:
    """Keyed `<breakdown>.<entry>`."""
    return {f"{name}.{key}": value for name, entries in breakdowns.items() for key, value in entries.items()}


def _each_alone(tallies: Tallies, count: int) -> Iterator[Totals]:
    """Each row of an identity matrix weighs just one sample. Halving the samples keeps that matrix small."""
    if not (tallies.groupings or tallies.ranked):
        yield SampleTotals(tallies, count)
        return
    if count <= SAMPLES_PER_BLOCK:
        yield Totals(tallies, np.eye(count))
        return
    numbers, half = np.arange(count), count // 2
    yield from _each_alone(tallies.renumbered(np.where(numbers < half, numbers, -1)), half)
    yield from _each_alone(tallies.renumbered(numbers - half), count - half)


def _declared(protocol: AnyProtocol, computed: Mapping[str, Floats | float]) -> dict[Metric, Floats]:
    return {
        metric: np.where(np.isfinite(values), values, np.nan if metric.if_undefined is None else metric.if_undefined)
        for metric in protocol.metrics
        if (values := computed.get(metric.key)) is not None
    }


def _finite(values: dict[str, float]) -> dict[str, float]:
    return {key: value for key, value in values.items() if math.isfinite(value)}
