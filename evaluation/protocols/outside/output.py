"""What a scorer reports: totals, per-sample rows and errors, anywhere in a JSON document."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from evaluation.findings import quoted
from evaluation.protocol import ScorerFault

NAME_KEYS = ("id", "sample", "name", "image", "image_id", "file", "key", "page")
OTHER_NAME_KEY = re.compile(r"(_id|Id|ID|[nN]ame|file|path)$")
DEEPEST_KEY = 5
Scalar = bool | float | str


@dataclass(frozen=True)
class Output:
    """Of one run that finished."""

    document: Any
    metrics_at: str
    samples_at: str
    detailed_results: bytes

    def total(self, key: str) -> float:
        """From where the totals stand, or else from the top. NaN if there is no finite number."""
        found = look_up(look_up(self.document, self.metrics_at), key)
        return as_number(look_up(self.document, key) if found is None else found)

    def totals(self) -> dict[str, float]:
        """Every number outside the rows, by the key that a column would have."""
        found = {}
        for path, value in scalars(self.document, skip=self.samples_at):
            if not isinstance(value, bool) and math.isfinite(number := as_number(value)):
                found[path.removeprefix(f"{self.metrics_at}.")] = number
        return found

    def rows(self) -> dict[str, dict[str, Any]]:
        """By sample. Raises ScorerFault."""
        found = look_up(self.document, self.samples_at) if self.samples_at else None
        if isinstance(found, dict):
            return {str(name): row if isinstance(row, dict) else {"value": row} for name, row in found.items()}
        if not isinstance(found, list):
            return {}
        rows = {self._name(row): row for row in found}
        if len(rows) < len(found):
            raise ScorerFault(f"Two rows of {quoted(self.samples_at)} have one name; expected a row for each sample.")
        return rows

    def errors(self, path: str) -> list[str]:
        found = look_up(self.document, path) if path else None
        listed = found if isinstance(found, list) else [found]
        errors = [error.get("message") if isinstance(error, dict) else error for error in listed]
        # A number under this key is a score.
        return [error for error in errors if isinstance(error, str) and error.strip() and math.isnan(as_number(error))]

    def _name(self, row: Any) -> str:
        # In YAML, a key may be a number.
        keys = [key for key in row if isinstance(key, str)] if isinstance(row, dict) else []
        names = [key for key in NAME_KEYS if key in keys] or list(filter(OTHER_NAME_KEY.search, keys))
        if not names:
            expected = f"{', '.join(NAME_KEYS)}, or a key such as doc_id or filename"
            raise ScorerFault(f"A row of {quoted(self.samples_at)} has no name; expected {expected}.")
        return str(row[names[0]])


def look_up(document: Any, path: str) -> Any:
    """The value at a path such as `text.cer`, or None. A key may itself hold dots."""
    if not path:
        return document
    if not isinstance(document, dict):
        return None
    if path in document:
        return document[path]
    dots = (place for place, letter in enumerate(path) if letter == "." and path[:place] in document)
    found = (look_up(document[path[:dot]], path[dot + 1 :]) for dot in dots)
    return next((value for value in found if value is not None), None)


def as_number(value: Any) -> float:
    """NaN for anything but a finite number."""
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        return math.nan
    return number if math.isfinite(number) else math.nan


def scalars(document: Any, *, skip: str = "", within: tuple[str, ...] = ()) -> Iterator[tuple[str, Scalar]]:
    """Each number, flag and text outside lists, by its path."""
    path = ".".join(within)
    if isinstance(document, dict) and len(within) < DEEPEST_KEY and not (skip and path == skip):
        for key, value in document.items():
            yield from scalars(value, skip=skip, within=(*within, str(key)))
    elif isinstance(document, bool | str):
        yield path, document
    elif isinstance(document, int | float):
        yield path, as_number(document)
