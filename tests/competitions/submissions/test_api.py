from tests.competitions.cast import api_of, drain, result_file

SUBMISSIONS = "/api/v1/competitions/signs/tasks/words/submissions"


def upload(user, *, query="", **fields):
    return api_of(user).post(SUBMISSIONS + query, {"method": "Reader", "files": result_file(), **fields})


def test_upload_is_queued_and_then_scored(cast):
    reply = upload(cast.participant, files=result_file("1456"))
    assert (reply.status_code, reply.json()["status"], reply.json()["place_in_queue"]) == (201, "queued", 1)
    drain()
    report = api_of(cast.participant).get(f"/api/v1/submissions/{reply.json()['id']}").json()
    assert (report["status"], report["warnings"], report["errors"]) == ("scored", [], [])
