"""The fact sheet: defined in the admin, answered with an upload, and shown with the entry."""

import csv
import io

import pytest

from competitions.submissions.models import Submission
from tests.competitions.cast import api_of, browser_of, drain, result_file
from tests.competitions.leaderboards.reading import PAGE, items
from tests.competitions.organizing.admin.desk import Desk, text_of
from tests.competitions.organizing.history.old_boards import bring, problems

SUBMIT = "/api/v1/competitions/signs/tasks/words/submissions"


@pytest.fixture(autouse=True)
def fact_sheet(cast):
    add = cast.competition.fact_fields.create
    add(label="Extra data", key="extra", kind="yes_no", required=True, on_leaderboard=True)
    add(label="Size", key="size", kind="choice", choices=["Small", "Large"], on_leaderboard=True)
    add(label="Parameters", key="parameters", kind="number")
    add(label="Hardware", key="hardware")


def send(cast, visibility="", **answers):
    fields = {f"fact.{key}": answer for key, answer in answers.items()}
    reply = api_of(cast.participant).post(
        SUBMIT, {"method": "M", "files": result_file(), "visibility": visibility, **fields}
    )
    drain()
    return reply.json()


def test_answers_keep_their_types_and_reach_the_entry_the_board_and_its_exports(cast):
    entry = send(cast, extra="no", size="large", parameters="0", hardware="=A100")
    assert (
        entry["facts"] == items()[0]["facts"] == {"extra": False, "size": "Large", "parameters": 0, "hardware": "=A100"}
    )
    visitor = browser_of(None)
    assert "Extra data No Size Large Parameters 0 Hardware =A100" in text_of(
        visitor.get(f"/submissions/{entry['id']}/")
    )
    board = text_of(visitor.get(PAGE))
    assert ("Extra data Size Date" in board, "No Large" in board, "A100" in board) == (True, True, False)
    table, latex = (b"".join(visitor.get(f"{PAGE}export.{kind}").streaming_content).decode() for kind in ("csv", "tex"))
    [row] = csv.DictReader(io.StringIO(table))
    assert (row["fact.extra"], row["fact.hardware"]) == ("False", "'=A100")
    assert r"& \raggedright No & \raggedright Large \tabularnewline" in latex


@pytest.mark.parametrize(
    ("answers", "message"),
    [
        ({}, "fact.extra: This field is required."),
        ({"extra": "yes", "size": "Huge"}, "fact.size: Expected one of: Small, Large."),
        ({"extra": "yes", "parameters": "nan"}, "fact.parameters: Enter a number."),
        ({"extra": "yes", "sise": "Small"}, 'no field "fact.sise". Its fields are: fact.extra, fact.size'),
    ],
)
def test_a_wrong_answer_is_named_and_costs_nothing(cast, answers, message):
    assert message in send(cast, **answers)["detail"]
    assert not Submission.objects.exists()


def test_an_anonymous_methods_answers_are_for_its_team_and_the_organizers(cast):
    address = f"/api/v1/submissions/{send(cast, 'anonymous', extra='yes')['id']}"
    assert items(cast.rival)[0]["facts"] == api_of(cast.rival).get(address).json()["facts"] == {}
    assert items(cast.organizer)[0]["facts"] == api_of(cast.participant).get(address).json()["facts"] == {"extra": True}


def test_the_upload_page_and_the_api_ask_the_questions(cast):
    assert 'name="fact.extra"' in browser_of(cast.participant).get("/c/signs/words/submit/").text
    asked = api_of(None).get("/api/v1/competitions/signs/facts").json()
    assert [(each["key"], each["choices"]) for each in asked[:2]] == [("extra", []), ("size", ["Small", "Large"])]


def test_an_imported_table_may_answer_by_key_or_label_and_need_not(cast):
    header = "team;method;date;oov_crw;Size;parameters\n"
    assert 'found "1,500" under "parameters"' in problems(cast, header + "A;M;2019-01-01;50;small;1,500")[0]
    bring(cast, header + "A;M;2019-01-01;50;small;1,5")
    assert Submission.objects.get().facts == {"size": "Small", "parameters": 1.5}


def test_an_organizer_defines_a_field_whose_key_and_kind_are_settled_once_it_is_answered(cast):
    desk, new = Desk(cast.organizer), f"/admin/catalog/factfield/add/?competition={cast.competition.pk}"
    assert "Another field has this key" in text_of(desk.fill(new, label="Size", key="size"))
    assert "needs them" in text_of(desk.fill(new, label="Track", key="track", kind="choice"))
    desk.fill(new, label="Track", key="track", kind="choice", choices="Open\r\nClosed")
    assert send(cast, extra="y", track="Closed")["facts"]["track"] == "Closed"
    desk.fill(cast.competition.fact_fields.get(key="track"), label="Division", key="division")
    assert cast.competition.fact_fields.get(key="track").label == "Division"
