"""Figures, credits and events, as an organizer sets them and as readers get them."""

import base64
import io

import pytest
from bs4 import BeautifulSoup
from django.core.files.base import ContentFile
from django.utils import timezone
from PIL import Image

from competitions.catalog.citations import bibtex
from competitions.catalog.formatting import markdown
from competitions.catalog.markdown_pictures import figure_markdown
from competitions.catalog.models import Competition, Event, Figure, StoredFile
from competitions.catalog.storage import store
from competitions.organizing import deleting
from competitions.organizing.admin.base import admin_url
from competitions.organizing.bundles.exporting import export_bundle
from competitions.organizing.bundles.importing import import_bundle
from tests.competitions.cast import api_of, browser_of, drain, make_user
from tests.competitions.organizing.admin.desk import Desk, text_of
from tests.competitions.organizing.test_logo import SVG, picture_file
from tests.competitions.organizing.test_updating import Checkout
from tests.competitions.secrecy.test_closed_images import closed_phase, picture

PLOT = "/c/signs/pages/figures/plot.webp"


def add_figure(cast, upload, **fields):
    desk = Desk(cast.organizer)
    page = desk.open(admin_url(Figure, "add", competition=cast.competition.pk))
    return desk.send(page, upload=upload, **{"title": "Plot"} | fields)


def parsed(path, user=None):
    return BeautifulSoup(browser_of(user).get(path).text, "lxml")


def test_a_figure_is_as_public_as_the_pages_that_show_it(cast):
    def readers():
        users = {"stranger": None, "participant": cast.participant, "organizer": cast.organizer}
        return [role for role, user in users.items() if browser_of(user).get(PLOT).status_code == 200]

    assert "![Plot](figures/plot)" in text_of(add_figure(cast, picture_file()))
    pages = cast.competition.pages
    pages.create(slug="other", title="Other", body="![](figures/plot-2) <https://example.org/figures/plot>")
    assert readers() == ["organizer"]
    pages.create(slug="data", title="Data", body="![A plot](figures/plot.png)", audience="registered")
    assert readers() == ["participant", "organizer"]
    assert parsed("/c/signs/pages/data/", cast.participant).select_one(".prose img")["src"] == PLOT
    pages.update(audience="public")
    assert readers() == ["stranger", "participant", "organizer"]
    Competition.objects.update(published=False)
    assert readers() == ["organizer"]


def test_a_figure_is_sent_upright_without_metadata_and_anew_once_replaced(cast):
    exif, browser, files_before = Image.Exif(), browser_of(cast.organizer), StoredFile.objects.count()
    exif.update({0x0112: 6, 0x013B: "The photographer"})
    add_figure(cast, picture_file(size=(2400, 600), kind="JPEG", exif=exif))
    first = browser.get(PLOT)
    content = first.getvalue()
    assert (Image.open(io.BytesIO(content)).size, b"photographer" in content) == ((500, 2000), False)
    unchanged = {"If-None-Match": first["ETag"]}
    assert browser.get(PLOT, headers=unchanged).status_code == 304
    Desk(cast.organizer).fill(Figure.objects.get(), upload=picture_file((0, 0, 0, 0), mode="RGBA"))
    assert Image.open(io.BytesIO(browser.get(PLOT, headers=unchanged).getvalue())).getpixel((0, 0)) == (255, 255, 255)
    Desk(cast.organizer).post(Figure.objects.get(), "delete")
    assert StoredFile.objects.count() == files_before


def test_what_is_no_picture_is_refused(cast):
    assert "save the figure as PNG or JPEG" in text_of(add_figure(cast, ContentFile(SVG, name="plot.svg")))
    assert not Figure.objects.exists()


@pytest.mark.parametrize("role", ["page", "banner", "sponsor"])
def test_a_closed_sets_picture_is_no_figure_whichever_came_first(cast, role):
    def is_shown():
        return browser_of(None).get(PLOT).status_code == 200

    Competition.objects.update(description="![](figures/plot)")
    add_figure(cast, ContentFile(picture(1, "BMP", "RGB"), name="copy.bmp"), role=role)
    assert is_shown()
    closed_phase(cast.competition)
    assert not is_shown()
    drain()
    assert browser_of(None).get(PLOT).url == "/static/withheld.svg"
    files_before, desk = StoredFile.objects.count(), Desk(cast.organizer)
    refused = desk.fill(Figure.objects.get(), upload=ContentFile(picture(2), name="b.png"))
    assert ("is in a closed test set" in text_of(refused), StoredFile.objects.count()) == (True, files_before)
    desk.fill(Figure.objects.get(), upload=ContentFile(picture(3), name="c.png"))
    assert is_shown()


