"""A board narrowed by the fact sheet. A division ranks its entries among themselves, and a filter only hides rows."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from django.core.exceptions import ValidationError
from django.db.models import Case, F, QuerySet, When
from django.db.models.fields.json import KT
from django.db.models.lookups import Exact
from django.http import Http404

from competitions.catalog.models import FactField, FactKind
from competitions.leaderboards.models import Score
from competitions.submissions.facts import PREFIX, Answer, answer_text, form_field
from evaluation.findings import quoted
from evaluation.formats.text import search_key


class UnknownFact(Http404):
    """The text tells the reader what the board offers."""


class Division(NamedTuple):
    key: str
    answer: Answer
    question: str

    @property
    def slug(self) -> str:
        """As an address names it."""
        return f"{self.key}:{self.answer_text}"

    @property
    def answer_text(self) -> str:
        return answer_text(self.answer)

    @property
    def label(self) -> str:
        return f"{self.question}: {self.answer_text}"

    def among(self, scores: QuerySet[Score]) -> QuerySet[Score]:
        as_json_text = str(self.answer).lower() if isinstance(self.answer, bool) else self.answer
        # Postgres expects a plain comparison to keep 0.5% of the rows, and then reads a whole division to find its top.
        is_inside = Case(When(Exact(KT(f"facts__{self.key}"), as_json_text), then=True), default=False)
        return scores.alias(facts=F("submission__facts")).filter(is_inside)


class Filter(NamedTuple):
    key: str
    kind: str
    wanted: Answer

    def admits(self, answer: Answer | None) -> bool:
        """A number is an upper bound, and a text may stand anywhere in the answer."""
        if isinstance(self.wanted, float):
            return isinstance(answer, int | float) and answer <= self.wanted
        if self.kind == FactKind.TEXT:
            return answer is not None and search_key(str(self.wanted)) in search_key(answer_text(answer))
        return answer == self.wanted


def divisions_of(fields: Iterable[FactField]) -> list[Division]:
    return [
        Division(fact.key, answer, fact.label)
        for fact in fields
        if fact.has_divisions
        for answer in fact.choices or [True, False]
    ]


def division_or_404(fields: Sequence[FactField], slug: str) -> Division:
    key, _, text = slug.partition(":")
    fact = _field_or_404([fact for fact in fields if fact.has_divisions], key, "division")
    return Division(key, _answer_or_404(fact, text, "division"), fact.label)


def filter_or_404(fields: Sequence[FactField], key: str, text: str) -> Filter:
    fact = _field_or_404([fact for fact in fields if fact.kind != FactKind.PDF], key, PREFIX + key)
    return Filter(key, fact.kind, _answer_or_404(fact, text, PREFIX + key))


def _field_or_404(fields: Sequence[FactField], key: str, parameter: str) -> FactField:
    if found := next((fact for fact in fields if fact.key == key), None):
        return found
    offered = ", ".join(fact.key for fact in fields) or "none"
    raise UnknownFact(f"{parameter}: There is no field {quoted(key)} for this. Expected one of: {offered}.")


def _answer_or_404(fact: FactField, text: str, parameter: str) -> Answer:
    try:
        answer: Answer = form_field(fact, required=True).clean(text)
    except ValidationError as error:
        raise UnknownFact(f"{parameter}: {error.messages[0]}") from error
    return answer
