import pytest

from competitions.discussion import posting
from competitions.participants.access import Viewer


@pytest.fixture
def ask(cast):
    def asked(by=None, title="Is case ignored?", body="In words such as *Park*.", **options):
        viewer = Viewer(by or cast.participant, cast.competition)
        return posting.ask(viewer, title=title, body=body, **options).thread

    return asked


@pytest.fixture
def reply(cast):
    def replied(thread, by, body="It is.", **options):
        return posting.reply(Viewer(by, cast.competition), thread, body=body, **options)

    return replied
