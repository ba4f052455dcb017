import numpy as np

from evaluation.pipeline import Measures
from tests.evaluation.running import evaluate
from tests.evaluation.scenes import ZOO, images


def test_each_subset_is_measured_on_its_own_samples():
    subsets = {"public": np.array([True, False]), "private": np.array([False, True]), "none": np.zeros(2, bool)}
    result = evaluate("oov-end-to-end", images(ZOO, ZOO), images(ZOO, ZOO[:1]), subsets=subsets)
    recalls = {name: measures.metrics["all_recall"] for name, measures in result.measures.items()}
    assert recalls == {"public": 1, "private": 1 / 3, "none": 0}


def test_breakdown_entries_are_flattened_beside_the_metrics():
    assert Measures({"accuracy": 1}, {"by_class": {"a": 2}}).flattened() == {"accuracy": 1, "by_class.a": 2}
