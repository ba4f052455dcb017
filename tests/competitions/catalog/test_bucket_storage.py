import socket

from competitions.submissions.models import Submission
from tests.competitions.cast import api_of, result_file


def test_upload_is_refused_clearly_while_the_bucket_does_not_answer(cast, settings, monkeypatch):
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        endpoint = f"http://127.0.0.1:{not_listening.getsockname()[1]}"
        options = {"bucket_name": "rubric", "endpoint_url": endpoint, "access_key": "key", "secret_key": "secret"}
        bucket = {"BACKEND": "competitions.catalog.bucket_storage.BucketStorage", "OPTIONS": options}
        settings.STORAGES = settings.STORAGES | {"default": bucket}
        upload = {"method": "Reader", "files": result_file()}
        reply = api_of(cast.participant).post("/api/v1/competitions/signs/tasks/words/submissions", upload)
    assert reply.status_code == 503
    assert "cannot reach its file storage" in reply.json()["detail"]
    assert not Submission.objects.exists()
