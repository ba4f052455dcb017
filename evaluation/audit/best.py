"""The score of an entry that had the best of all answers on each sample."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct, structs

from evaluation.arrays import Bools, Floats, Ints
from evaluation.curves import RankedPredictions, rank_predictions
from evaluation.metrics import in_blocks, sample_values
from evaluation.protocol import AnyProtocol, Metric
from evaluation.reports.report import AnyExplanation
from evaluation.tallies import Grouping, Tallies, Totals

LISTED_SAMPLES = 100


class Headroom(Struct):
    """By metric, the scores of the best answers and of the best single entry.

    `unsolved` has the worst first, and is None where a protocol's answers are never simply right. `hardest` has the
    first of those, or else the worst samples, each with its best answer's score on the metric `main`.
    """

    main: str
    best_answers: dict[str, float]
    best_entry: dict[str, float]
    unsolved: list[int] | None
    hardest: list[tuple[int, float | None]]


class BestAnswers:
    """Takes entries one at a time. Each adds the tallies of the samples on which it beats all before it."""

    def __init__(self, protocol: AnyProtocol, main: Metric, chosen: Bools) -> None:
        self._protocol, self._main, self._chosen = protocol, main, chosen
        self._losses = np.full(len(chosen), np.inf)
        self._winners = np.full(len(chosen), -1)
        self._parts: list[Tallies] = []
        self._scores: list[dict[str, float]] = []
        self._solved_loss: float | None = None

    def add(self, explanation: AnyExplanation) -> None:
        losses = explanation.losses()
        # A sample that an entry does not score still needs its tallies.
        better = self._chosen & ((losses < self._losses) | (not self._parts))
        self._losses[better] = np.where(np.isnan(losses), np.inf, losses)[better]
        self._winners[better] = len(self._parts)
        tallies = explanation.scored.tallies.within(self._chosen)
        tallies.ranked = {name: _from_top(each) for name, each in tallies.ranked.items()}
        self._parts.append(_only(tallies, better))
        self._scores.append(explanation.measures.metrics)
        self._solved_loss = explanation.solved_loss

    def headroom(self) -> Headroom | None:
        """None if the protocol has no score for one sample."""
        scored = np.flatnonzero(np.isfinite(self._losses))
        if not len(scored):
            return None
        tallies = _joined([_only(part, self._winners == number) for number, part in enumerate(self._parts)])
        values = in_blocks(self._protocol, [Totals(tallies, self._chosen.astype(np.float64))])
        worst = scored[np.argsort(-self._losses[scored], kind="stable")]
        if self._solved_loss is not None:
            worst = worst[self._losses[worst] > self._solved_loss]
        best = max if self._main.higher_is_better else min
        entry = best(self._scores, key=lambda scores: scores[self._main.key])
        mixed = {metric.key: float(value[0]) for metric, value in values.items() if np.isfinite(value[0])}
        # Where a metric pools the samples, the fewest errors on each need not give the best whole.
        answers = best([mixed, entry], key=lambda scores: scores.get(self._main.key, entry[self._main.key]))
        return Headroom(
            main=self._main.key,
            best_answers={key: answers[key] for key in mixed if key in answers},
            best_entry=entry,
            unsolved=None if self._solved_loss is None else worst.tolist(),
            hardest=self._with_scores(tallies, worst[:LISTED_SAMPLES]),
        )

    def _with_scores(self, tallies: Tallies, samples: Ints) -> list[tuple[int, float | None]]:
        if not len(samples):
            return []
        numbers = np.full(len(self._chosen), -1)
        numbers[samples] = np.arange(len(samples))
        values = sample_values(self._protocol, tallies.renumbered(numbers), np.ones(len(samples), dtype=bool))
        scores = values.get(self._main, np.full(len(samples), np.nan)).tolist()
        return [
            (int(sample), None if np.isnan(score) else score) for sample, score in zip(samples, scores, strict=True)
        ]


def _only(tallies: Tallies, marked: Bools) -> Tallies:
    return tallies.renumbered(np.where(marked, np.arange(len(marked)), -1))


def _from_top(predictions: RankedPredictions) -> RankedPredictions:
    """Two methods' confidences do not compare, so a prediction keeps its place in its method's list."""
    ranks, classes = predictions.ranks, predictions.classes
    return structs.replace(predictions, ranks=ranks - ranks[np.searchsorted(classes, classes)])


def _joined(parts: Sequence[Tallies]) -> Tallies:
    """What all of them have."""
    first = parts[0]
    joined = Tallies({}, samples=np.concatenate([part.row_samples() for part in parts]))
    for name in (name for name in first.columns if all(name in part.columns for part in parts)):
        joined.columns[name] = np.concatenate([part.columns[name] for part in parts])
    for name in (name for name in first.groupings if all(name in part.groupings for part in parts)):
        codes: dict[str, int] = {}
        renamed = [
            np.array([codes.setdefault(group, len(codes)) for group in own.names], np.int64)[own.codes]
            for own in (part.groupings[name] for part in parts)
        ]
        joined.groupings[name] = Grouping(list(codes), np.concatenate(renamed))
    for name in (name for name in first.ranked if all(name in part.ranked for part in parts)):
        samples, classes, ranks, hits = (
            np.concatenate([getattr(part.ranked[name], field) for part in parts], axis=-1)
            for field in ("samples", "classes", "ranks", "hits")
        )
        scores: Floats = -ranks.astype(np.float64)
        joined.ranked[name] = rank_predictions(
            samples, classes, scores, hits, class_count=first.ranked[name].class_count
        )
    return joined
