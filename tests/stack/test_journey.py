"""The guides for participants and organizers, followed by clicks on gunicorn, Postgres, Redis and Celery."""

import csv
import io
import json
import tomllib
from zipfile import ZipFile

import pytest
from django.core.files.base import ContentFile
from playwright.sync_api import expect

from tests.competitions.cast import WORDS, result_file, truth_file
from tests.stack.browser import sign_in, strict_page
from tests.stack.person import Person

pytestmark = [pytest.mark.stack, pytest.mark.timeout(900)]

OPEN_OOV = """
from django.core.files.base import ContentFile
from competitions.catalog.setups import create_setup
from competitions.organizing.bundles.importing import create_from_template
from competitions.organizing.rescoring import adopt
from tests.competitions.cast import make_user
oov = create_from_template("oov", slug="oov", title="Unseen words", organizer=make_user("chair", is_staff=True))
oov.published, oov.registration = True, "open"
oov.save()
phase = Phase.objects.get(task__competition=oov, task__slug="end-to-end", slug="validation")
adopt(phase, create_setup(phase, truth_files=[ContentFile({truth!r}, name="truth.json")]))
"""


def picture(words, **keys_by_word):
    """One image, with each word on a line of its own."""
    outlines = [[[0, top], [90, top], [90, top + 20], [0, top + 20]] for top in range(0, 30 * len(words), 30)]
    text = [
        {"transcription": word, "vertices": outline, **keys_by_word.get(word, {})}
        for word, outline in zip(words, outlines, strict=True)
    ]
    return json.dumps([{"image_id": "17", "text": text}]).encode()


def test_a_newcomer_signs_up_uploads_and_sees_their_row(site, page):
    flags = {"TARONGA": {"oov": True}, "ZOO": {"oov": False}, "PARK": {"oov": False}}
    site.python(OPEN_OOV.format(truth=picture(list(flags), **flags)))
    newcomer = Person(page)
    newcomer.sign_up_and_join(site.url, "newcomer", "Unseen words")
    newcomer.submit("End-to-end", "Spotter", ContentFile(picture(["TARONGA", "ZOO", "Park"]), name="results.json"))
    newcomer.follow("See the leaderboard")

    row = page.get_by_role("row").filter(has_text="Spotter")
    expect(row).to_contain_text("Team newcomer")
    # One false positive. OOV has precision 1/2 and recall 1, and IV 1/2 for both: H-means of 2/3 and 1/2.
    expect(row.locator(".ranked")).to_contain_text(f"{7 / 12:.4f}")


def test_a_competition_is_played_through_with_two_teams(site, page, browser):
    site.python("from tests.competitions.cast import make_user; make_user('organizer', is_staff=True)")
    sign_in(page, site.url, "organizer")
    with strict_page(browser) as second_page, strict_page(browser) as third_page:
        organizer, participant, rival = map(Person, (page, second_page, third_page))
        create(organizer)
        register(site.url, organizer, participant=participant, rival=rival)
        submit_up_to_the_quota(participant, rival)
        close(organizer, rival)
        correct_the_truth(organizer)
        reveal(organizer, participant)
        export(organizer)


def create(organizer):
    organizer.follow("Organize", "New competition")
    organizer.fill("Title", "Street signs")
    organizer.press("Create")
    organizer.follow("Out-of-Vocabulary: cropped word recognition")
    organizer.fill("Title", "Words")
    organizer.press("Save, and add a phase")
    organizer.fill("Closes at", "2099-01-01T12:00")
    organizer.fill("Daily quota", "2")
    organizer.page.get_by_label("Hidden until the reveal").check()
    organizer.press("Save, and upload truth")
    organizer.attach("Truth files", truth_file())
    organizer.press("Check and save")
    organizer.follow("Go on to the overview")
    organizer.sees("Nothing is missing")
    organizer.check_page()
    organizer.press("Publish")


def register(url, organizer, **people):
    for username, person in people.items():
        person.sign_up_and_join(url, username, "Street signs")
        person.sees("Waiting for approval")
        organizer.follow("Overview")
        organizer.press("Approve")


def submit_up_to_the_quota(participant, rival):
    rival.submit("Words", "Guesser", result_file("3456"))
    participant.submit("Words", "Reader", result_file("4"))
    participant.submit("Words", "Reader", result_file("123456"))
    participant.sees("The leaderboard is hidden")
    participant.follow("Submit another")
    participant.sees("Your team has used its daily quota")
    expect(participant.page.get_by_role("button", name="Submit")).to_have_count(0)
    participant.check_page()


def close(organizer, rival):
    organizer.follow("Close now")
    organizer.press("Close now")
    rival.follow("Submit another")
    rival.sees('The phase "Test" closed at')
    expect(rival.page.get_by_role("button", name="Submit")).to_have_count(0)


def correct_the_truth(organizer):
    """The rival's two wrong readings turn out to be the right ones."""
    organizer.follow("Truth")
    organizer.attach("Truth files", truth_file(WORDS | {"1": "x", "2": "x"}))
    organizer.press("Check and save")
    organizer.sees("2 of 2 ranks would change")
    organizer.check_page()
    organizer.press("Switch")


def reveal(organizer, participant):
    participant.follow("Leaderboard")
    participant.sees("This leaderboard is hidden")
    organizer.follow("Reveal now")
    organizer.press("Reveal now")
    participant.follow("Leaderboard")
    expect(participant.page.locator("tbody th > a")).to_have_text(["Guesser", "Reader"])
    # The participant now has one of three OOV words and all IV words.
    expect(participant.page.locator("td.ranked")).to_contain_text(["100.00", "66.67"])


def export(organizer):
    organizer.follow("Export")
    bundle = ZipFile(io.BytesIO(organizer.download("button", "Download")))
    assert tomllib.loads(bundle.read("competition.toml").decode())["title"] == "Street signs"

    organizer.follow("Submissions")
    archive = ZipFile(io.BytesIO(organizer.download("button", "Download all")))
    uploads = sorted(archive.read(name) for name in archive.namelist() if name.endswith(".json"))
    assert uploads == sorted(result_file(right).read() for right in ("3456", "4", "123456"))

    organizer.follow("Overview", "Leaderboard")
    table = csv.DictReader(io.StringIO(organizer.download("link", "CSV").decode("utf-8-sig")))
    assert [(row["rank"], row["team"]) for row in table] == [("1", "Team rival"), ("2", "Team participant")]
