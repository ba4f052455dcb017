import pytest
from django.core.files.base import ContentFile

from competitions.catalog.serving import attachment
from competitions.catalog.storage import store


@pytest.fixture
def digits(db):
    return store(ContentFile(b"0123456789", name="digits.txt"))


@pytest.mark.parametrize(
    ("name", "header"),
    [
        ("page.html", 'attachment; filename="page.html"'),
        ('../..\\a"b\r\nSet-Cookie: c.svg', 'attachment; filename="a\\"bSet-Cookie: c.svg"'),
        ("é\u202e.txt", "attachment; filename*=utf-8''%C3%A9.txt"),
        ("\n", 'attachment; filename="file"'),
    ],
)
def test_file_is_never_rendered_and_its_name_stays_text(digits, name, header):
    digits.name = name
    response = attachment(digits)
    assert (response["Content-Disposition"], response["Content-Type"]) == (header, "application/octet-stream")
    assert response.getvalue() == b"0123456789"


def test_interrupted_download_resumes(digits, rf):
    request = rf.get("/", headers={"Range": "bytes=7-", "If-Range": attachment(digits)["ETag"]})
    response = attachment(digits, request)
    assert (response.status_code, response.getvalue()) == (206, b"789")
    assert (response["Content-Range"], response["Content-Length"]) == ("bytes 7-9/10", "3")


@pytest.mark.parametrize("headers", [{"Range": "bytes=7-", "If-Range": '"older"'}, {"Range": "bytes=1-2,5-6"}])
def test_changed_file_or_other_range_gets_the_whole_file(digits, rf, headers):
    response = attachment(digits, rf.get("/", headers=headers))
    assert (response.status_code, response.getvalue()) == (200, b"0123456789")


def test_resuming_a_complete_download_says_so(digits, rf):
    response = attachment(digits, rf.get("/", headers={"Range": "bytes=10-"}))
    assert (response.status_code, response["Content-Range"]) == (416, "bytes */10")
