from typing import Any

from django.contrib.auth.management.commands import createsuperuser
from django.core.management import CommandError

from competitions.accounts.management.user_command import has_started


class Command(createsuperuser.Command):
    def execute(self, *args: Any, **options: Any) -> Any:
        """It does not migrate, or a wrong RUBRIC_DATA would get a second site with the account in it."""
        if not has_started():
            raise CommandError(
                "There is no site yet. Start it first, or run: rubric manage migrate. "
                "If it has run, set RUBRIC_DATA or DATABASE_URL as the site does."
            )
        return super().execute(*args, **options)
