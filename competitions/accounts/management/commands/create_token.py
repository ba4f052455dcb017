from competitions.accounts.management.user_command import UserCommand
from competitions.accounts.models import User
from competitions.accounts.tokens import create_token


class Command(UserCommand):
    help = "Print a new API token for a user."

    def handle_user(self, user: User) -> str:
        return create_token(user, name="Command line")
