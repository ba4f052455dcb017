from django.apps import AppConfig
from django.db.models.signals import pre_delete


class DiscussionConfig(AppConfig):
    name = "competitions.discussion"

    def ready(self) -> None:
        from competitions.accounts.users import account_closing
        from competitions.discussion.posting import forget_author, hide_private_threads

        account_closing.connect(forget_author)
        pre_delete.connect(hide_private_threads, sender="participants.Team")
