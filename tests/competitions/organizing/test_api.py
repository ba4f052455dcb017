import io
from zipfile import ZipFile

import pytest
from django.core.files.base import ContentFile
from django.core.management import CommandError, call_command
from django.db import connection
from django.test.utils import CaptureQueriesContext

from competitions.accounts.models import ApiToken, User
from competitions.catalog.models import Phase, StoredFile
from competitions.submissions.models import Evaluation
from tests.competitions.cast import WORDS, api_of, browser_of, drain, make_phase, make_team, result_file, truth_file
from tests.competitions.leaderboards.reading import use_split_phase
from tests.competitions.organizing.admin.desk import audit_actions

SIGNS = "/api/v1/competitions/signs"
PHASE = f"{SIGNS}/tasks/words/phases/test"


@pytest.fixture
def api(cast):
    return api_of(cast.organizer, can_organize=True)


def corrected():
    return truth_file(WORDS | {"1": "x"})


def rescoring_of(api, truth):
    return f"{PHASE}/rescoring/{api.post(f'{PHASE}/truth', {'truth': truth}).json()['rescoring']['id']}"


def leader():
    return api_of(None).get(f"{SIGNS}/tasks/words/leaderboard").json()["items"][0]["team"]


def test_a_token_for_submitting_cannot_organize(cast):
    reply = api_of(cast.organizer).post(f"{PHASE}/truth", {"truth": corrected()})
    assert (reply.status_code, "For organizing" in reply.json()["detail"]) == (403, True)
    assert browser_of(cast.organizer).get(f"{SIGNS}/teams").status_code == 401


def test_a_token_for_organizing_ends_with_the_role(cast, api):
    assert api.get(f"{SIGNS}/teams").status_code == 200
    cast.competition.organizers.clear()
    assert api.get(f"{SIGNS}/teams").status_code == 404


def test_only_organizers_can_make_a_token_for_organizing(cast):
    for user in (cast.organizer, cast.participant):
        browser = browser_of(None)
        browser.post("/accounts/login/", {"login": user.username, "password": f"{user.username}-password"})
        browser.post("/accounts/tokens/", {"name": "CI", "can_organize": "on"})
    call_command("create_token", "organizer")
    call_command("create_token", "organizer", "--organize")
    with pytest.raises(CommandError, match="not an organizer"):
        call_command("create_token", "participant", "--organize")
    assert list(ApiToken.objects.order_by("pk").values_list("can_organize", flat=True)) == [True, False, False, True]


def test_first_truth_is_in_use_at_once_with_its_split(cast, api):
    Phase.objects.create(task=cast.task, slug="final", title="Final")
    truth = truth_file({str(number): f"word{number}" for number in range(1, 60)})
    cast.phase.delete()
    reply = api.post(f"{SIGNS}/tasks/words/phases/final/truth", {"truth": truth, "percent": 40}).json()
    assert [reply["in_use"][name] for name in ("truth_version", "sample_count", "split")] == [1, 59, "40% private"]
    assert reply["rescoring"] is None


def test_corrected_truth_is_rescored_previewed_and_switched_to(cast, api):
    cast.submit("123456")
    rival = cast.submit("23456", by=cast.rival)
    rescoring = rescoring_of(api, corrected())
    assert api.get(f"{PHASE}/scoring").json()["rescoring"]["progress"]["done"] == 0
    assert api.get(f"{rescoring}/preview").status_code == api.post(f"{rescoring}/switch").status_code == 409
    drain()
    progress = api.get(f"{PHASE}/scoring").json()["rescoring"]["progress"]
    assert progress == {"total": 2, "done": 2, "refused": 0, "failed": 0, "is_finished": True}
    first = api.get(f"{rescoring}/preview").json()["ranks"]["rows"][0]
    assert (first["team"], first["old"]["rank"]) == ("Rival team", 2)
    assert first["new"] == {"rank": 1, "score": 100, "submission": rival.pk}
    assert api.get(f"{rescoring}/preview?table=columns").json()["columns"][0].keys() == {
        "label",
        "submission",
        "old",
        "new",
    }
    assert leader() == "Home team"
    assert api.post(f"{rescoring}/switch").json()["in_use"]["truth_version"] == 2
    assert leader() == "Rival team"
    assert audit_actions(cast.competition) == ["Uploaded truth", "Switched to new scores"]


def test_a_rescoring_is_replaced_or_decided_only_by_its_id(cast, api):
    cast.submit()
    first = rescoring_of(api, corrected())
    assert api.post(f"{PHASE}/truth", {"truth": truth_file()}).status_code == 409
    assert api.post(f"{PHASE}/rescoring").status_code == 409
    second = api.post(f"{PHASE}/truth?replace={first.rpartition('/')[2]}", {"truth": truth_file()}).json()["rescoring"]
    drain()
    assert [api.post(f"{first}/{act}").status_code for act in ("switch", "discard", "retry")] == [409] * 3
    after = api.post(f"{PHASE}/rescoring/{second['id']}/discard").json()
    assert (after["in_use"]["truth_version"], after["rescoring"]) == (1, None)


def test_a_switch_that_takes_scores_away_must_say_so(cast, api):
    entry = cast.submit()
    rescoring = f"{PHASE}/rescoring/{api.post(f'{PHASE}/rescoring').json()['rescoring']['id']}"
    drain()
    latest = Evaluation.objects.filter(setup=Phase.objects.get().next_setup)
    latest.update(status="failed")
    assert api.post(f"{rescoring}/retry").json()["rescoring"]["progress"]["done"] == 0
    drain()
    latest.update(status="failed")
    assert api.get(f"{PHASE}/scoring").json()["rescoring"]["losses"][0]["submission"] == entry.pk
    assert "1 submission would have no score" in api.post(f"{rescoring}/switch").json()["detail"]
    assert api.post(f"{rescoring}/switch?accept_losses=true").status_code == 200


