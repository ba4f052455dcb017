"""Reading numbers from very many rows into NumPy arrays."""

from io import BytesIO
from typing import Any

import numpy as np
from django.db import connection
from django.db.models import BigIntegerField, FloatField, Func, QuerySet, TextField, Value
from django.db.models.expressions import Combinable
from django.db.models.functions import Cast, Coalesce
from numpy.typing import NDArray

# Each has eight bytes. A time comes as microseconds, from a start that depends on the database.
INTEGER, FLOAT, TIME = "i8", "f8", "M8[us]"
# Postgres's binary COPY format has a header, the rows and a trailer. A row has its count of fields, and then each one's
# length and value. See https://www.postgresql.org/docs/current/sql-copy.html
HEADER_BYTES, TRAILER_BYTES = 19, 2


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
    """One for each expression and its type. Only a float may be null, and is then NaN."""
    if connection.vendor == "postgresql":
        content = _copied(rows.values_list(*(_of_fixed_size(column, kind) for column, kind in columns)))
        fields = [(f"f{at}", ">f8" if kind == FLOAT else ">i8") for at, (_, kind) in enumerate(columns)]
        layout = [("count", ">i2"), *(part for field in fields for part in ((f"{field[0]} length", ">i4"), field))]
        table = np.frombuffer(content[HEADER_BYTES:-TRAILER_BYTES], layout)
    else:
        # NumPy parses times much faster than the database layer.
        found = rows.values_list(*(Cast(column, TextField()) if kind == TIME else column for column, kind in columns))
        table = np.array(list(found), ",".join(kind for _, kind in columns))
    return [table[f"f{at}"].astype(FLOAT if kind == FLOAT else INTEGER) for at, (_, kind) in enumerate(columns)]


def _of_fixed_size(column: str | Combinable, kind: str) -> str | Combinable:
    if kind == FLOAT:
        return Coalesce(column, float("nan"))
    return Cast(column, BigIntegerField()) if kind == INTEGER else column


def _copied(rows: QuerySet[Any]) -> memoryview:
    """It takes half the time of fetching rows of text."""
    content = BytesIO()
    with connection.cursor() as cursor, connection.wrap_database_errors:
        query = cursor.mogrify(*rows.query.sql_with_params()).decode()
        cursor.copy_expert(f"COPY ({query}) TO STDOUT (FORMAT binary)", content)
    return content.getbuffer()