def test_a_closed_sets_picture_is_no_logo_whichever_came_first(cast):
    desk, logo = Desk(cast.organizer), "/c/signs/logo.png"
    desk.fill(cast.competition, new_logo=ContentFile(picture(1), name="a.png"))
    assert browser_of(None).get(logo).status_code == 200
    closed_phase(cast.competition)
    assert browser_of(None).get(logo).status_code == 302
    drain()
    withheld, files_before = browser_of(None).get(logo), StoredFile.objects.count()
    assert (withheld.url, "max-age" in withheld.get("Cache-Control", "")) == ("/static/withheld.svg", False)
    refused = desk.fill(cast.competition, new_logo=ContentFile(picture(2), name="b.png"))
    assert ("is in a closed test set" in text_of(refused), StoredFile.objects.count()) == (True, files_before)


def test_a_closed_sets_picture_is_withheld_from_a_data_address(cast):
    closed, other = (base64.b64encode(picture(seed, "PNG", "RGB")).decode().rstrip("=") for seed in (1, 3))
    text = f"![](data:image/png;base64,{closed}) ![](data:image/png;base64,{other})"
    Competition.objects.update(description=text, terms=text)
    cast.competition.tasks.update(description=text)
    cast.competition.pages.create(slug="data", title="Data", body=text)
    cast.competition.announcements.create(title="News", body=text)
    browser, api = browser_of(cast.outsider), api_of(None)

    def shown():
        replies = [browser.get(f"/c/signs/{path}") for path in ("", "terms/", "join/", "words/", "pages/data/")]
        replies += [api.get("/api/v1/competitions"), api.get("/api/v1/competitions/signs")]
        return {(closed in reply.text, other in reply.text, "withheld" in reply.text) for reply in replies}

    assert shown() == {(True, True, False)}
    closed_phase(cast.competition)
    assert shown() == {(False, False, True)}
    drain()
    assert shown() == {(False, True, True)}


def test_only_an_organizers_text_reaches_figures_and_none_loads_from_another_site(cast):
    text = figure_markdown("plot", "F[1] *and* $x$")
    assert markdown(text, "signs") == f'<p><img src="{PLOT}" alt="F[1] *and* $x$"></p>\n'
    assert PLOT not in markdown(text)
    assert PLOT in browser_of(cast.organizer).post("/preview/", {"text": text, "competition": "signs"}).text
    far = markdown("![Far](https://example.org/a.png) [![Badge](//example.org/b.png)](https://example.org/c)")
    links = [(link.text, link["href"]) for link in BeautifulSoup(far, "lxml")("a")]
    assert (links, "<img" in far) == ([("Far", "https://example.org/a.png"), ("Badge", "https://example.org/c")], False)


def test_the_overview_credits_its_organizers_and_sponsors(cast, settings):
    people = "Démo Organizer, Example University, Lyon\n\nLibrary and Archive (R&D)\n"
    fields = {"organized_by": people, "contact": "team@example.org", "event_title": "Example 2027"}
    Desk(cast.organizer).fill(cast.competition, title="Signs & 100% Text", **fields)
    add_figure(cast, picture_file(), title="Example Fund", role="sponsor", link="example.org/fund")
    add_figure(cast, picture_file(), title="Street", role="banner")
    page = parsed("/c/signs/")
    named = [part.text for part in page.select(".people bdi")]
    assert named == ["Démo Organizer", "Example University, Lyon", "Library and Archive", "R&D"]
    assert page.select_one(".credits p a")["href"] == "mailto:team@example.org"
    assert page.select_one(".sponsors a[href='https://example.org/fund'] img")["alt"] == "Example Fund"
    assert page.select_one(".banner")["src"] == "/c/signs/pages/figures/street.webp"
    assert page.select_one("#bibtex").text.splitlines() == [
        "@misc{signs,",
        r"  title = {{Signs \& 100\% Text}},",
        r"  author = {D{\'e}mo Organizer and {Library and Archive}},",
        f"  year = {{{timezone.now().year}}},",
        rf"  howpublished = {{\url{{{settings.SITE_URL}/c/signs/}}}},",
        "  note = {Example 2027},",
        "}",
    ]


