"""One competition, by clicks, from its call for entries to its paper."""

import io

import pytest
from django.core.files.base import ContentFile
from PIL import Image
from playwright.sync_api import expect

from tests.stack.browser import sign_in, strict_page
from tests.stack.latex import compile_report
from tests.stack.person import Person

pytestmark = [pytest.mark.stack, pytest.mark.timeout(900)]

TITLE = "Letters & forms"
LABELS = {f"page-{number}": ("letter", "form", "memo")[number % 3] for number in range(40)}
# The organizers have mislabelled page-0, which is a letter.
TRUTH = LABELS | {"page-0": "form"}
# Each team's method, the pages that it gets wrong, and its division.
ENTRIES = {
    "first": ("Layout α", [], "Extra data"),
    "second": ("Text only", [1, 2], "Provided data"),
    "third": ("Nearest page", [4, 5, 7, 8], "Provided data"),
}


def table(labels):
    rows = "".join(f"{page},{label}\n" for page, label in labels.items())
    return ContentFile(f"id,label\n{rows}".encode(), name="labels.csv")


def test_a_competition_goes_from_its_call_to_its_report(site, page, browser, tmp_path):
    site.python("from tests.competitions.cast import make_user; make_user('organizer', is_staff=True)")
    sign_in(page, site.url, "organizer")
    organizer = Person(page)
    create(organizer)
    present(organizer)
    with strict_page(browser, timezone_id="Asia/Tokyo") as other_page:
        visitor = Person(other_page)
        read_the_call(site.url, visitor)
        for username in ENTRIES:
            other_page.context.clear_cookies()
            enter(site.url, organizer, visitor, username)
        discuss(organizer, visitor)
        audit(organizer)
        rank_a_division(visitor)
        certify(organizer, visitor)

    organizer.follow("Overview")
    text = compile_report(io.BytesIO(organizer.download("link", "Download the report")), tmp_path)
    for words in [TITLE, "Example University", "Layout α", "Team second", "Provided data", "100.00", "95.00", "90.00"]:
        assert words in text


def create(organizer):
    organizer.follow("Organize", "New competition")
    organizer.fill("Title", TITLE)
    organizer.page.get_by_label("Time zone").select_option("AoE")
    organizer.press("Create")
    organizer.follow("Classification")
    organizer.fill("Title", "Kinds")
    organizer.press("Save, and add a phase")
    organizer.fill("Closes at", "2099-01-01T23:59")
    organizer.press("Save, and upload truth")
    organizer.attach("Truth files", table(TRUTH))
    organizer.press("Check and save")

    organizer.follow("Fact sheet", "Add fact sheet field")
    organizer.fill("Label", "Training")
    organizer.fill("Key", "training")
    organizer.page.get_by_label("Kind").select_option("choice")
    organizer.page.get_by_role("textbox", name="Choices").fill("Provided data\nExtra data")
    organizer.page.get_by_label("Each answer is a division").check()
    organizer.press("Save")


def present(organizer):
    picture = io.BytesIO()
    Image.new("RGB", (300, 100), "teal").save(picture, "PNG")
    organizer.follow("Figures", "Add figure")
    organizer.attach("Picture", ContentFile(picture.getvalue(), name="kinds.png"))
    organizer.fill("Title", "Kinds")
    organizer.press("Save")

    organizer.follow("Settings")
    organizer.fill("Description", "Accuracy is $c / n$.\n\n![The three kinds](figures/kinds)")
    organizer.page.get_by_role("button", name="Preview").first.click()
    expect(organizer.page.locator("math")).to_be_visible()
    organizer.fill("Event", "Example Conference 2099")
    organizer.fill("Organized by", "Demo Organizer, Example University")
    organizer.press("Save")
    organizer.follow("Overview")
    organizer.press("Publish")


def read_the_call(url, visitor):
    visitor.page.goto(url)
    visitor.follow("Example Conference 2099", TITLE)
    expect(visitor.page.locator("math")).to_be_visible()
    expect(visitor.page.get_by_role("img", name="The three kinds")).to_have_js_property("naturalWidth", 300)
    # Tokyo is 21 hours ahead of Anywhere on Earth.
    visitor.sees("1 Jan 2099, 23:59 AoE (2 Jan 2099, 20:59")
    assert r"Letters \& forms" in visitor.page.get_by_label("BibTeX").input_value()
    assert b"20990102T115900Z" in visitor.page.request.get(f"{visitor.page.url}dates.ics").body()
    visitor.check_page()


def enter(url, organizer, person, username):
    method, wrong, division = ENTRIES[username]
    person.sign_up_and_join(url, username, TITLE)
    organizer.follow("Overview")
    organizer.press("Approve")
    answers = LABELS | {f"page-{number}": "letter" for number in wrong}
    person.submit("Kinds", method, table(answers), {"Training": division})


def discuss(organizer, asker):
    asker.follow("Questions", "Ask a question")
    asker.fill("Title", "Is page-0 a form?")
    asker.page.get_by_label("Text", exact=True).fill("It looks like a letter.")
    asker.press("Post question")
    organizer.page.goto(asker.page.url)
    organizer.fill("Your reply", "We will audit the truth.")
    organizer.press("Post reply")
    asker.page.reload()
    expect(asker.page.locator(".answer")).to_contain_text("We will audit the truth.")


def audit(organizer):
    organizer.follow("Organize", TITLE, "Close now")
    organizer.press("Close now")
    organizer.follow("Audit")
    organizer.press("Audit the truth")
    expect(organizer.page.locator(".suspects > li h3")).to_contain_text(["page-0"])
    organizer.check_page()
    organizer.page.get_by_label("Accept the answer").check()
    organizer.press("Apply, and preview the scores")
    organizer.press("Switch")


def rank_a_division(visitor):
    visitor.follow("Kinds", "Leaderboard")
    expect(visitor.page.locator("td.ranked")).to_contain_text(["100.00", "95.00", "90.00"])
    visitor.follow("Training: Provided data")
    expect(visitor.page.locator("tbody th > a")).to_have_text(["Text only", "Nearest page"])
    visitor.check_page()


def certify(organizer, holder):
    organizer.follow("Overview", "Certificates")
    organizer.press("Issue all")
    holder.follow("Overview", "Members and invitations", "Third place")
    holder.page.context.clear_cookies()
    holder.page.reload()
    holder.sees("This certificate is valid")
    holder.sees("Team third")
    holder.check_page()
