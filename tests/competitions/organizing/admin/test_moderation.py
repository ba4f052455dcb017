import csv
import io
import zipfile

from django.core.files.base import ContentFile

from competitions.catalog.models import Download, StoredFile
from competitions.jobs.models import Job
from competitions.participants.models import Team
from competitions.submissions.models import Submission
from competitions.submissions.quotas import allowance
from tests.competitions.cast import api_of, browser_of, drain, make_team, result_file
from tests.competitions.organizing.admin.desk import audit_actions, text_of


def ranked_teams():
    board = api_of(None).get("/api/v1/competitions/signs/tasks/words/leaderboard").json()
    return [item["team"] for item in board["items"]]


def test_waiting_teams_are_approved_or_declined(cast, desk):
    first, second, third = (make_team(cast.competition, name, status="pending") for name in "ABC")
    assert "All that wait (3)" in text_of(desk.open(cast.competition, "control"))
    desk.post(first, "decide", approve="")
    desk.post(second, "decide")
    desk.client.post("/admin/participants/team/", {"action": "approve", "_selected_action": third.pk})
    statuses = Team.objects.filter(name__in=list("ABC")).order_by("name").values_list("status", flat=True)
    assert list(statuses) == ["approved", "declined", "approved"]
    assert audit_actions(cast.competition) == ["Approved a team", "Declined a team", "Approved a team"]


def test_disqualifying_needs_a_reason_and_can_be_undone(cast, desk):
    submission, _ = cast.submit(), cast.submit("1", by=cast.rival)
    for row in (cast.team, submission):
        assert "This field is required" in text_of(desk.fill(row, "disqualify", reason=" "))
        assert ranked_teams() == ["Home team", "Rival team"]
        desk.fill(row, "disqualify", reason="Trained on the test set")
        assert ranked_teams() == ["Rival team"]
        desk.post(row, "reinstate")
    assert "Home team: Trained on the test set" in text_of(desk.open("/admin/catalog/auditentry/"))


def test_a_member_is_moved_and_then_removed(cast, desk):
    old_code = cast.team.invitation_code
    desk.send(desk.open(cast.team, "move", member=cast.team.members.get().pk), to=cast.rival_team.pk)
    moved = cast.rival_team.members.get(user=cast.participant)
    desk.send(desk.open(cast.rival_team, "move", member=moved.pk))
    assert not cast.participant.memberships.filter(left_at=None).exists()
    assert Team.objects.get(pk=cast.team.pk).invitation_code != old_code
    assert audit_actions(cast.competition) == ["Moved a member", "Removed a member"]


def test_a_grant_adds_to_a_teams_allowance(cast, desk):
    desk.fill(cast.team, "grant", extra="2", reason="Our mistake")
    assert allowance(cast.team, cast.phase).extras_left == 2


def test_a_baseline_is_ranked_after_the_deadline_and_joins_no_participants_team(cast, desk):
    make_team(cast.competition, "baselines")
    desk.fill(cast.phase, "close")
    desk.fill(cast.phase, "baseline", method="Always x", results=result_file(""))
    drain()
    assert (ranked_teams(), Submission.objects.get().team.is_baseline) == (["Baselines 2"], True)


def test_the_overview_shows_identical_files_and_why_jobs_wait(cast, desk):
    cast.queue("1"), cast.queue("1"), cast.queue("12"), cast.queue("12", by=cast.rival)
    Job.objects.update(note="The sandbox cannot start")
    page = desk.open(cast.competition, "control")
    assert [files.teams for files in page.context["dashboard"].identical] == [["Home team", "Rival team"]]
    assert "Scoring: 4 waiting. The sandbox cannot start" in text_of(page)


def test_the_list_filters_searches_and_shows_the_main_score(cast, desk):
    cast.submit("1456", method="Narrow"), cast.queue(by=cast.rival, method="Wide")

    def listed(**query):
        page = desk.open("/admin/submissions/submission/", competition=cast.competition.pk, **query)
        return [row.method.name for row in page.context["cl"].result_list]

    assert listed(phase=cast.phase.pk) == ["Wide", "Narrow"]
    assert listed(status__exact="queued") == listed(q="rival") == listed(team=cast.rival_team.pk) == ["Wide"]
    assert "Scored 66.67 " in text_of(desk.open("/admin/submissions/submission/"))


def test_the_archive_holds_every_file_and_its_names_stay_text(cast, desk):
    files = [ContentFile(content, name=name) for content, name in [(b"1", "a.json"), (b"2", "a.json"), (b"3", "../..")]]
    submission = cast.queue(method='=SUM(1,"2")', files=files)
    archive = zipfile.ZipFile(io.BytesIO(b"".join(desk.post(cast.competition, "archive").streaming_content)))
    [row] = csv.DictReader(io.StringIO(archive.read("index.csv").decode("utf-8-sig")))
    assert (row["method"], row["folder"]) == ('\'=SUM(1,"2")', f"words/test/{submission.pk}")
    members = archive.namelist()[1:]
    assert [archive.read(name) for name in members] == [b"1", b"2", b"3"]
    assert {name.rpartition("/")[0] for name in members} == {row["folder"]}


def test_a_page_and_an_announcement_reach_the_site(cast, desk):
    desk.fill(f"/admin/catalog/page/add/?competition={cast.competition.pk}", title="The rules", body="Be **fair**")
    desk.fill(f"/admin/catalog/announcement/add/?competition={cast.competition.pk}", title="Extended", body="By a day")
    assert b"<strong>fair</strong>" in browser_of(None).get("/c/signs/pages/the-rules/").content
    assert b"By a day" in browser_of(None).get("/c/signs/").content


def test_a_download_is_an_upload_or_a_file_in_an_allowed_folder(cast, desk, settings, tmp_path):
    settings.IMPORT_FOLDERS = [tmp_path / "allowed"]
    inside, outside = tmp_path / "allowed" / "images.zip", tmp_path / "other.zip"
    inside.parent.mkdir(), inside.write_bytes(b"inside"), outside.write_bytes(b"outside")
    new = f"/admin/catalog/download/add/?competition={cast.competition.pk}"
    assert "Choose a file, or give its path" in text_of(desk.fill(new, title="Images"))
    assert "Give the full path" in text_of(desk.fill(new, title="Images", path=str(outside)))
    desk.fill(new, title="Images", upload=ContentFile(b"uploaded", name="images.zip"))
    download = Download.objects.get()
    address = f"/c/signs/downloads/{download.pk}/"
    assert b"".join(browser_of(None).get(address).streaming_content) == b"uploaded"
    desk.fill(download, path=str(inside))
    assert b"".join(browser_of(None).get(address).streaming_content) == b"inside"
    assert not StoredFile.objects.filter(name="images.zip").exists()
