from collections.abc import Iterable

from django.db.models.expressions import RawSQL


def id_list(ids: Iterable[int]) -> RawSQL:
    """For `__in` with thousands of ids. Django is slow to make a parameter of each, and SQLite limits their number."""
    return RawSQL(",".join(f"{pk:d}" for pk in ids) or "NULL", [])
