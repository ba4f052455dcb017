"""One or two results on the same samples, in the orders and selections that a gallery offers."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pkgutil import resolve_name
from typing import Any

import numpy as np

from evaluation.arrays import Bools, Floats, Ints
from evaluation.formats.text import search_key
from evaluation.pipeline import Measures
from evaluation.protocol import AnyProtocol, Protocol, Scored, Truth
from evaluation.reports.explanation import Explanation
from evaluation.reports.summaries import Count, count_table
from evaluation.reports.views import Selection, View

AnyExplanation = Explanation[Any, Any]
DIGITS = re.compile(r"\d+")
PADDED_DIGITS = 20
# Sums of areas can differ by rounding alone.
LOSS_DECIMALS = 9


@dataclass(frozen=True)
class Query:
    """What a gallery lists: the keys of an order and of a selection, and part of a name. Empty means the default."""

    sort: str = ""
    show: str = ""
    search: str = ""


class Samples:
    """The chosen samples, numbered from 0 in the order of their names. A number tells nothing of the others."""

    def __init__(self, truth: Truth, chosen: Bools, order: Ints | None = None) -> None:
        """`order` is the truth's `name_order`, where that is at hand."""
        self.truth = truth
        self.chosen = chosen
        order = name_order(truth) if order is None else order
        self.indexes: Ints = order[chosen[order]]

    def __len__(self) -> int:
        return len(self.indexes)

    def name(self, number: int) -> str:
        return self.truth.samples[int(self.indexes[number])]

    def named_like(self, part: str) -> Bools:
        found: Bools = np.strings.find(self._folded_names, search_key(part.strip())) >= 0
        return found

    def among(self, selection: Selection) -> Bools:
        marked = np.zeros_like(self.chosen)
        marked[selection.samples] = True
        return marked[self.indexes]

    @cached_property
    def numbers(self) -> dict[int, int]:
        """By index into the truth."""
        return {index: number for number, index in enumerate(self.indexes.tolist())}

    @cached_property
    def _folded_names(self) -> Any:
        keys = [search_key(self.truth.samples[index]) for index in self.indexes.tolist()]
        return np.array(keys, np.dtypes.StringDType())


