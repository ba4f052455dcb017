"""How an organizer says that a column follows from the per-sample rows, such as `cer = sum(errors) / sum(letters)`."""

import ast
import math
from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from functools import partial
from typing import Any

import numpy as np
from simpleeval import InvalidExpression, SimpleEval

from evaluation.arrays import Floats, ratio
from evaluation.findings import first_few, quoted
from evaluation.protocol import Metric, ScorerFault
from evaluation.protocols.outside.output import Output, as_number, look_up

# The tally that is 1 for each sample that has a row. No term can have this name.
ROWS = "#rows"
LONGEST_FORMULA = 500
OPERATORS = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: ratio,
    ast.Pow: np.float_power,
    ast.USub: np.negative,
}
FUNCTIONS = {"abs": np.abs, "sqrt": np.sqrt}
EXPECTED = "keys, numbers, + - * / **, abs and sqrt, around sum(...) or mean(...), and len(...) inside those"


class Formulas:
    """Each `sum(...)` or `mean(...)` holds a term, which is worked out for each row and becomes a tally."""

    def __init__(self, lines: Sequence[str]) -> None:
        """Raises ValueError."""
        self.by_key = dict(map(_parse, lines))
        if len(self.by_key) < len(lines):
            raise ValueError("formulas must define each key once")
        self._terms: dict[str, ast.expr] = {}
        # Working them out on no rows finds their terms, and every mistake.
        self.values(lambda _: np.zeros(0))
        self.tallies({})

    def tallies(self, rows: Mapping[str, Any]) -> dict[str, Floats]:
        """Each term's value for each sample, which is 0 if its row is None. Raises ScorerFault."""
        is_given = np.array([row is not None for row in rows.values()], dtype=bool)
        with np.errstate(all="ignore"):
            terms = {name: _evaluate(term, partial(_field, rows)) for name, term in self._terms.items()}
        return {name: np.where(is_given, values, 0.0) for name, values in {**terms, ROWS: np.ones(())}.items()}

    def values(self, total: Callable[[str], Floats]) -> dict[str, Floats]:
        """By key. `total` gives the sum of the tally with this name."""
        with np.errstate(all="ignore"):
            return {key: _evaluate(node, partial(self._summed, total, (key,))) for key, node in self.by_key.items()}

    def check(
        self, tallies: Mapping[str, Floats], metrics: Sequence[Metric], output: Output, unknown: list[str]
    ) -> None:
        """Raises ScorerFault unless each formula gives the scorer's total. The `unknown` rows were not tallied."""
        if not len(tallies[ROWS]):
            raise ScorerFault(f"The formulas need rows, and there are none at {quoted(output.samples_at)}.")
        derived = self.values(lambda name: np.asarray(tallies[name].sum()))
        for metric in (metric for metric in metrics if metric.key in derived):
            ours, theirs = float(derived[metric.key]), output.total(metric.key)
            if not _agrees(ours, theirs, metric.decimals):
                hint = f" The example named no sample {first_few(unknown)}." if unknown else ""
                found = f"gives {ours:.10g}, and the scorer {theirs:.10g}"
                raise ScorerFault(f"The formula for {quoted(metric.key)} {found}.{hint}")

    def _summed(self, total: Callable[[str], Floats], within: tuple[str, ...], node: ast.expr) -> Floats:
        match node:
            case ast.Call(ast.Name("sum" | "mean" as function), [term], []):
                name = ast.unparse(term)
                self._terms.setdefault(name, term)
                return total(name) if function == "sum" else ratio(total(name), total(ROWS))
        key = _key(node)
        if key not in self.by_key or key in within:
            expected = f"sum({key}), mean({key}), or a key that has a formula of its own"
            raise ValueError(f"found {quoted(key)} in the formula for {quoted(within[-1])}; expected {expected}")
        return _evaluate(self.by_key[key], partial(self._summed, total, (*within, key)))


def _agrees(ours: float, theirs: float, decimals: int) -> bool:
    if math.isnan(theirs):
        # Where a formula's 0 / 0 is 0, a scorer may give no number.
        return ours == 0 or not math.isfinite(ours)
    # The scorer may round to the column's decimals, or add up in single precision.
    return math.isclose(ours, theirs, rel_tol=1e-6, abs_tol=0.501 * 10**-decimals)


def _parse(line: str) -> tuple[str, ast.expr]:
    key, _, expression = map(str.strip, line.partition("="))
    problem = f"found the formula {quoted(line)}; expected one such as cer = sum(errors) / sum(letters)"
    if not key or len(line) > LONGEST_FORMULA:
        raise ValueError(problem)
    try:
        return key, ast.parse(expression, mode="eval").body
    except SyntaxError as error:
        raise ValueError(problem) from error


class _Names(ast.NodeTransformer):
    """Turns each part that reads the rows into a name, so that only arithmetic is left."""

    def visit(self, node: ast.AST) -> Any:
        match node:
            case ast.Call(ast.Name("sum" | "mean" | "len")) | ast.Attribute() | ast.Constant(str() | None):
                return ast.Name(ast.unparse(node))
        return self.generic_visit(node)


def _evaluate(node: ast.expr, read: Callable[[ast.expr], Floats]) -> Floats:
    evaluator = SimpleEval(OPERATORS, FUNCTIONS, lambda name: read(ast.parse(name.id, mode="eval").body))
    try:
        return np.asarray(evaluator.eval("", _Names().visit(deepcopy(node))), dtype=np.float64)
    except (InvalidExpression, TypeError, LookupError, OverflowError) as error:
        raise ValueError(f"found {quoted(ast.unparse(node))} in a formula; expected {EXPECTED}") from error


def _key(node: ast.expr) -> str:
    match node:
        case ast.Name(name) | ast.Constant(str() as name):
            return name
        case ast.Attribute(parent, name):
            return f"{_key(parent)}.{name}"
    raise ValueError(f"found {quoted(ast.unparse(node))} in a formula; expected {EXPECTED}")


def _field(rows: Mapping[str, Any], node: ast.expr) -> Floats:
    match node:
        case ast.Call(ast.Name("len"), [listed], []):
            key, read, expected = _key(listed), _length, "list"
        case _:
            key, read, expected = _key(node), as_number, "number"
    values = np.array([0 if row is None else read(look_up(row, key)) for row in rows.values()], dtype=np.float64)
    for index in np.flatnonzero(np.isnan(values)):
        sample = quoted(list(rows)[index])
        raise ScorerFault(f"A formula needs a {expected} for {quoted(key)}, and the row of {sample} has none.")
    return values


def _length(value: Any) -> float:
    return len(value) if isinstance(value, list | dict) else np.nan
