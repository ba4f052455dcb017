from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser

from competitions.accounts.models import User
from competitions.accounts.tokens import create_token


class Command(BaseCommand):
    help = "Print a new API token for a user."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("username")

    def handle(self, *args: Any, username: str, **options: Any) -> str:
        user = User.objects.filter(username=username).first()
        if not user:
            raise CommandError(f"There is no user {username!r}. Is RUBRIC_DATA the folder that the site uses?")
        return create_token(user, name="Command line")
