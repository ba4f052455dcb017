import io
import zipfile

import pytest
from django.core.files.base import ContentFile

from competitions.catalog.models import Competition, Phase, StoredFile, Task
from evaluation.registry import protocol_names
from tests.competitions.cast import browser_of, make_user, truth_file
from tests.competitions.organizing.admin.desk import Desk, audit_actions, text_of

NEW = "/admin/catalog/competition/add/"


def test_a_newcomer_is_led_from_an_empty_site_to_an_open_competition(db):
    desk = Desk(make_user("newcomer", is_staff=True))
    assert "You organize no competition yet" in text_of(desk.open("/admin/"))
    page = desk.fill(NEW, title="Street Signs 2030")
    competition = Competition.objects.get(slug="street-signs-2030")
    assert "How is it scored?" in text_of(page)
    page = desk.open(page.wsgi_request.get_full_path() + "&protocol=oov-cropped-words")
    page = desk.send(page, title="Words")
    assert "Add a phase to Words" in text_of(page)
    page = desk.send(desk.send(page), truth=truth_file())
    assert "The truth is valid" in text_of(page)
    assert "Nothing is missing" in text_of(desk.open(competition, "control"))
    assert browser_of(None).get("/c/street-signs-2030/").status_code == 404
    desk.post(competition, "publish", publish="")
    assert browser_of(None).get("/c/street-signs-2030/").status_code == 200
    phase = Phase.objects.get()
    assert (phase.is_open, phase.daily_quota, phase.total_quota, phase.task.options) == (True, 3, 20, {})
    assert audit_actions(competition) == [
        "Created the competition",
        "Added task",
        "Added phase",
        "Uploaded truth",
        "Published",
    ]


@pytest.mark.parametrize("template", ["oov", "clamm", "cvsi", "evaltex"])
def test_a_template_lacks_truth_and_saving_its_task_changes_nothing(desk, template):
    page = desk.fill(NEW, title="New", template=template)
    assert "has no truth. Upload truth" in text_of(page)
    task = Task.objects.filter(competition__slug="new").last()
    assert "was saved" in text_of(desk.fill(task))
    assert audit_actions(task.competition) == ["Created the competition"]


def test_every_installed_protocol_gives_a_form_that_saves_its_defaults(cast, desk):
    for name in protocol_names():
        desk.fill(f"/admin/catalog/task/add/?competition={cast.competition.pk}&protocol={name}", title=name)
        assert Task.objects.values_list("protocol", "options", "limits").get(slug=name) == (name, {}, {})


def test_a_short_name_that_is_taken_or_reserved_is_refused(cast, desk):
    assert 'The short name "signs" is taken' in text_of(desk.fill(NEW, title="Signs"))
    new_task = f"/admin/catalog/task/add/?competition={cast.competition.pk}&protocol=cvsi"
    assert 'The short name "words" is taken' in text_of(desk.fill(new_task, title="Words"))
    assert "is the address of another page" in text_of(desk.fill(new_task, title="Join"))
    assert "Give a short name" in text_of(desk.fill(new_task, title="文字"))


def test_an_export_holds_truth_only_on_request_and_imports_again(cast, desk):
    def export(**data):
        return b"".join(desk.post(cast.competition, "export", **data).streaming_content)

    assert zipfile.ZipFile(io.BytesIO(export())).namelist() == ["competition.toml"]
    assert audit_actions(cast.competition) == []
    bundle = ContentFile(export(with_truth="on"), name="signs.zip")
    assert audit_actions(cast.competition) == ["Downloaded truth"]
    desk.fill("/admin/catalog/competition/import/", bundle=bundle, slug="copy")
    assert Phase.objects.get(task__competition__slug="copy").setup.sample_count == 6


def test_a_file_that_is_no_bundle_is_refused(desk):
    page = desk.fill("/admin/catalog/competition/import/", bundle=ContentFile(b"text", name="notes.zip"))
    assert page.context["form"].non_field_errors()
    assert Competition.objects.count() == 1


def test_a_competition_without_submissions_is_deleted_with_its_files(cast, desk):
    desk.fill(cast.team, "grant", reason="A test")
    assert "Signs was deleted" in text_of(desk.fill(cast.competition, "delete"))
    assert (Competition.objects.count(), StoredFile.objects.count()) == (0, 0)


def test_nothing_that_a_submission_refers_to_can_be_deleted(cast, desk):
    submission = cast.submit()
    for row in [cast.competition, cast.task, cast.phase, cast.team, submission]:
        assert desk.post(row, "delete").status_code == 403
        row.refresh_from_db()


def test_a_co_organizer_is_added_by_username(cast, desk):
    assert "outsider" not in desk.open(cast.competition).content.decode()
    assert 'There is no user "nobody"' in text_of(desk.fill(cast.competition, usernames="organizer\nnobody"))
    assert "must not see the truth" in text_of(desk.fill(cast.competition, usernames="organizer, rival"))
    assert "Keep your own username" in text_of(desk.fill(cast.competition, usernames="outsider"))
    desk.fill(cast.competition, usernames="organizer\r\nOutsider ")
    assert "Signs" in text_of(Desk(cast.outsider).open("/admin/"))
    assert audit_actions(cast.competition) == ["Added an organizer"]


def test_the_invitation_link_admits_until_it_is_replaced(cast, desk):
    link = desk.fill(cast.competition, registration="invitation").context["invitation_url"]
    assert browser_of(cast.outsider).get(link).context["is_admitted"]
    desk.fill(cast.competition, "invitation")
    assert not browser_of(cast.outsider).get(link).context["is_admitted"]


def test_superuser_who_is_the_only_organizer_leaves_only_by_naming_another(cast):
    operator = make_user("operator", is_staff=True, is_superuser=True)
    cast.competition.organizers.set([operator])
    assert "would have no organizer" in text_of(Desk(operator).fill(cast.competition, usernames=""))
    Desk(operator).fill(cast.competition, usernames="organizer")
    assert list(cast.competition.organizers.all()) == [cast.organizer]
