from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser

from competitions.accounts.models import User


class UserCommand(BaseCommand):
    """A command that takes a username, and prints what `handle_user` returns."""

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("username")

    def handle(self, *args: Any, username: str, **options: Any) -> str:
        user = User.objects.filter(username=username).first()
        if not user:
            raise CommandError(f"There is no user {username!r}. Is RUBRIC_DATA the folder that the site uses?")
        if not user.is_active:
            raise CommandError(f"The user {username!r} is blocked or deleted.")
        return self.handle_user(user)

    def handle_user(self, user: User) -> str:
        raise NotImplementedError
