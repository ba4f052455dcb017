"""What reading a file turns up: problems, which refuse it, and warnings, which do not."""

from collections import defaultdict
from collections.abc import Sequence
from math import inf
from typing import NoReturn

from msgspec import Struct

from evaluation.limits import Limits

LISTED_PROBLEMS = 20
# Finding problems one by one is slow, and a file can hold millions.
COUNTED_PROBLEMS = 10_000
QUOTED_CHARACTERS = 80


class Problem(Struct, frozen=True, omit_defaults=True):
    """For bytes that are no text, `decodings` gives the offending line in each usual encoding that can read it."""

    file: str
    where: str
    message: str
    decodings: dict[str, str] = {}

    def __str__(self) -> str:
        place = ", ".join(filter(None, (self.file, self.where)))
        return f"{place}: {self.message}" if place else self.message


class Refusal(Exception):
    """The files cannot be scored, for reasons that their author can fix."""

    def __init__(self, problems: Sequence[Problem]) -> None:
        super().__init__(list(problems))
        self.problems = list(problems)

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))


class Findings:
    """Collects problems so that one refusal lists them together. Given limits, it holds the files to their totals."""

    def __init__(self, limits: Limits | None = None, *, some_set_aside: bool = False) -> None:
        # Which samples are set aside is secret, so a warning may only know that some are.
        self.some_set_aside = some_set_aside
        self.warnings: list[str] = []
        self.problem_count = 0
        self.upload_bytes = inf
        self._listed: list[Problem] = []
        self._limits = limits
        self._totals: defaultdict[str, float] = defaultdict(float)

    @property
    def room(self) -> int:
        """How many more problems will be listed. Describe that many and pass the rest to `count_unlisted`."""
        return LISTED_PROBLEMS - len(self._listed)

    def problem(self, file: str, where: str, message: str) -> None:
        """Raises Refusal once there are too many to count."""
        self.problem_count += 1
        if self.room:
            self._listed.append(Problem(file, where, message))
        elif self.problem_count >= COUNTED_PROBLEMS:
            raise self.refusal("at least ")

    def count_unlisted(self, count: int) -> None:
        self.problem_count += max(count, 0)

    def add_to_total(self, key: str, amount: float, file: str = "") -> None:
        """Call it before the work that the amount costs. Raises Refusal past the limit `key`."""
        self._totals[key] += amount
        if self._limits and self._totals[key] > (limit := self._limits.total_for(key, self.upload_bytes)):
            counts = self._limits.totals()[key]["counts"]
            found = f"found over {limit:,} {counts} in the upload; the limit is {limit:,} ({key})"
            is_share = limit < getattr(self._limits, key)
            self.refuse(file, "", found + is_share * f" for an upload of only {self.upload_bytes:,} bytes")

    def warn(self, message: str) -> None:
        self.warnings.append(message)

    def refuse(self, file: str, where: str, message: str) -> NoReturn:
        """Stop at a problem that makes further reading pointless."""
        self.problem(file, where, message)
        raise self.refusal()

    def refuse_if_any(self) -> None:
        if self.problem_count:
            raise self.refusal()

    def refusal(self, qualifier: str = "") -> Refusal:
        unlisted = self.problem_count - len(self._listed)
        tail = [Problem("", "", f"and {qualifier}{counted(unlisted, 'more problem')}")] if unlisted else []
        return Refusal(self._listed + tail)


def refuse(file: str, where: str, message: str) -> NoReturn:
    """For a single problem, where no `Findings` collects others."""
    raise Refusal([Problem(file, where, message)])


def printable(text: str) -> str:
    """Text from a user's file must not send commands to a terminal."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)


def quoted(value: object) -> str:
    """Show a value from a user's file: short, on one line, and without control characters."""
    text = str(value)
    shown = printable(text[:QUOTED_CHARACTERS])
    return f'"{shown}…"' if len(text) > QUOTED_CHARACTERS else f'"{shown}"'


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def first_few(values: Sequence[object], most: int = 3) -> str:
    return ", ".join(map(quoted, values[:most])) + (", …" if len(values) > most else "")
