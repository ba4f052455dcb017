"""A participant's main pages in Firefox."""

import pytest

from tests.competitions.cast import result_file
from tests.stack.browser import PHONE
from tests.stack.firefox import firefox
from tests.stack.site import Site

pytestmark = pytest.mark.stack
ENTER = "\ue007"


def test_participant_signs_in_uploads_and_reads_the_results_on_a_phone(tmp_path):
    (tmp_path / "results.json").write_bytes(result_file().read())
    with Site(tmp_path / "site") as site, firefox(tmp_path / "profile") as tab:
        site.python("from tests.competitions.cast import make_cast; make_cast().change_phase(details='everyone')")
        site.start("web", "worker", options=["--processes=1"])
        tab.resize(PHONE)
        tab.goto(f"{site.url}/accounts/login/?next=/c/signs/words/submit/")
        tab.type("[name=login]", "participant")
        tab.type("[name=password]", f"participant-password{ENTER}")
        tab.choose_file("#id_files", tmp_path / "results.json")
        assert "results.json" in tab.text(".chosen")
        tab.type("#id_method", f"Fox reader{ENTER}")
        tab.find("table.scores")
        assert tab.text(".tiles dd") == "100.00"

        entry = tab.evaluate("location.pathname")
        for path, expected in {
            "/": "Signs",
            "/c/signs/": "Signs",
            "/c/signs/words/leaderboard/": "Fox reader",
            "/c/signs/words/leaderboard/embed/": "Fox reader",
            entry: "100.00",
            f"{entry}result/": "100.00",
            f"{entry}result/samples/0/": "Fox reader",
            "/accounts/tokens/": "API tokens",
        }.items():
            tab.goto(site.url + path)
            assert expected in tab.text("body"), path
            assert tab.evaluate("document.documentElement.scrollWidth") <= PHONE, path
