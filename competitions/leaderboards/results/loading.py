"""Reports, cached in this process: loading one takes far longer than drawing a page of it."""

import sys
from dataclasses import replace
from threading import Condition
from weakref import WeakValueDictionary

import msgspec
import numpy as np
from cachetools import LRUCache, cached

from competitions.catalog.models import Subset
from competitions.catalog.prepared import prepare
from competitions.leaderboards.recording import load_result
from competitions.submissions.models import Evaluation
from evaluation.limits import MEGABYTE
from evaluation.pipeline import Measures
from evaluation.reports.report import Report, Samples, SideBySideReport

KEPT_BYTES = 512 * MEGABYTE
# For a sample's place in each order and selection, and its name in the search.
DERIVED_BYTES_A_SAMPLE = 150
LEAST_BYTES = MEGABYTE
# A longer list's size is estimated from so many of its items.
MOST_WEIGHED_ITEMS = 2000

# The reports of one test set share its truth, for as long as one of them is kept.
_shared_samples: WeakValueDictionary[tuple[object, Subset], Samples] = WeakValueDictionary()


def _weight(report: Report) -> int:
    """A shared truth is counted in each report. The size is capped, so that a very large report is still cached."""
    held = _bytes_of([report.samples.truth, *(side.scored for side in report.sides)])
    return min(LEAST_BYTES + held + DERIVED_BYTES_A_SAMPLE * len(report.samples.chosen), KEPT_BYTES)


def _bytes_of(value: object) -> int:
    if isinstance(value, np.ndarray):
        return int(value.nbytes)
    if isinstance(value, msgspec.Struct):
        return sum(map(_bytes_of, msgspec.structs.astuple(value)))
    if isinstance(value, dict):
        return sum(map(_bytes_of, value.values()))
    if isinstance(value, list) and value:
        step = 1 + len(value) // MOST_WEIGHED_ITEMS
        return sys.getsizeof(value) + step * sum(map(_bytes_of, value[::step]))
    return sys.getsizeof(value)


def _key(subset: Subset, *evaluations: Evaluation) -> tuple[object, ...]:
    return subset, *((each.setup.cache_key, each.pk) for each in evaluations)


@cached(LRUCache(KEPT_BYTES, _weight), key=_key, condition=Condition())
def report_on(subset: Subset, /, *evaluations: Evaluation) -> Report:
    """Of one scored evaluation, or of two under one setup side by side."""
    if len(evaluations) > 1:
        return SideBySideReport(*(report_on(subset, each) for each in evaluations))
    [evaluation] = evaluations
    stored = load_result(evaluation)
    measures = Measures(evaluation.metrics[subset], stored.breakdowns[subset])
    prepared = replace(prepare(evaluation.setup), is_mapped=True)
    key = evaluation.setup.cache_key, subset
    samples = _shared_samples.get(key)
    if samples is None:
        samples = _shared_samples[key] = Samples(prepared.truth, prepared.subsets[subset], prepared.name_order)
    return Report.of(prepared.protocol, samples, stored.scored, measures)
