from datetime import UTC, datetime, timedelta

import pytest
from bs4 import BeautifulSoup
from django.utils import timezone
from icalendar import Calendar

from competitions.catalog.models import Announcement, Competition, Page, Phase
from competitions.catalog.time_zones import time_text
from competitions.organizing.admin.base import admin_url, list_url
from competitions.organizing.bundles.exporting import export_bundle
from competitions.organizing.bundles.importing import import_bundle
from competitions.submissions.models import Submission
from evaluation.findings import Refusal
from tests.competitions.cast import api_of, browser_of
from tests.competitions.organizing.admin.desk import text_of

DEADLINE = datetime(2099, 3, 2, 11, 59, tzinfo=UTC)
LAST_MINUTE = datetime(9999, 12, 31, 23, 59, tzinfo=UTC)


def set_zone(cast, name):
    cast.competition.time_zone = name
    cast.competition.save()


def closing(cast):
    return Phase.objects.get(pk=cast.phase.pk).closes_at


@pytest.mark.parametrize(
    ("zone", "typed", "shown"),
    [
        ("UTC", "2099-03-02T11:59", "2 Mar 2099, 11:59 UTC"),
        ("AoE", "2099-03-01T23:59", "1 Mar 2099, 23:59 AoE"),
        ("Asia/Kolkata", "2099-03-02T17:29", "2 Mar 2099, 17:29 UTC+5:30"),
        ("Australia/Brisbane", "2099-03-02T21:59", "2 Mar 2099, 21:59 UTC+10"),
        ("America/New_York", "2099-03-02T06:59", "2 Mar 2099, 06:59 UTC-5"),
    ],
)
def test_a_date_is_typed_and_read_in_the_competitions_zone(cast, desk, zone, typed, shown):
    set_zone(cast, zone)
    assert shown in text_of(desk.fill(cast.phase, closes_at=typed))
    assert closing(cast) == DEADLINE
    assert BeautifulSoup(desk.open(cast.phase).content, "lxml").select_one("[name=closes_at]")["value"] == typed
    for path in ("/", "/c/signs/", "/c/signs/words/", "/c/signs/words/submit/"):
        assert shown in text_of(browser_of(cast.participant).get(path)), path
    assert timezone.get_current_timezone_name() == "UTC"


@pytest.mark.parametrize("model", [Page, Announcement])
def test_a_release_time_is_typed_and_listed_in_the_zone(cast, desk, model):
    set_zone(cast, "AoE")
    form = desk.open(admin_url(model, "add", competition=cast.competition.pk))
    assert "Release at (AoE)" in text_of(form)
    desk.send(form, title="News", body="Text", release_at="2099-03-01T23:59")
    assert model.objects.get().release_at == DEADLINE
    assert "1 Mar 2099, 23:59 AoE" in text_of(desk.open(list_url(model, cast.competition)))


@pytest.mark.parametrize(
    ("zone", "typed", "message"),
    [
        ("Europe/Paris", "2030-03-31T02:30", "02:30 on 31 Mar 2030 does not exist in Europe/Paris: the clocks go forw"),
        ("Europe/Paris", "2030-10-27T02:30", "02:30 on 27 Oct 2030 comes twice in Europe/Paris: the clocks go back"),
        ("AoE", "9999-12-31T23:59", "This date is out of range."),
        ("AoE", "tomorrow", "Give a date and a time"),
    ],
)
def test_a_time_that_is_no_single_moment_is_refused(cast, desk, zone, typed, message):
    set_zone(cast, zone)
    assert message in text_of(desk.fill(cast.phase, closes_at=typed))
    assert closing(cast) is None


@pytest.mark.parametrize("stored", [datetime(2030, 10, 27, 1, 30, 59, tzinfo=UTC), LAST_MINUTE])
def test_an_untouched_time_stays_even_if_it_could_not_be_typed(cast, desk, stored):
    set_zone(cast, "Europe/Paris")
    cast.change_phase(closes_at=stored)
    assert "was saved" in text_of(desk.fill(cast.phase, title="Renamed"))
    assert closing(cast) == stored


@pytest.mark.parametrize("zone", ["UTC", "Asia/Tokyo", "AoE"])
def test_pages_show_a_deadline_in_the_year_9999(cast, desk, zone):
    set_zone(cast, zone)
    cast.change_phase(board="hidden", closes_at=LAST_MINUTE, reveal_at=LAST_MINUTE)
    cast.submit()
    public = ["/", "/c/signs/", "/c/signs/words/submit/", "/c/signs/words/leaderboard/", "/c/signs/dates.ics"]
    for path in [admin_url(cast.competition, "control"), admin_url(cast.phase, "close"), *public]:
        assert "31 Dec 9999" in (desk.client if "admin" in path else browser_of(cast.rival)).get(path).text, path


def test_changing_the_zone_moves_no_deadline_and_says_so(cast, desk):
    cast.change_phase(closes_at=DEADLINE)
    page = text_of(desk.fill(cast.competition, time_zone="AoE"))
    assert "no date has moved" in page
    assert "The next deadline now reads 1 Mar 2099, 23:59 AoE." in page
    assert closing(cast) == DEADLINE


