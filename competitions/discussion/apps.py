from django.apps import AppConfig


class DiscussionConfig(AppConfig):
    name = "competitions.discussion"

    def ready(self) -> None:
        from competitions.accounts.users import account_closing
        from competitions.discussion.posting import forget_author

        account_closing.connect(forget_author)
