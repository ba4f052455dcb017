from typing import Any

from allauth.socialaccount.models import SocialAccount
from django.core.management import BaseCommand, CommandError, CommandParser
from django.db import transaction

from competitions.accounts.sso import uid_at


class Command(BaseCommand):
    help = "Keep users' single sign-on links when their provider, with the same users, has moved to a new issuer URL."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("old_issuer")
        parser.add_argument("new_issuer")

    @transaction.atomic
    def handle(self, *args: Any, old_issuer: str, new_issuer: str, **options: Any) -> str:
        moved = 0
        for link in SocialAccount.objects.select_related("user"):
            if link.uid != uid_at(old_issuer, link):
                continue
            link.uid = uid_at(new_issuer, link)
            if later := SocialAccount.objects.filter(uid=link.uid).exclude(pk=link.pk).first():
                self.stderr.write(f"Not moved: {link.user}, who has signed in at the new issuer as {later.user}.")
            else:
                link.save(update_fields=["uid"])
                moved += 1
        if not moved:
            raise CommandError(f"No link was moved from the issuer {old_issuer}.")
        return f"Links moved: {moved}."
