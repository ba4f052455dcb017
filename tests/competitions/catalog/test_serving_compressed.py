"""Through gunicorn: Django's test client never hands a file over to the server."""

from tests.competitions.catalog.stored import padded
from tests.stack.faults.stage import TASK
from tests.stack.site import Site


def test_a_compressed_upload_is_downloaded_as_it_came(tmp_path):
    with Site(tmp_path) as site:
        site.make_cast()
        site.start("web")
        api = site.api("participant")
        entry = api.post(f"{TASK}/submissions", data={"method": "Padded"}, files={"files": padded()}).json()
        assert api.get(f"/submissions/{entry['id']}/files").content == padded().read()
    assert list(tmp_path.glob("data/files/*/*.zst"))
