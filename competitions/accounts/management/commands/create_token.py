from typing import Any

from django.core.management.base import CommandError, CommandParser

from competitions.accounts.management.user_command import UserCommand
from competitions.accounts.models import User
from competitions.accounts.tokens import create_token


class Command(UserCommand):
    help = "Print a new API token for a user."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--organize", action="store_true", help="One that the organizer's routes take too.")

    def handle_label(self, label: str, **options: Any) -> str:
        self.can_organize = options["organize"]
        return super().handle_label(label, **options)

    def handle_user(self, user: User) -> str:
        if self.can_organize and not user.is_staff:
            raise CommandError(f"The user {user.username!r} is not an organizer.")
        return create_token(user, name="Command line", can_organize=self.can_organize)
