from typing import Any

from django.core.management.base import CommandError, LabelCommand
from django.db import connection

from competitions.accounts.models import User


def has_started() -> bool:
    return User._meta.db_table in connection.introspection.table_names()


class UserCommand(LabelCommand):
    """A command that takes a username, and prints what `handle_user` returns."""

    label = "username"

    def handle_label(self, label: str, **options: Any) -> str:
        user = User.objects.filter(username__iexact=label).first() if has_started() else None
        if not user:
            raise CommandError(f"There is no user {label!r}. Is RUBRIC_DATA the folder that the site uses?")
        if not user.is_active:
            raise CommandError(f"The user {label!r} is blocked or deleted.")
        return self.handle_user(user)

    def handle_user(self, user: User) -> str:
        raise NotImplementedError
