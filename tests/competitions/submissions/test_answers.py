"""PDFs and confidential answers on the fact sheet, and correcting an entry's answers."""

import io
from zipfile import ZipFile

import pikepdf
import pytest
from django.core.files.base import ContentFile

from competitions.catalog.models import StoredFile
from competitions.organizing.archive import archive_chunks
from competitions.submissions.models import Submission
from tests.competitions.cast import api_of, browser_of, drain, result_file
from tests.competitions.catalog.test_retention import age, without_files
from tests.competitions.leaderboards.reading import PAGE, hours, ranks
from tests.competitions.organizing.admin.desk import Desk, text_of

SUBMIT = "/api/v1/competitions/signs/tasks/words/submissions"


def pdf_content(pages=1, **options):
    document, saved = pikepdf.new(), io.BytesIO()
    for _ in range(pages):
        document.add_blank_page()
    document.save(saved, **options)
    return saved.getvalue()


def pdf(content=None, name="paper.pdf"):
    return ContentFile(content or pdf_content(), name=name)


@pytest.fixture(autouse=True)
def fact_sheet(cast):
    add = cast.competition.fact_fields.create
    add(label="Extra data", key="extra", kind="yes_no", required=True, has_divisions=True)
    add(label="Report", key="report", kind="pdf", on_leaderboard=True)
    add(label="Budget", key="budget", organizers_only=True)


def fields(answers):
    return {f"fact.{key}": answer for key, answer in answers.items()}


def send(cast, visibility="", files=None, **answers):
    body = {"method": "M", "files": files or result_file(), "visibility": visibility}
    reply = api_of(cast.participant).post(SUBMIT, body | fields({"extra": "no"} | answers))
    drain()
    return reply.json()


def correct(user, entry, **answers):
    return api_of(user).post(f"/api/v1/submissions/{entry['id']}/facts", fields(answers))


def fetch(user, entry):
    return browser_of(user).get(f"/submissions/{entry['id']}/facts/report.pdf")


def test_a_pdf_is_kept_apart_from_the_results_and_served_as_a_download(cast):
    content = pdf_content()
    entry = send(cast, report=pdf(content))
    assert (entry["status"], entry["facts"]["report"], len(entry["receipt"]["files"])) == ("queued", "paper.pdf", 1)
    reply = fetch(None, entry)
    assert reply.getvalue() == content
    assert (reply["Content-Type"], reply["X-Content-Type-Options"]) == ("application/octet-stream", "nosniff")
    assert reply["Content-Disposition"].startswith("attachment")
    for page in (PAGE, f"/submissions/{entry['id']}/"):
        assert f'href="{reply.wsgi_request.path}"' in browser_of(None).get(page).text
    everything = ZipFile(io.BytesIO(b"".join(archive_chunks(cast.competition))))
    assert everything.read(f"fact-sheets/{entry['id']}/report.pdf") == content
    cast.change_phase(board="hidden")
    assert [fetch(user, entry).status_code for user in (cast.rival, cast.participant)] == [404, 200]


@pytest.mark.parametrize(("visibility", "organizers_only"), [("anonymous", False), ("private", False), ("", True)])
def test_a_pdf_is_as_secret_as_the_answer(cast, visibility, organizers_only):
    cast.competition.fact_fields.filter(key="report").update(organizers_only=organizers_only)
    entry = send(cast, visibility, report=pdf())
    readers = None, cast.rival, cast.participant, cast.organizer
    assert [fetch(user, entry).status_code for user in readers] == [404, 404, 200, 200]


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (lambda: pdf(b"<html><script>"), "is not a PDF"),
        (lambda: pdf(pdf_content()[:-40]), "cut short"),
        (lambda: pdf(b"%PDF-1.7 nothing %%EOF"), "damaged"),
        (lambda: pdf(pdf_content(encryption=pikepdf.Encryption(user="a", owner="b"))), "has a password"),
        (lambda: pdf(pdf_content() + bytes(10 * 2**20)), "limit of 10 MB"),
        (lambda: "paper.pdf", "Expected a PDF file"),
    ],
)
def test_a_bad_pdf_is_refused_at_no_cost(cast, answer, message):
    assert message in send(cast, report=answer())["detail"]
    assert not Submission.objects.exists()