def test_a_time_typed_before_the_zone_changed_is_not_read_in_the_new_one(cast, desk):
    cast.change_phase(closes_at=DEADLINE)
    edited, added = desk.open(cast.phase), desk.open(admin_url(Page, "add", competition=cast.competition.pk))
    set_zone(cast, "AoE")
    assert "was saved" in text_of(desk.send(edited, title="Renamed"))
    assert "The time zone became AoE" in text_of(desk.send(edited, closes_at="2099-04-01T23:59"))
    assert closing(cast) == DEADLINE
    refused = desk.send(added, title="Rules", body="Text", release_at="2099-03-01T23:59")
    assert "The time zone became AoE" in text_of(refused)
    desk.send(refused)
    assert Page.objects.get().release_at == DEADLINE


def test_a_new_competition_starts_in_the_chosen_zone(desk):
    desk.fill(Competition, "add", title="Maps", time_zone="Asia/Tokyo")
    assert Competition.objects.get(slug="maps").time_zone == "Asia/Tokyo"


def test_a_bundle_carries_the_zone_and_the_instants(cast, tmp_path):
    set_zone(cast, "AoE")
    cast.change_phase(closes_at=DEADLINE)
    with (tmp_path / "bundle.zip").open("wb") as target:
        export_bundle(cast.competition, target, with_truth=False, with_data=False)
    copy = import_bundle(tmp_path / "bundle.zip", organizer=None, slug="copy")
    assert (copy.time_zone, Phase.objects.get(task__competition=copy).closes_at) == ("AoE", DEADLINE)


def import_announcement(folder, zone_line, time):
    (folder / "competition.toml").write_text(
        f'format = 2\nslug = "maps"\ntitle = "Maps"\n{zone_line}\n'
        f'[[announcements]]\ntitle = "News"\nbody = "Text"\nrelease_at = {time}\n'
    )
    return import_bundle(folder, organizer=None).announcements.get().release_at


@pytest.mark.parametrize(
    ("zone_line", "time"),
    [
        ("", "2099-03-02T11:59:00"),
        ('time_zone = "AoE"', "2099-03-01T23:59:00"),
        ('time_zone = "AoE"', "2099-03-02T12:59:00+01:00"),
    ],
)
def test_a_bundles_time_without_an_offset_is_in_its_zone(db, tmp_path, zone_line, time):
    assert import_announcement(tmp_path, zone_line, time) == DEADLINE


@pytest.mark.parametrize(
    ("zone", "message"),
    [("CEST", 'There is no time zone "CEST"'), ("Europe/Paris", r"announcements\[0\].release_at.*does not exist")],
)
def test_a_bundle_with_an_unknown_zone_or_a_skipped_time_is_refused(db, tmp_path, zone, message):
    with pytest.raises(Refusal, match=message):
        import_announcement(tmp_path, f'time_zone = "{zone}"', "2030-03-31T02:30:00")


def events(user):
    calendar = Calendar.from_ical(browser_of(user).get("/c/signs/dates.ics").content)
    return {str(event["summary"]): (event.start, str(event["uid"])) for event in calendar.events}


def test_the_calendar_has_the_dates_that_pages_show(cast):
    set_zone(cast, "AoE")
    reveal = DEADLINE + timedelta(days=1)
    cast.change_phase(title="Test; a\nb", board="hidden", closes_at=DEADLINE, reveal_at=reveal)
    cast.competition.pages.create(title="Winners", slug="winners", release_at=reveal)
    cast.competition.announcements.create(title="Surprise", release_at=reveal)
    cast.competition.downloads.create(title="Images", path="/images.zip", release_at=DEADLINE)
    found = events(None)
    assert {title: start for title, (start, _) in found.items()} == {
        "Deadline: Words: Test; a\nb (Signs)": DEADLINE,
        "Results: Words: Test; a\nb (Signs)": reveal,
        "Release: Images (Signs)": DEADLINE,
    }
    cast.change_phase(title="Final", closes_at=reveal)
    assert {uid for _, uid in events(None).values()} == {uid for _, uid in found.values()}
    Competition.objects.update(published=False)
    assert browser_of(cast.participant).get("/c/signs/dates.ics").status_code == 404


def test_the_next_slot_has_one_time_on_its_page(cast):
    set_zone(cast, "AoE")
    cast.change_phase(daily_quota=1)
    sent_at = timezone.now().replace(second=20) - timedelta(hours=1)
    Submission.objects.filter(pk=cast.submit().pk).update(received_at=sent_at)
    slot = time_text(sent_at + timedelta(days=1, seconds=40), cast.competition)
    page = browser_of(cast.participant).get("/c/signs/words/submit/")
    assert text_of(page).count(f"slot opens at {slot}") == 2
    assert 'data-ended="It has opened.' in page.text
    assert slot in api_of(cast.participant).get("/api/v1/competitions/signs/tasks/words/quota").text


@pytest.mark.parametrize(("origin", "day"), [("uploaded", "1 Mar 2020"), ("imported", "2 Mar 2020")])
def test_an_uploads_day_is_the_zones_and_an_imported_day_stays(cast, origin, day):
    entry = cast.submit()
    Submission.objects.update(received_at=datetime(2020, 3, 2, tzinfo=UTC), origin=origin)
    set_zone(cast, "AoE")
    for path in ("/c/signs/words/leaderboard/", f"/submissions/{entry.pk}/"):
        assert day in text_of(browser_of(None).get(path)), path
