"""Reading numbers from very many rows into NumPy arrays."""

from typing import Any

import numpy as np
from django.db import connection
from django.db.models import Aggregate, BinaryField, FloatField, Func, QuerySet, TextField, Value
from django.db.models.expressions import Combinable
from django.db.models.functions import Cast
from numpy.typing import NDArray

# Each has eight bytes. A time comes as microseconds, from a start that depends on the database.
INTEGER, FLOAT, TIME = "i8", "f8", "M8[us]"
SEND_FUNCTIONS = {INTEGER: "int8send", FLOAT: "float8send", TIME: "timestamptz_send"}


class JoinedBytes(Aggregate):
    template = "STRING_AGG(%(expressions)s, ''::bytea)"
    arg_joiner = " || "
    output_field = BinaryField()


class NestedNumber(Func):
    """`field[outer][inner]` in a JSON field, or null. Django's own lookups would take the key "1" for a position."""

    template = "jsonb_extract_path(%(expressions)s)::float8"
    output_field = FloatField()

    def __init__(self, field: str, outer: str, inner: str) -> None:
        super().__init__(field, Value(outer), Value(inner))

    def as_sqlite(self, compiler: Any, connection: Any, **extra_context: Any) -> tuple[str, list[Any]]:
        (field, _), (_, outer), (_, inner) = map(compiler.compile, self.get_source_expressions())
        return f"(SELECT value FROM json_each({field}, '$.' || %s) WHERE key = %s)", [*outer, *inner]


def arrays_of(rows: QuerySet[Any], *columns: tuple[str | Combinable, str]) -> list[NDArray[Any]]:
    """One for each expression and its type. The rows come in any order, without those that have a null."""
    if connection.vendor == "postgresql":
        # One value in binary takes half the time of a row of text for each.
        sent = (Func(column, function=SEND_FUNCTIONS[kind], output_field=BinaryField()) for column, kind in columns)
        content = rows.aggregate(content=JoinedBytes(*sent))["content"] or b""
        table = np.frombuffer(content, ",".join(">f8" if kind == FLOAT else ">i8" for _, kind in columns))
    else:
        # NumPy parses times much faster than the database layer.
        found = rows.values_list(*(Cast(column, TextField()) if kind == TIME else column for column, kind in columns))
        table = np.array([row for row in found if None not in row], ",".join(kind for _, kind in columns))
    return [table[f"f{at}"].astype(FLOAT if kind == FLOAT else INTEGER) for at, (_, kind) in enumerate(columns)]
