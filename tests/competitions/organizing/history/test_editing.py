"""The admin's pages for baselines and imported rows."""

import pytest
from django.core.files.base import ContentFile

from competitions.catalog.models import StoredFile
from competitions.jobs.models import Job
from competitions.organizing.history.editing import remove
from competitions.submissions.models import Method, Submission
from tests.competitions.cast import drain, result_file
from tests.competitions.leaderboards.reading import hours, items, ranks
from tests.competitions.organizing.admin.desk import Desk, audit_actions, text_of
from tests.competitions.organizing.history.old_boards import HEADER, TABLE, bring, bring_files


@pytest.fixture
def desk(cast):
    return Desk(cast.organizer)


def entry_of(method):
    return Submission.objects.get(method__name=method)


def test_the_import_page_shows_problems_and_then_what_was_added(cast, desk):
    page = f"/admin/submissions/submission/import/?competition={cast.competition.pk}"
    table = HEADER + "A,M,01/02/2019,50\n"
    assert 'line 2: found "01/02/2019"' in text_of(desk.fill(page, file=ContentFile(table, name="old.csv")))
    done = desk.fill(page, file=ContentFile(table, name="old.csv"), date_order="dmy", phase="words/test")
    assert "Added 1 reported row" in done.text
    assert audit_actions(cast.competition) == ["Imported entries"]


def test_an_edit_reaches_the_board_keeps_a_newer_one_and_survives_another_import(cast, desk):
    bring(cast)
    earlier = desk.open(entry_of("CRNN"), "edit")
    desk.fill(entry_of("CRNN"), "edit", **{"score.balanced_crw": "95", "date": "2016"})
    desk.send(earlier, name="CRNN+", team_name="New lab")
    assert bring(cast).existing == 2
    first, _ = items()
    assert (first["method"], first["team"], first["metrics"]) == ("CRNN+", "New lab", {"balanced_crw": 95})
    assert first["submitted_at"] == "2016-01-01T00:00:00Z"
    assert first["partial_date"] == "2016"
    refused = desk.fill(entry_of("CRNN+"), "edit", name="Lost", **{"score.balanced_crw": ""})
    assert "Give a score that the leaderboard ranks by" in text_of(refused)
    assert ranks()[0] == (1, "CRNN+")


def test_a_baseline_is_entered_before_the_phase_opens_and_edited_and_removed(cast, desk):
    cast.change_phase(opens_at=hours(5))
    stored = StoredFile.objects.count()
    desk.fill(cast.phase, "baseline", method="Base", results=result_file())
    drain()
    desk.fill(entry_of("Base"), "edit", name="Tesseract")
    assert ranks() == [(1, "Tesseract")]
    desk.fill(entry_of("Tesseract"), "remove")
    assert (ranks(), StoredFile.objects.count(), Method.objects.count()) == ([], stored, 0)


def test_a_whole_import_is_removed_with_its_names_and_can_be_made_again(cast, desk):
    bring(cast, HEADER + "Kept,Kept,2017-01-01,5\n")
    bring(cast)
    desk.fill(entry_of("CRNN"), "remove", with_import="on")
    assert [team.name for team in cast.competition.teams.filter(is_imported=True)] == ["Kept"]
    assert bring(cast, TABLE).reported == 2


def test_removing_an_entry_corrects_the_rank_ranges_and_leaves_no_job(cast, desk):
    bring_files(cast, ("A", "All", "123456"), ("B", "None", ""))
    assert items()[1]["rank_range"] == [2, 2]
    desk.fill(cast.phase, "baseline", method="Queued", results=result_file())
    for method in ("All", "Queued"):
        remove(entry_of(method), actor=cast.organizer)
    assert (items()[0]["rank_range"], Job.objects.count()) == ([1, 1], 0)


def test_a_participants_upload_is_not_the_organizers_to_change(cast, desk):
    entry = cast.submit()
    assert [desk.open(entry, view).status_code for view in ("edit", "handover")] == [404, 404]
    assert "cannot be removed" in text_of(desk.fill(entry, "remove"))


def test_an_organizer_corrects_an_uploads_answers_and_nothing_else(cast, desk):
    entry = cast.submit()
    cast.competition.fact_fields.create(label="Extra data", key="extra", kind="yes_no")
    assert "Correct its answers" in desk.open(entry, "change").text
    assert 'name="name"' not in desk.open(entry, "edit").text
    desk.fill(entry, "edit", **{"fact.extra": "Yes"})
    assert (items()[0]["facts"], audit_actions(cast.competition)) == ({"extra": True}, ["Corrected an entry's answers"])


def test_handing_over_never_merges_two_methods(cast, desk):
    cast.submit("1", method="crnn", visibility="anonymous")
    bring(cast)
    assert "Rename this one first" in text_of(desk.fill(entry_of("CRNN"), "handover", to=cast.team.pk))
    desk.fill(entry_of("CRNN"), "handover", to=cast.rival_team.pk)
    assert [item["team"] for item in items()] == ["Other lab", "Rival team", "Anonymous"]
