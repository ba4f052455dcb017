"""Finds where teams agree against the truth, and weighs how unlikely that is if the truth is right."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
from msgspec import Struct

from evaluation.arrays import Bools, Floats, Ints, sums_by
from evaluation.audit.strays import shared_strays
from evaluation.votes import Boxes, Votes

LEAST_TEAMS = 2
# Before the entries show otherwise, an error is taken to land on one of at most this many answers.
MOST_ALTERNATIVES = 20
# That assumption counts as this many errors.
PRIOR_ERRORS = 10
SIEVE_SIZE = 2**26


class Suspect(Struct):
    """`truth` is None for an object or a field that the truth lacks. `word` counts a picture's true words from 1.

    `methods` gave `agreed`, one for each team, and `against` teams side with the truth. `doubt` is the logarithm of
    how much likelier their answers are if the truth is wrong.
    """

    sample: int
    truth: str | None
    agreed: str
    methods: list[str]
    against: int
    doubt: float
    word: int = 0
    box: list[float] = []
    field: str = ""


@dataclass(frozen=True)
class Voter:
    """A team's best entry. `answers` has the hash of what it gave for each item in `wrong`."""

    method: str
    accuracy: float
    right: Bools
    wrong: Ints
    answers: Ints
    strays: Boxes | None


def weight(accuracy: Floats | float, chance: Floats | float) -> Floats:
    """What a vote tells, where a method that errs gives that very answer with this chance. It is never negative."""
    return np.asarray(np.log1p(accuracy / (1 - accuracy) / chance))


class Poll:
    """Takes entries one at a time, and keeps little of each."""

    def __init__(self) -> None:
        self.voters: dict[object, Voter] = {}
        self._first: Votes | None = None
        # Most wrong texts occur once. The sieve notices those that may have come before, and only those are kept.
        self._sieve = np.zeros(SIEVE_SIZE, dtype=bool)
        self._texts: dict[int, str] = {}

    def add(self, team: object, method: str, votes: Votes, counted: Bools) -> None:
        """`counted` marks the samples that are not set aside."""
        self._first = self._first or votes
        parts = votes.objects or votes.fields
        scored = counted[parts.samples] if parts else counted
        errors = len(votes.strays.samples) if votes.strays else 0
        accuracy = (np.count_nonzero(votes.right & scored) + 1) / (np.count_nonzero(scored) + errors + 2)
        if team in self.voters and self.voters[team].accuracy >= accuracy:
            return
        kept = scored[votes.wrong]
        wrong, texts = votes.wrong[kept], list(compress(votes.answers, kept.tolist()))
        answers = _hashes(texts)
        holes = _pairs(wrong, answers) % SIEVE_SIZE
        repeated = self._sieve[holes]
        self._texts.update(zip(answers[repeated].tolist(), compress(texts, repeated.tolist()), strict=True))
        self._sieve[holes] = True
        self.voters[team] = Voter(method, float(accuracy), votes.right, wrong, answers, votes.strays)

    def suspects(self, counted: Bools, most: int | None = None) -> list[Suspect]:
        """The most doubtful first."""
        voters = sorted(self.voters.values(), key=lambda voter: -voter.accuracy)
        if not self._first or len(voters) < LEAST_TEAMS:
            return []
        found = [*self._disputed(self._first, voters, most), *_lacking(self._first, voters, counted)]
        return sorted(found, key=lambda each: (-each.doubt, each.sample, each.word))[:most]

    def _disputed(self, first: Votes, voters: list[Voter], most: int | None) -> Iterator[Suspect]:
        """For each item, the rival answer with the most weight, if that outweighs the truth."""
        items = np.concatenate([voter.wrong for voter in voters])
        answers = np.concatenate([voter.answers for voter in voters])
        owners = np.repeat(np.arange(len(voters)), [len(voter.wrong) for voter in voters])
        truths = _hashes(first.truths)
        _, rivals, sizes = np.unique(_pairs(items, answers), return_inverse=True, return_counts=True)
        # One row of the votes for each answer that enough teams share.
        examples = np.zeros(len(sizes), np.int64)
        examples[rivals] = np.arange(len(rivals))
        shared = np.flatnonzero(sizes >= LEAST_TEAMS)
        examples = examples[shared]
        item, chances = items[examples], np.ones(len(sizes))
        chances[shared] = _chances(truths, items, answers, examples, sizes[shared])

        accuracies = np.array([voter.accuracy for voter in voters])
        doubts = sums_by(rivals, weight(accuracies[owners], chances[rivals]), len(sizes))[shared]
        against = np.zeros(len(shared), np.int64)
        for voter in voters:
            doubts -= voter.right[item] * weight(voter.accuracy, chances[shared])
            against += voter.right[item]
        order = np.lexsort((owners[examples], item, -doubts))
        order = order[doubts[order] > 0]
        order = order[np.sort(np.unique(item[order], return_index=True)[1])][:most]

        methods: dict[int, list[str]] = {rival: [] for rival in shared[order].tolist()}
        for row in np.flatnonzero(np.isin(rivals, shared[order])).tolist():
            methods[rivals[row]].append(voters[owners[row]].method)
        for row in order.tolist():
            at, agreed = int(item[row]), self._texts[answers[examples[row]]]
            suspect = Suspect(at, first.truths[at], agreed, methods[shared[row]], int(against[row]), float(doubts[row]))
            if objects := first.objects:
                suspect.sample, suspect.box = int(objects.samples[at]), objects.sides[:, at].tolist()
                suspect.word = int(np.count_nonzero(objects.samples[: at + 1] == suspect.sample))
            if fields := first.fields:
                suspect.sample, suspect.field = int(fields.samples[at]), fields.names[at]
                suspect.truth = suspect.truth or None
            yield suspect


