"""The organizer's routes of the HTTP API. Each calls the function that the admin calls."""

from ninja import Router

from competitions.accounts.tokens import OrganizerToken
from competitions.organizing.api import entries, scoring, teams

router = Router(tags=["Organizing"], auth=OrganizerToken())
for part in (scoring, teams, entries):
    router.add_router("", part.router)