def test_the_organizers_own_citation_replaces_the_websites(cast):
    own = "@inproceedings{signs:2027,\n  title = {Signs}\n}"
    Desk(cast.organizer).fill(cast.competition, citation=own.replace("\n", "\r\n"))
    competition = Competition.objects.get()
    assert bibtex(competition) == own


@pytest.mark.parametrize(
    ("field", "typed", "message"),
    [
        ("contact", "javascript:alert(1)", "Give a mail address"),
        ("citation", "Signs. In: Proceedings, 2027", "Found no BibTeX entry"),
        ("citation", "@misc{a, title = {Signs}", "2 opening and 1 closing"),
    ],
)
def test_faulty_credits_are_refused_with_their_cause(cast, field, typed, message):
    assert message in text_of(Desk(cast.organizer).fill(cast.competition, **{field: typed}))


def test_competitions_are_grouped_by_event_and_past_ones_are_set_apart(cast):
    def sections(path):
        return {each.h2.text: [title.text for title in each("h3")] for each in parsed(path).select(".listing")}

    desk = Desk(cast.organizer)
    other, alone = (Competition.objects.create(title=name, slug=name.lower()) for name in ("Other", "Alone"))
    other.organizers.add(cast.organizer)
    desk.fill(other, event_title="Example 2027")
    assert browser_of(None).get("/events/example-2027/").status_code == 404
    desk.fill(cast.competition, event_title=" example  2027")
    assert sections("/events/example-2027/") == {"Current competitions": ["Signs"]}
    Competition.objects.update(published=True)
    assert sections("/") == {"Example 2027": ["Signs", "Other"], "Other competitions": [alone.title]}
    cast.change_phase(closes_at=timezone.now())
    assert sections("/events/example-2027/") == {"Current competitions": ["Other"], "Past competitions": ["Signs"]}


def test_only_a_superuser_edits_an_event(cast):
    Desk(cast.organizer).fill(cast.competition, event_title="文書解析")
    event = Event.objects.get(slug="event")
    assert Desk(cast.organizer).open(event).status_code == 403
    desk = Desk(make_user("operator", is_staff=True, is_superuser=True))
    desk.fill(event, description="In **Kyoto**.")
    assert parsed("/events/event/").select_one(".prose strong").text == "Kyoto"
    desk.post(event, "delete", post="yes")
    assert Competition.objects.get().event is None


def test_a_bundle_carries_it_all_and_deleting_the_competition_frees_its_figures(cast, tmp_path):
    def exported(competition):
        export_bundle(competition, content := io.BytesIO(), with_truth=False)
        return content.getvalue()

    credits = {"organized_by": "Demo Organizer, Example", "contact": "https://example.org", "citation": "@misc{a,}"}
    Desk(cast.organizer).fill(cast.competition, event_title="Example 2027", **credits)
    cast.competition.figures.create(
        slug="fund", title="Fund", file=store(picture_file()), role="sponsor", link="https://example.org"
    )
    cast.change_phase(example_sample="2")
    (tmp_path / "signs.zip").write_bytes(original := exported(Competition.objects.get()))
    Competition.objects.update(slug="former")
    Event.objects.all().delete()
    files_before = StoredFile.objects.count()
    copy = Competition.objects.get(pk=import_bundle(tmp_path / "signs.zip", organizer=cast.organizer).pk)
    assert (exported(copy), copy.event.title, copy.figures.get().role) == (original, "Example 2027", "sponsor")
    assert (copy.contact, copy.tasks.get().phases.get().example_sample) == ("https://example.org", "2")
    deleting.delete(copy, competition_id=copy.pk)
    assert StoredFile.objects.count() == files_before


def test_an_update_adds_a_figure_and_an_event_and_a_dry_run_neither(cast, tmp_path):
    checkout = Checkout(tmp_path, with_truth=True)
    checkout.write("plot.png", picture(1))
    checkout.manifest |= {"event": "Example 2027", "figures": [{"slug": "plot", "title": "Plot", "file": "plot.png"}]}
    assert "event: none → Example 2027" in checkout.update("--dry-run").output
    assert not (Event.objects.exists() or Figure.objects.exists())
    checkout.apply()
    assert (Competition.objects.get().event.title, Figure.objects.get().file.name) == ("Example 2027", "plot.png")
