"""CLaMM, CVSI and `classification` against plain references, and the promises that they all make."""

from contextlib import suppress
from dataclasses import dataclass, replace
from random import Random
from statistics import mean

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evaluation import pipeline
from evaluation.findings import Refusal
from evaluation.packing import pack, unpack
from evaluation.registry import load_protocol
from tests.evaluation.running import evaluate, written

PROTOCOLS = ["clamm-crisp", "clamm-fuzzy", "cvsi", "classification"]
CLASSES = ["Eng", "Hin", "Ben"]
SEEDS = st.integers(0, 10**6)
each_protocol = pytest.mark.parametrize("protocol", PROTOCOLS)
quickly = settings(max_examples=25)


@dataclass(frozen=True)
class Case:
    """Small whole numbers, so that weights and distances tie often."""

    protocol: str
    labels: dict
    weights: dict
    distances: dict

    @classmethod
    def draw(cls, protocol, seed):
        random = Random(seed)
        names = [f"s{number}.jpg" for number in range(random.randint(4, 9))]
        most = 2 if protocol == "clamm-fuzzy" else 1
        labels = {name: random.sample(CLASSES, random.randint(1, most)) for name in names}
        weights = {name: random.choices(range(3), k=3) for name in names}
        weights[names[0]][0] = 1
        distances = {(one, other): random.randint(1, 3) for one in names for other in names}
        return cls(protocol, labels, weights, distances)

    @property
    def options(self):
        return {"classes": CLASSES} if "clamm" in self.protocol else {}

    def guesses(self, name):
        weighed = zip(CLASSES, self.weights[name], strict=True)
        return [label for label, weight in sorted(weighed, key=lambda pair: -pair[1]) if weight] + [None, None]

    def files(self, seed=0):
        def shuffled(side):
            return Random(f"{seed} {side}").sample(list(self.labels), len(self.labels))

        def table(rows):
            return "\n".join(("|" if self.protocol == "cvsi" else ",").join(map(str, row)) for row in rows)

        truth = {"t.txt": table([("id", "label"), *((name, *self.labels[name]) for name in shuffled("truth"))])}
        if "clamm" not in self.protocol:
            answers = [(name, self.guesses(name)[0]) for name in shuffled("labels") if self.guesses(name)[0]]
            return truth, {"labels.txt": table(answers)}
        columns = shuffled("columns")
        rows = [(name, *(self.distances[name, other] for other in columns)) for name in shuffled("rows")]
        weights = table((name, *self.weights[name]) for name in shuffled("labels"))
        truth = {"t.txt": truth["t.txt"].partition("\n")[2]}
        return truth, {"labels.txt": weights, "matrix.txt": table([("N/A", *columns), *rows])}

    def evaluate(self, seed=0, subsets=None):
        return evaluate(self.protocol, *self.files(seed), subsets=subsets, **self.options)


def reference_labels(case, names):
    if case.protocol == "clamm-fuzzy":
        table = {(True, True): 4, (True, False): 2, (False, True): 1, (False, False): -2}
        hits = [tuple(guess in case.labels[name] for guess in case.guesses(name)[:2]) for name in names]
        return {"fuzzy_score": mean(table[hit] for hit in hits)}
    right = {name: 100 * (case.guesses(name)[0] == case.labels[name][0]) for name in names}
    by_class = [[right[name] for name in names if case.labels[name] == [label]] for label in CLASSES]
    return {"accuracy": mean(right.values()), "mean_class_accuracy": mean(mean(row) for row in by_class if row)}


def reference_distances(case, names):
    pairs = [(one, other) for one in names for other in names if one != other]
    distance = {(one, other): case.distances[one, other] + case.distances[other, one] for one, other in pairs}
    mates = [(one, other) for one, other in pairs if set(case.labels[one]) & set(case.labels[other])]
    precisions = []
    for query in {one for one, _ in mates}:
        ranked = sorted((distance[pair], pair in mates) for pair in pairs if pair[0] == query)
        ranks = [rank for rank, (_, is_mate) in enumerate(ranked, 1) if is_mate]
        precisions.append(mean(hit / rank for hit, rank in enumerate(ranks, 1)))
    summed = sum(distance[pair] for pair in mates) / sum(distance.values())
    divisor = len(names) if case.protocol == "clamm-fuzzy" else len(mates) or 1
    return {"intraclass_distance": summed / divisor, "retrieval_map": mean(precisions or [0])}


def first_three(case):
    return {"all": np.full(len(case.labels), True), "public": np.arange(len(case.labels)) < 3}


