"""An organizer downloads the report, and then publishes it."""

from competitions.organizing.admin.base import admin_url
from tests.competitions.cast import browser_of
from tests.competitions.secrecy.calling import everything_in
from tests.competitions.secrecy.world import OWNER, STRANGER, make_world


def test_report_holds_no_secret_that_a_stranger_may_not_read(db):
    world = make_world()
    text = everything_in(browser_of(world.users[OWNER]).get(admin_url(world.rows["competition"], "report")))
    found = [secret for secret in world.secrets if secret.text in text.replace(r"\allowbreak{}", "")]

    assert {"live score", "public-split score"} <= {secret.meaning for secret in found}
    assert [secret.meaning for secret in found if STRANGER not in secret.readers] == []
