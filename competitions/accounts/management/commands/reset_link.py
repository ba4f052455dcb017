from competitions.accounts.management.user_command import UserCommand
from competitions.accounts.models import User
from competitions.accounts.users import reset_link


class Command(UserCommand):
    help = "Print a one-time link with which a user sets a new password."

    def handle_user(self, user: User) -> str:
        return reset_link(user)
