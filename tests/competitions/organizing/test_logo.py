import io

import pytest
from django.core.files.base import ContentFile
from PIL import Image

from competitions.catalog.models import Competition, StoredFile
from tests.competitions.cast import browser_of
from tests.competitions.organizing.admin.desk import Desk, audit_actions, text_of

SVG = b'<svg xmlns="http://www.w3.org/2000/svg"><circle r="4"/></svg>'


def picture_file(color="navy", *, size=(40, 20), mode="RGB", kind="PNG", **options):
    content = io.BytesIO()
    Image.new(mode, size, color).save(content, kind, **options)
    return ContentFile(content.getvalue(), name=f"logo.{kind.lower()}")


def shown_logo(cast, file):
    Desk(cast.organizer).fill(cast.competition, new_logo=file)
    response = browser_of(None).get(Competition.objects.get().logo_url)
    assert response["Content-Type"] == "image/png"
    return Image.open(io.BytesIO(response.getvalue()))


def test_a_logo_shows_on_the_home_page_and_the_overview_until_it_is_removed(cast):
    desk, files_before = Desk(cast.organizer), StoredFile.objects.count()
    desk.fill(cast.competition, new_logo=picture_file("red"))
    first = Competition.objects.get().logo_url
    assert shown_logo(cast, picture_file("blue")).getpixel((0, 0)) == (0, 0, 255)
    second = Competition.objects.get().logo_url
    assert first != second
    assert all(second in browser_of(None).get(page).text for page in ("/", "/c/signs/"))
    desk.fill(cast.competition, remove_logo="on")
    assert "logo.png" not in browser_of(None).get("/").text
    assert browser_of(None).get(second).status_code == 404
    assert StoredFile.objects.count() == files_before
    assert audit_actions(cast.competition) == ["Changed competition"] * 3


def test_a_photo_is_sent_small_upright_and_without_its_metadata(cast):
    exif = Image.Exif()
    exif.update({0x0112: 6, 0x013B: "The photographer"})
    shown = shown_logo(cast, picture_file(size=(1600, 800), kind="JPEG", exif=exif))
    assert (shown.size, shown.info) == ((80, 160), {})


@pytest.mark.parametrize(("ink", "plate"), [((0, 0, 0, 200), (255, 255, 255)), ((255, 255, 255, 200), (41, 39, 37))])
def test_a_transparent_logo_gets_a_plate_that_it_shows_on(cast, ink, plate):
    assert shown_logo(cast, picture_file(ink, mode="RGBA")).getpixel((0, 0)) == plate


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: ContentFile(SVG, name="logo.svg"), "save the logo as PNG"),
        (lambda: ContentFile(picture_file(size=(400, 400)).read()[:200], name="cut.png"), "cannot be read"),
        (lambda: picture_file(0, size=(6000, 5000), mode="1"), "25 million pixels"),
        (lambda: ContentFile(bytes(11 * 2**20), name="large.png"), "10 MB"),
    ],
)
def test_a_file_that_is_no_usable_logo_is_refused_with_the_cause(cast, make, words):
    files_before = StoredFile.objects.count()
    assert words in text_of(Desk(cast.organizer).fill(cast.competition, new_logo=make()))
    assert (Competition.objects.get().logo, StoredFile.objects.count()) == (None, files_before)
