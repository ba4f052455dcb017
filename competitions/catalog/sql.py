"""Raw SQL, for two kinds of reading that Django's ORM does not offer."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from django.db import connection, transaction
from django.db.models.expressions import RawSQL


def id_list(ids: Iterable[int]) -> RawSQL:
    """For `__in` with thousands of ids. Django is slow to make a parameter of each, and SQLite limits their number."""
    return RawSQL(",".join(f"{pk:d}" for pk in ids) or "NULL", [])


@contextmanager
def snapshot() -> Iterator[None]:
    """Reads in the block see one moment, and hold up no writer. Within a transaction, they see what that sees."""
    connection.ensure_connection()
    if connection.in_atomic_block:
        yield
    elif connection.vendor == "sqlite":
        # Django's own transactions here are immediate, which would take the write lock.
        with connection.cursor() as cursor:
            cursor.execute("BEGIN DEFERRED")
            try:
                yield
            finally:
                cursor.execute("ROLLBACK")
    else:
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
            # Between two reads, a large table may be being compressed.
            cursor.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
            yield
