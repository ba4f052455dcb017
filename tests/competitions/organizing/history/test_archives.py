"""Archives of result files with an index, such as "Download all"."""

import pytest
from django.core.files.base import ContentFile

from competitions.catalog.models import Competition, StoredFile, Task
from competitions.jobs.models import Job, Priority
from competitions.organizing import moderation
from competitions.organizing.archive import archive_chunks
from competitions.participants.models import Team
from competitions.submissions.models import Submission
from competitions.submissions.retention import remove_expired_uploads
from tests.competitions.cast import api_of, drain, make_team, result_file
from tests.competitions.leaderboards.reading import hours, items, use_split_phase
from tests.competitions.organizing.history.old_boards import bring, problems
from tests.competitions.secrecy.world import zipped

INDEX = "team,method,date,file\nLab,M,2019-01-01,{}\n"


def download_all(cast):
    return ContentFile(b"".join(archive_chunks(cast.competition)), name="all.zip")


def boards(cast):
    """The public and the private one, without what must differ in a copy."""
    address = f"/api/v1/competitions/{cast.competition.slug}/tasks/words/leaderboard"
    found = [
        api_of(None).get(address, {"phase": "final", "subset": each}).json()["items"] for each in ("public", "private")
    ]
    return [[item | {"submission": None, "origin": item["origin"] == "reported"} for item in each] for each in found]


@pytest.mark.parametrize("board_rows", ["method", "team"])
def test_a_round_trip_gives_the_same_boards(cast, board_rows):
    Task.objects.update(board_rows=board_rows)
    use_split_phase(cast)
    cast.competition.fact_fields.create(label="Extra data", key="extra", kind="yes_no")
    about = {"description": 'Two "lines",\nof text', "paper_url": "https://example.org/paper"}
    cast.submit("14", method="=Best in public", **about)
    picked = cast.submit("2356", method="Picked")
    Submission.objects.filter(pk=picked.pk).update(is_final=True, facts={"extra": False})
    cast.submit("123", by=cast.rival, visibility="anonymous")
    cast.submit(by=cast.rival, method="Private", visibility="private")
    cast.submit(files=[ContentFile(b"[", name="broken.json")])
    moderation.disqualify(cast.submit(method="Copied"), reason="Copied", actor=cast.organizer)
    Team.objects.filter(pk=make_team(cast.competition, "Staff", cast.outsider).pk).update(has_organizer=True)
    cast.submit(by=cast.outsider)
    for right in ("1", "2356"):
        moderation.enter_baseline(
            cast.phase, method="Base", files=[result_file(right)], details={}, actor=cast.organizer
        )
    bring(cast, "team,method,date,balanced_crw\nOld lab,CRNN,2017-03,0.5\n", phase=cast.phase, percentages="keep")
    drain()
    cast.change_phase(closes_at=hours(-1), reveal_at=hours(-1))
    before, archive = boards(cast), download_all(cast)
    assert [item["method"] for item in before[1]] == ["Picked", "Anonymous method", "CRNN", "Base"]
    assert bring(cast, archive).existing == 9

    cast.competition = Competition.objects.create(title="Copy", slug="copy", published=True)
    cast.competition.fact_fields.create(label="Extra data", key="extra", kind="yes_no")
    cast.task = cast.competition.tasks.create(slug="words", protocol=cast.task.protocol, board_rows=board_rows)
    use_split_phase(cast)
    cast.change_phase(closes_at=hours(-1), reveal_at=hours(-1))
    imported = bring(cast, archive)
    drain()
    assert (imported.queued, imported.reported) == (8, 1)
    assert imported.warnings == ["Skipped 1 row of trials, or rejected, failed or cancelled."]
    assert boards(cast) == before
    assert (
        cast.competition.teams.get(name="Home team").methods.get(name="=Best in public").description
        == about["description"]
    )
    assert bring(cast, archive).existing == bring(cast, download_all(cast)).existing == 9


@pytest.mark.parametrize(
    ("cell", "member"), [("runs\\a.json", "runs/a.json"), ("./runs/", "runs/deep/a.json"), ("a.zip", "a.zip")]
)
def test_a_row_names_a_file_or_a_folder_beside_the_index(cast, cell, member):
    content = result_file("1456").read()
    content = zipped("a.zip", {"a.json": content}).read() if member == "a.zip" else content
    bring(
        cast,
        zipped("old.zip", {"old/index.csv": INDEX.format(cell), f"old/{member}": content, "old/runs2/b.json": "["}),
    )
    assert list(Job.objects.values_list("priority", flat=True)) == [Priority.RESCORING]
    drain()
    [item] = items()
    assert (item["team"], item["origin"], item["metrics"]["balanced_crw"]) == ("Lab", "imported", 66.67)
    assert item["submitted_at"] == "2019-01-01T00:00:00Z"


def test_a_missing_file_or_index_is_named_and_nothing_is_stored(cast):
    stored = StoredFile.objects.count()
    archive = zipped("old.zip", {"index.csv": INDEX.format("a.json") + "Lab,N,2019-01-01,../a.json", "a.json": "[]"})
    assert problems(cast, archive) == [
        'index.csv, line 3: names "../a.json", which is no file or folder beside the index in its zip'
    ]
    assert problems(cast, zipped("old.zip", {"a.json": "[]"})) == ["old.zip: has no index.csv or index.xlsx"]
    assert StoredFile.objects.count() == stored


def test_a_rejected_file_is_kept_from_its_import_on_and_not_from_its_date(cast):
    bring(cast, zipped("old.zip", {"index.csv": INDEX.format("a.json"), "a.json": "["}))
    drain()
    remove_expired_uploads()
    entry = Submission.objects.get()
    assert (entry.status, entry.files.get().is_removed) == ("rejected", False)
