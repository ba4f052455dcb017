"""The HTTP API, joined from each app's routes."""

from ninja import NinjaAPI

from competitions.accounts.tokens import BearerToken
from competitions.leaderboards.api import router as leaderboards
from competitions.participants.api import router as participants
from competitions.submissions.api import router as submissions

api = NinjaAPI(title="Rubric", version="1", urls_namespace="api", auth=BearerToken(), docs_url=None)
for router in (participants, submissions, leaderboards):
    api.add_router("", router)
