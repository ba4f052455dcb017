"""A board narrowed by the fact sheet. A division ranks its entries among themselves, and a filter only hides rows."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from django.core.exceptions import ValidationError
from django.db.models import Q
from django.db.models.fields.json import KeyTransform, KeyTransformExact
from django.http import Http404

from competitions.catalog.models import FactField, FactKind
from competitions.submissions.facts import PREFIX, Answer, answer_text, form_field
from evaluation.findings import quoted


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

    @property
    def scores(self) -> Q:
        # Not a keyword lookup, in which a key such as "contains" would mean something else.
        return Q(KeyTransformExact(KeyTransform(self.key, "submission__facts"), self.answer))


class Filter(NamedTuple):
    key: str
    kind: str
    wanted: Answer

    def admits(self, answer: Answer | None) -> bool:
        """A number is an upper bound, and a text may stand anywhere in the answer."""
        if isinstance(self.wanted, float):
            return isinstance(answer, int | float) and answer <= self.wanted
        if self.kind == FactKind.TEXT:
            return str(self.wanted).casefold() in answer_text(answer).casefold()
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
