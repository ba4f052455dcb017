"""The zip of a closed test set, offered under Downloads."""

from django.core.files.base import ContentFile
from django.urls import reverse

from competitions.catalog.models import Download
from competitions.catalog.storage import store
from tests.competitions.cast import api_of, browser_of
from tests.competitions.organizing.admin.desk import Desk, text_of
from tests.competitions.secrecy.test_closed_images import CLOSED, closed_phase
from tests.evaluation.programs.building import zipped


def test_zip_of_a_closed_set_is_withheld_until_its_phase_closes(cast):
    closed, content = closed_phase(cast.competition), zipped(CLOSED)
    closed.images.archive = store(ContentFile(content, name="test.zip"))
    closed.images.save()
    file = store(ContentFile(content, name="trial.zip"))
    download = Download.objects.create(competition=cast.competition, title="Trial images", file=file)

    def offered(user):
        return [
            "Trial images" in browser_of(user).get(reverse("downloads", args=["signs"])).text,
            browser_of(user).get(reverse("download", args=["signs", download.pk])).status_code == 200,
            api_of(user).get(f"/api/v1/competitions/signs/downloads/{download.pk}").status_code == 200,
        ]

    desk = Desk(cast.organizer)
    assert [offered(user) for user in (None, cast.participant, cast.organizer)] == [[False] * 3] * 2 + [[True] * 3]
    assert '"Trial images" is the zip of a closed test set' in text_of(desk.open(cast.competition, "control"))
    desk.fill(closed, "close")
    assert offered(None) == [True] * 3
