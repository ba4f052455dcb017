"""Comparing names that must differ. Python does it: SQLite knows the case of ASCII alone, Postgres its locale's."""

import unicodedata
from collections.abc import Iterable
from itertools import count
from typing import Any

from django.db import models


def name_key(name: str) -> str:
    """Equal for names that differ only in case, or in how their accents are encoded."""
    return unicodedata.normalize("NFC", unicodedata.normalize("NFD", name).casefold())


class NameKeyField(models.TextField[str, str]):
    """`x_key` holds the key of the field `x`. Name both in `update_fields`."""

    def pre_save(self, model_instance: models.Model, add: bool) -> Any:
        key = name_key(getattr(model_instance, self.attname.removesuffix("_key")))
        setattr(model_instance, self.attname, key)
        return key


def told_apart(names: Iterable[str], *, separator: str, max_length: int) -> list[str]:
    """The names in their order. One that repeats an earlier one gets a number that makes it unlike all others."""
    distinct = list(names)
    taken, seen = set(map(name_key, distinct)), set()
    for index, name in enumerate(distinct):
        if name_key(name) in seen:
            endings = (f"{separator}{number}" for number in count(2))
            numbered = (name[: max_length - len(ending)] + ending for ending in endings)
            distinct[index] = next(other for other in numbered if name_key(other) not in taken)
            taken.add(name_key(distinct[index]))
        seen.add(name_key(name))
    return distinct