@each_protocol
@quickly
@given(seed=SEEDS)
def test_scores_equal_the_reference_on_all_samples_and_on_a_split(protocol, seed):
    case = Case.draw(protocol, seed)
    measures = case.evaluate(subsets=first_three(case)).measures
    for subset, names in (("all", list(case.labels)), ("public", list(case.labels)[:3])):
        expected = reference_labels(case, names) | (reference_distances(case, names) if "clamm" in protocol else {})
        assert {key: measures[subset].metrics[key] for key in expected} == pytest.approx(expected)


def test_a_matrix_of_several_blocks_equals_the_reference(monkeypatch):
    monkeypatch.setattr("evaluation.protocols.clamm.distances.TILE", 2)
    monkeypatch.setattr("evaluation.retrieval.BLOCK_CELLS", 20)
    case = Case.draw("clamm-fuzzy", 5)
    expected = reference_distances(case, list(case.labels))
    assert {key: case.evaluate().measures["all"].metrics[key] for key in expected} == pytest.approx(expected)


@each_protocol
@quickly
@given(seed=SEEDS)
def test_sample_order_never_matters(protocol, seed):
    case = Case.draw(protocol, seed)
    one, other = (case.evaluate(order).measures["all"].flattened() for order in (1, 2))
    assert one == pytest.approx(other)


@each_protocol
@quickly
@given(seed=SEEDS)
def test_labels_outside_a_split_change_none_of_its_numbers_and_no_warning(protocol, seed):
    case = Case.draw(protocol, seed)
    changed = replace(case, labels=case.labels | {name: [CLASSES[seed % 3]] for name in list(case.labels)[3:]})
    one, other = (each.evaluate(subsets=first_three(case)) for each in (case, changed))
    assert (one.measures["public"], one.warnings) == (other.measures["public"], other.warnings)


@each_protocol
@quickly
@given(seed=SEEDS)
def test_truth_gets_full_marks(protocol, seed):
    case = Case.draw(protocol, seed)
    truth, _ = case.files()
    if protocol == "clamm-fuzzy":
        weights = {name: [int(label in labels) for label in CLASSES] for name, labels in case.labels.items()}
        result = evaluate(protocol, *replace(case, weights=weights).files(), single_label_points=4, **case.options)
        assert result.measures["all"].metrics["fuzzy_score"] == 4
    else:
        result = evaluate(protocol, truth, truth, **case.options)
        own = {"macro_f1": 1} if protocol == "classification" else {}
        assert result.measures["all"].metrics == {"accuracy": 100, "mean_class_accuracy": 100, **own}


PIECES = [b"s0.jpg", b"s1", b"N/A", b"id", b"label", b"FILENAME", b"SCRIPT_TYPE1", b"Eng", b"0", b"1", b"-1", b"nan"]
PIECES += [b",", b",", b";", b"|", b"\t", b" ", b"\n", b"\n", b"\r", b'"', b"\0", b"\xff", b"1e308", b"0,5"]


@each_protocol
@given(seed=SEEDS, noise=st.binary(max_size=30) | st.lists(st.sampled_from(PIECES), max_size=30).map(b"".join))
def test_any_bytes_give_a_score_or_a_refusal(protocol, seed, noise):
    case, random = Case.draw(protocol, seed), Random(seed)
    truth, submission = case.files()
    for files in (submission, truth):
        name = random.choice(list(files))
        cut = random.randrange(len(files[name]))
        spliced = files[name][:cut].encode() + noise + files[name][cut + random.randrange(9) :].encode()
        for content in (noise, spliced):
            broken = {**files, name: content}
            with suppress(Refusal):
                pair = (truth, broken) if files is submission else (broken, submission)
                measures = evaluate(protocol, *pair, **case.options).measures["all"]
                assert np.isfinite(list(measures.flattened().values())).all()
            with suppress(Refusal), written(broken) as sources:
                pipeline.read_submission(load_protocol(protocol, case.options), sources, None)


@each_protocol
def test_stored_truth_scores_the_sample_files_under_aliases(protocol):
    case = Case.draw(protocol, 0)
    rules = load_protocol(protocol, case.options)
    with written(case.files()[0]) as sources:
        stored = pack(pipeline.read_truth(rules, sources)[0])
    assert stored.count(b"s0.jpg") == 1
    truth = unpack(stored, rules.truth_type)
    truth.samples = [f"alias {name}" for name in truth.samples]
    with written(rules.sample_files(truth.samples)) as sources:
        result = pipeline.evaluate(rules, truth, sources)
        assert result.warnings == pipeline.read_submission(rules, sources, None)[1] == []
    # A file of labels has no scores to rank.
    assert list(result.measures["all"].metrics) == [metric.key for metric in rules.metrics if metric.key != "macro_auc"]
    assert unpack(pack(result.scored), rules.scored_type).answered.tolist() == result.scored.answered.tolist()
