from itertools import permutations

import pytest

from competitions.submissions.models import Method
from tests.competitions.cast import api_of, browser_of, drain, result_file
from tests.competitions.leaderboards.reading import items
from tests.competitions.submissions.uploads import SUBMIT_PAGE, broken_file, upload

METHODS = "/api/v1/competitions/signs/methods"
BLANK = {"description": "", "authors": "", "paper_url": "", "code_url": "", "visibility": ""}


def edit(user, method, changes):
    return api_of(user).patch(f"{METHODS}/{method.pk}", changes, content_type="application/json")


@pytest.mark.parametrize("typed", ["Café net", " cafe\u0301  NET "])
def test_reusing_a_name_keeps_the_methods_details_and_privacy(cast, typed):
    upload(cast.participant, method="Café net", visibility="private", description="Two layers")
    browser_of(cast.participant).post(SUBMIT_PAGE, {"method": typed, "files": result_file(), **BLANK})
    upload(cast.participant, method=typed, authors="The participant")
    method = Method.objects.get()
    assert (method.name, method.visibility, method.description) == ("Café net", "private", "Two layers")
    assert (method.authors, method.submissions.count()) == ("The participant", 3)


@pytest.mark.parametrize(("before", "sent"), list(permutations(["public", "anonymous", "private"], 2)))
def test_upload_does_not_change_the_visibility_of_earlier_entries(cast, before, sent):
    cast.submit(visibility=before)
    board, fields = items(), {"method": "reader", "visibility": sent, "authors": "Secret author"}

    by_api = upload(cast.participant, **fields)
    by_form = browser_of(cast.participant).post(SUBMIT_PAGE, {**fields, "files": broken_file()})
    drain()
    for reply in (by_api, by_form):
        assert (reply.status_code, f"is {before}, and an upload does not change that" in reply.text) == (409, True)
    method = Method.objects.get()
    assert (method.visibility, method.authors, method.submissions.count(), items()) == (before, "", 1, board)
    assert upload(cast.participant, visibility=before).status_code == 201


def test_visibility_that_the_organizer_forbids_is_refused_but_may_be_kept(cast):
    method = cast.queue(visibility="private").method
    cast.competition.allow_private_methods = False
    cast.competition.save()
    assert upload(cast.participant, method="Other", visibility="private").status_code == 422
    assert edit(cast.participant, method, {"authors": "A team"}).json()["visibility"] == "private"
    assert edit(cast.participant, method, {"visibility": "public"}).status_code == 200
    assert edit(cast.participant, method, {"visibility": "private"}).status_code == 422


def test_edit_changes_only_the_named_fields(cast):
    method = cast.queue(description="Old", authors="A team", visibility="anonymous").method
    edit(cast.participant, method, {"description": "", "code_url": "https://example.org/code"})
    assert api_of(cast.participant).get(METHODS).json() == [
        {
            "id": method.pk,
            "name": "Reader",
            "description": "",
            "authors": "A team",
            "paper_url": "",
            "code_url": "https://example.org/code",
            "visibility": "anonymous",
        }
    ]


def test_bad_edit_is_refused(cast):
    cases = [
        {"name": "TAKEN"},
        {"name": ""},
        {"name": "\x00"},
        '{"authors": "\\ud800"}',
        {"paper_url": "data:text/html,x"},
        {"visibilty": "private"},
        {"name": 10**30},
        [],
    ]
    cast.queue(method="Taken")
    method = cast.queue().method
    assert [edit(cast.participant, method, changes).status_code for changes in cases] == [422] * len(cases)
    assert Method.objects.get(pk=method.pk).name == "Reader"


def test_only_its_team_edits_a_method(cast):
    method = cast.queue().method
    fields = {"name": "Renamed", "visibility": "public"}
    page = f"/c/signs/methods/{method.pk}/"
    assert edit(cast.rival, method, fields).status_code == 404
    assert browser_of(cast.rival).post(page, fields).status_code == 404
    assert browser_of(cast.participant).post(page, fields).status_code == 302
    assert Method.objects.get().name == "Renamed"