@pytest.mark.parametrize(
    ("fields", "status", "words"),
    [
        ({"truth": ContentFile(b'[{"text_id": "1"}]', name="bad.json")}, 422, "bad.json"),
        ({"truth": corrected(), "percnt": 50}, 422, "percnt"),
        ({"files": corrected()}, 422, "expected some of: truth"),
        ({"truth": "truth.json"}, 422, "truth=@FILE"),
        ({"percent": 100}, 422, "percent"),
        ({"note": "Typos"}, 422, "Nothing has changed"),
        ({"truth": truth_file({"7": "a", "8": "b"})}, 409, "same truth"),
    ],
)
def test_refused_truth_names_the_cause_and_leaves_nothing(cast, api, fields, status, words):
    make_phase(cast.task, "final", truth=[truth_file({"7": "a", "8": "b"})], board="hidden")
    files_before = StoredFile.objects.count()
    reply = api.post(f"{PHASE}/truth", fields)
    assert (reply.status_code, words in reply.json()["detail"]) == (status, True), reply.json()
    assert (StoredFile.objects.count(), Phase.objects.get(slug="test").setup) == (files_before, cast.phase.setup)


def test_teams_are_listed_and_decided_without_overturning_a_decision_unasked(cast, api):
    team = make_team(cast.competition, "Late", cast.outsider, status="pending")
    [listed] = api.get(f"{SIGNS}/teams?status=pending").json()["items"]
    assert (listed["id"], listed["members"]) == (team.pk, [{"username": "outsider", "email": "outsider@example.org"}])
    assert api.post(f"{SIGNS}/teams/{team.pk}/decline").json()["status"] == "declined"
    assert api.post(f"{SIGNS}/teams/{team.pk}/approve").status_code == 409
    for query in ("?was=declined", ""):
        assert api.post(f"{SIGNS}/teams/{team.pk}/approve{query}").json()["status"] == "approved"
    assert audit_actions(cast.competition) == ["Declined a team", "Approved a team"]


def test_entries_are_listed_with_hidden_scores_and_downloaded_on_the_record(cast, api):
    cast.change_phase(board="hidden")
    cast.submit()
    entry = cast.submit("12456", by=cast.rival, visibility="private")
    listed = api.get(f"{SIGNS}/entries?task=words&phase=test&status=scored&team={cast.rival_team.pk}").json()
    [item] = listed["items"]
    assert (listed["count"], item["id"], item["team"], item["sha256"]) == (1, entry.pk, "Rival team", entry.digest)
    assert api.get(f"{SIGNS}/entries?team={10**20}").status_code == 422
    assert item["metrics"]["oov_crw"] == pytest.approx(200 / 3)
    assert api.get(f"{SIGNS}/entries/{entry.pk}/files").getvalue() == result_file("12456").read()
    archive = ZipFile(io.BytesIO(api.post(f"{SIGNS}/entries/archive").getvalue()))
    assert archive.read(f"words/test/{entry.pk}/results.json") == result_file("12456").read()
    assert audit_actions(cast.competition) == ["Downloaded a submission", "Downloaded all submissions"]


def test_published_scores_are_imported_once_and_their_teams_are_not_listed(cast, api):
    def send(score):
        table = ContentFile(f"team,method,date,balanced_crw\nOld lab,CRNN,2019-03-20,{score}\n", name="old.csv")
        return api.post(f"{SIGNS}/entries/import", {"file": table, "phase": "words/test"})

    assert (send("high").status_code, "old.csv" in send("high").json()["detail"]) == (422, True)
    assert [[reply["reported"], reply["existing"]] for reply in (send(61.5).json(), send(61.5).json())] == [
        [1, 0],
        [0, 1],
    ]
    [entry] = api.get(f"{SIGNS}/entries").json()["items"]
    assert (entry["origin"], entry["team"], entry["metrics"]) == ("reported", "Old lab", {"balanced_crw": 61.5})
    assert api.get(f"{SIGNS}/entries/{entry['id']}/files").status_code == 404
    assert api.get(f"{SIGNS}/teams").json()["count"] == 2


@pytest.mark.parametrize("route", ["teams", "entries"])
def test_a_longer_list_takes_no_more_queries(cast, api, route, django_assert_num_queries):
    use_split_phase(cast)
    cast.submit()
    with CaptureQueriesContext(connection) as few:
        api.get(f"{SIGNS}/{route}")
    count = len(few)
    for number in range(3):
        member = User.objects.create(username=f"member{number}")
        make_team(cast.competition, f"Team {number}", member)
        cast.submit(by=member)
    with django_assert_num_queries(count):
        listed = api.get(f"{SIGNS}/{route}").json()["items"]
    assert route == "teams" or [entry["counts_as_final"] for entry in listed] == [True] * 4


def test_the_description_of_the_api_has_the_truth_form_and_the_token(db):
    paths = api_of(None).get("/api/v1/openapi.json").json()["paths"]
    operation = paths["/api/v1/competitions/{competition}/tasks/{task}/phases/{phase}/truth"]["post"]
    fields = operation["requestBody"]["content"]["multipart/form-data"]["schema"]["properties"]
    assert (fields["truth"]["items"]["format"], fields["split"]["enum"]) == ("binary", ["none", "share", "list"])
    assert (operation["security"], operation["tags"]) == ([{"OrganizerToken": []}], ["Organizing"])
    assert {parameter["name"] for parameter in operation["parameters"]} == {"competition", "task", "phase", "replace"}