def test_a_rejected_upload_that_is_sent_again_keeps_its_pdf(cast):
    entry = send(cast, files=ContentFile(b"\xe9", name="results.json"), report=pdf())
    browser_of(cast.participant).post(f"/submissions/{entry['id']}/again/", {"encoding": "windows-1252"})
    assert fetch(cast.participant, {"id": entry["id"] + 1}).status_code == 200


def test_pdfs_count_towards_a_teams_rejected_megabytes(cast, settings):
    settings.REJECTED_MEGABYTES = 1
    large = pdf_content() + bytes(2**20)
    older, _ = (send(cast, files=ContentFile(bad, name="results.json"), report=pdf(large)) for bad in (b"[", b"{"))
    assert [entry.pk for entry in without_files()] == [older["id"]]


def test_a_rejected_upload_takes_no_pdf_once_its_files_are_removed(cast):
    entry = send(cast, files=ContentFile(b"[", name="results.json"))
    age(31)
    without_files()
    assert correct(cast.participant, entry, report=pdf()).status_code == 409
    assert not StoredFile.objects.filter(name="paper.pdf").exists()


def test_deleting_a_field_for_organizers_erases_its_pdfs(cast):
    cast.competition.fact_fields.filter(key="report").update(organizers_only=True)
    send(cast, report=pdf())
    Desk(cast.organizer).post(cast.competition.fact_fields.get(key="report"), "delete")
    assert Submission.objects.get().facts == {"extra": False}
    assert not StoredFile.objects.filter(name="paper.pdf").exists()


def test_a_team_corrects_its_answers_and_the_audit_log_has_the_former_ones(cast):
    entry, newer = send(cast, report=pdf(), budget="10"), pdf_content(2)
    assert correct(cast.rival, entry, extra="yes").status_code == 404
    assert "required" in correct(cast.participant, entry, extra="").json()["detail"]
    assert "no field" in correct(cast.participant, entry, extar="yes").json()["detail"]
    corrected = correct(cast.participant, entry, extra="yes", report=pdf(newer, "newer.pdf")).json()
    assert corrected["facts"] == {"extra": True, "report": "newer.pdf", "budget": "10"}
    assert (fetch(None, entry).getvalue(), ranks(division="extra:yes")) == (newer, [(1, "M")])
    assert not StoredFile.objects.filter(name="paper.pdf").exists()
    assert "Extra data: No → Yes" in cast.competition.audit_entries.first().detail
    desk, page = Desk(cast.participant), f"/submissions/{entry['id']}/facts/"
    assert "Report newer.pdf Budget 20" in text_of(desk.fill(page, **{"fact.budget": "20"}))
    desk.fill(page, **{"fact.report-clear": "on"})
    assert (Submission.objects.get().facts, fetch(None, entry).status_code) == ({"extra": True, "budget": "20"}, 404)


def test_after_the_deadline_only_an_organizer_changes_a_division(cast):
    entry, desk = send(cast), Desk(cast.participant)
    page = f"/submissions/{entry['id']}/facts/"
    opened_in_time = desk.open(page)
    cast.change_phase(closes_at=hours(-1))
    assert correct(cast.participant, entry, extra="yes", budget="1").status_code == 409
    assert "Divisions were fixed" in desk.send(opened_in_time, **{"fact.extra": "Yes"}).text
    assert correct(cast.participant, entry, extra="no", budget="2").status_code == 200
    desk.fill(page, **{"fact.budget": "3", "fact.extra": None})
    assert Submission.objects.get().facts == {"extra": False, "budget": "3"}
    Desk(cast.organizer).fill(Submission.objects.get(), "edit", **{"fact.extra": "Yes"})
    assert ranks(division="extra:yes") == [(1, "M")]
    assert cast.competition.audit_entries.first().action == "Moved an entry to another division"


def test_an_answer_that_was_given_in_confidence_stays_so(cast):
    entry, desk = send(cast, budget="Lavish"), Desk(cast.organizer)
    address = f"/api/v1/submissions/{entry['id']}"
    assert api_of(cast.participant).get(address).json()["facts"]["budget"] == "Lavish"
    field = cast.competition.fact_fields.get(key="budget")
    desk.fill(field, organizers_only=None)
    assert api_of(cast.rival).get(address).json()["facts"] == {"extra": False}
    desk.post(field, "delete")
    cast.competition.fact_fields.create(label="Budget", key="budget")
    assert api_of(cast.rival).get(address).json()["facts"] == {"extra": False}