class Report:
    """It caches what is computed over all samples, so further pages cost little. It holds nothing about the reader."""

    # By number, the samples that have a page, where an offline folder leaves some out.
    kept: Bools | None = None

    def __init__(self, samples: Samples, sides: Sequence[AnyExplanation]) -> None:
        self.samples = samples
        self.sides = sides
        self.noun = sides[0].noun
        self.page_size = sides[0].page_size // len(sides)
        self._sorted: dict[str, Ints] = {}

    @classmethod
    def of(cls, protocol: AnyProtocol, samples: Samples, scored: Scored, measures: Measures) -> "Report":
        explanation = resolve_name(protocol.explanation)(protocol, samples.truth, scored, samples.chosen, measures)
        return cls(samples, [explanation])

    @cached_property
    def summary(self) -> list[View]:
        return self.sides[0].summary()

    @cached_property
    def orders(self) -> dict[str, tuple[str, Floats]]:
        """By key, a label and what to sort the truth's samples by. The first is the default."""
        labelled = {label: keys for label, keys in self._orders().items() if self._defined(keys).size}
        labelled["Name"] = np.zeros(len(self.samples.chosen))
        return {"-".join(label.lower().split()): (label, keys) for label, keys in labelled.items()}

    @cached_property
    def worst(self) -> Ints:
        """The samples that do worse than the best one, worst first. None do if all losses are equal or undefined."""
        numbers = self.listed(Query())
        return numbers[self._is_worse()[self.samples.indexes[numbers]]]

    @cached_property
    def filters(self) -> list[Selection]:
        return [selection for selection in self._filters() if self.samples.among(selection).any()]

    @cached_property
    def selections(self) -> dict[str, Selection]:
        linked = [selection for view in self.summary for selection in view.selections()]
        return {selection.key: selection for selection in (*linked, *self.filters)}

    def selected(self, key: str) -> Selection | None:
        """The summary is slow to make, so it is asked only for a key that no filter has."""
        if not key:
            return None
        return next((each for each in self.filters if each.key == key), None) or self.selections.get(key)

    def listed(self, query: Query) -> Ints:
        """The numbers of the samples, in order. A selection that this report lacks is empty."""
        numbers = self._in_order(query.sort if query.sort in self.orders else next(iter(self.orders)))
        if query.show:
            selection = self.selected(query.show) or Selection("", numbers[:0])
            numbers = numbers[self.samples.among(selection)[numbers]]
        if query.search:
            numbers = numbers[self.samples.named_like(query.search)[numbers]]
        return numbers if self.kept is None else numbers[self.kept[numbers]]

    def files(self) -> Iterator[tuple[str, bytes]]:
        """The protocol's own reports on the first side."""
        side = self.sides[0]
        return side.protocol.report_files(side.truth, side.scored, side.chosen)

    @property
    def has_files(self) -> bool:
        """Writing even the first of them could hold up a page."""
        return type(self.sides[0].protocol).report_files is not Protocol.report_files

    @property
    def detailed_results(self) -> bytes:
        """The scorer's own page on the first side. It covers every sample, chosen or not."""
        return self.sides[0].protocol.detailed_results(self.sides[0].scored)

    def _orders(self) -> dict[str, Floats]:
        losses = self.sides[0].losses()
        return {"Worst first": -losses, "Best first": losses, **self.sides[0].orders()}

    def _is_worse(self) -> Bools:
        losses = self.sides[0].losses().astype(np.float64).round(LOSS_DECIMALS)
        is_worse: Bools = losses > self._defined(losses).min(initial=np.inf)
        return is_worse

    def _filters(self) -> list[Selection]:
        return self.sides[0].selections()

    def _defined(self, values: Floats) -> Floats:
        defined: Floats = values[self.samples.chosen & ~np.isnan(values)]
        return defined

    def _in_order(self, key: str) -> Ints:
        if key not in self._sorted:
            self._sorted[key] = np.argsort(self.orders[key][1][self.samples.indexes], kind="stable")
        return self._sorted[key]


class SideBySideReport(Report):
    """Pages call the two sides A and B, so that it holds no method's name."""

    def __init__(self, first: Report, second: Report) -> None:
        super().__init__(first.samples, [*first.sides, *second.sides])
        ours, theirs = (side.losses() for side in self.sides)
        if self.sides[0].loss_note != self.sides[1].loss_note:
            ours = theirs = np.full(len(ours), np.nan)
        self._lead = (theirs - ours).round(LOSS_DECIMALS)
        outcomes = {"A does better": self._lead > 0, "B does better": self._lead < 0, "They tie": self._lead == 0}
        if (lopsided := (np.isnan(ours) != np.isnan(theirs)) & self.samples.chosen).any():
            outcomes["Only one has a score"] = lopsided
        self._counts = [Count(label, marked) for label, marked in outcomes.items()]

    @cached_property
    def summary(self) -> list[View]:
        title, headings = f"Who does better, {self.noun} by {self.noun}", ("Outcome", f"{self.noun}s".capitalize())
        table = count_table(title, headings, self._counts, self.samples.chosen, self.sides[0].loss_note)
        return [table] if self.filters else []

    def _orders(self) -> dict[str, Floats]:
        return {"Largest difference": -np.abs(self._lead), "Best for A": -self._lead, "Best for B": self._lead}

    def _is_worse(self) -> Bools:
        """Here, the samples on which the sides differ."""
        return np.abs(self._lead) > 0

    def _filters(self) -> list[Selection]:
        return [count.selection(self.samples.chosen) for count in self._counts]


def name_order(truth: Truth) -> Ints:
    keys = list(map(_natural_key, truth.samples))
    return np.array(sorted(range(len(keys)), key=keys.__getitem__), dtype=np.int64)


def _natural_key(name: str) -> str:
    """Puts img_9 before img_10. The name itself breaks ties, since the truth's order may follow its labels."""
    if name.isdecimal():
        return f"{name.zfill(PADDED_DIGITS)}\0{name}"
    padded = DIGITS.sub(lambda digits: digits[0].zfill(PADDED_DIGITS), name)
    # One string sorts faster than a pair.
    return f"{padded}\0{name}"
