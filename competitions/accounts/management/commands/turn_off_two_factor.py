from competitions.accounts.management.user_command import UserCommand
from competitions.accounts.models import User
from competitions.accounts.users import turn_off_two_factor


class Command(UserCommand):
    help = "Turn off two-factor login for a user who has lost the app and the recovery codes."

    def handle_user(self, user: User) -> str:
        turn_off_two_factor(user)
        return f"{user} can sign in with the password alone."
