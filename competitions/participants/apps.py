from django.apps import AppConfig


class ParticipantsConfig(AppConfig):
    name = "competitions.participants"

    def ready(self) -> None:
        from competitions.accounts.users import account_closing
        from competitions.participants.teams import forget_member

        account_closing.connect(forget_member)
