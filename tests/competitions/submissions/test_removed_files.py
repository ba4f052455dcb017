from datetime import timedelta

from competitions.catalog.time_zones import time_text
from competitions.workers.scheduler import run_housekeeping
from tests.competitions.cast import api_of, browser_of
from tests.competitions.catalog.stored import refused
from tests.competitions.catalog.test_retention import age


def seen(cast, entry):
    page = browser_of(cast.participant).get(entry.get_absolute_url()).content.decode()
    report = api_of(cast.participant).get(f"/api/v1/submissions/{entry.pk}").json()
    assert (report["files_note"] or "") in page
    return report["files_removed"], "Download files" in page, report["files_note"]


def test_the_page_and_the_api_say_how_long_files_are_kept_and_then_that_they_are_gone(cast):
    scored, rejected = cast.submit(), cast.submit(files=[refused()])
    until = time_text(rejected.received_at + timedelta(days=30))
    note = f"The files are kept until {until}, or until the team has 2,048 MB of newer rejected or cancelled uploads."
    assert seen(cast, rejected) == (False, True, note)
    age(31)
    run_housekeeping()
    assert seen(cast, rejected)[:2] == (True, False)
    assert seen(cast, rejected)[2].startswith("The files have been removed")
    assert seen(cast, scored) == (False, True, None)