def _chances(truths: Ints, items: Ints, answers: Ints, examples: Ints, sizes: Ints) -> Floats:
    """How often an error on this truth is this answer, on the other items.

    Methods share their weaknesses, so agreeing on two classes that are often confused tells little.
    """
    distinct, codes = np.unique(truths, return_inverse=True)
    confusions = _pairs(codes[items], answers)
    ordered, wanted = np.sort(confusions), confusions[examples]
    alike = np.searchsorted(ordered, wanted, "right") - np.searchsorted(ordered, wanted) - sizes
    item = items[examples]
    errors = np.bincount(codes[items])[codes[item]] - np.bincount(items)[item]
    prior = 1 / np.clip(len(distinct) - 1, 1, MOST_ALTERNATIVES)
    return np.asarray((alike + PRIOR_ERRORS * prior) / (errors + PRIOR_ERRORS))


def _lacking(first: Votes, voters: list[Voter], counted: Bools) -> Iterator[Suspect]:
    """The objects that most teams, by weight, find where the truth has none."""
    strays = [voter.strays for voter in voters if voter.strays]
    if not (first.objects and strays):
        return
    weights = weight(np.array([voter.accuracy for voter in voters]), 1 / MOST_ALTERNATIVES)
    for rows in shared_strays(strays, first.objects, weights).tolist():
        finders = [number for number, row in enumerate(rows) if row >= 0]
        sample = int(strays[finders[0]].samples[rows[finders[0]]])
        if len(finders) >= LEAST_TEAMS and counted[sample]:
            texts = [strays[number].texts[rows[number]] for number in finders]
            yield Suspect(
                sample=sample,
                truth=None,
                agreed=max(texts, key=lambda text: texts.count(text) if text else 0),
                methods=[voters[number].method for number in finders],
                against=len(voters) - len(finders),
                doubt=float(2 * weights[finders].sum() - weights.sum()),
                box=np.median([strays[number].sides[:, rows[number]] for number in finders], axis=0).round(1).tolist(),
            )


def _hashes(texts: Sequence[str]) -> Ints:
    return np.fromiter(map(hash, texts), np.int64, len(texts))


def _pairs(numbers: Ints, hashes: Ints) -> Ints:
    """A hash of each number with its text. The odd factor spreads the numbers over all 64 bits."""
    return numbers * np.int64(0x2545F4914F6CDD1D) + hashes
