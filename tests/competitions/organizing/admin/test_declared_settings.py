"""Optional options and limits of a protocol's own, wherever they are set or shown."""

from importlib.metadata import EntryPoint
from typing import Annotated, Literal

import pytest
from click.testing import CliRunner
from msgspec import Meta

from competitions.catalog.models import Task
from competitions.catalog.prepared import configured_protocol
from competitions.organizing.bundles.exporting import export_bundle
from competitions.organizing.bundles.importing import import_bundle
from evaluation import registry
from evaluation.findings import Refusal
from evaluation.limits import Limits, total
from evaluation.options import Options
from evaluation.protocols.icdar2015.protocol import Localization
from portal.cli import main
from tests.competitions.organizing.admin.desk import text_of


class PageOptions(Options, frozen=True):
    confidences: bool = False
    ignore: Annotated[int | None, Meta(title="Ignored value")] = None
    margin: Annotated[float, Meta(ge=0, title="Margin")] | None = 0.5
    side: Literal["left", "right"] | None = None
    deskew: bool | None = None


class PageLimits(Limits, frozen=True):
    page_lines: Annotated[int, Meta(ge=1, title="Lines a page")] = 500
    total_pages: Annotated[int, total("pages")] = 1_000


class Pages(Localization):
    options_type = PageOptions
    limits_type = PageLimits

    def read_submission(self, files, truth, findings):
        findings.add_to_total("total_pages", len(files))
        return super().read_submission(files, truth, findings)


@pytest.fixture(autouse=True)
def installed(monkeypatch):
    entry = EntryPoint("pages", f"{__name__}:Pages", "rubric.protocols")
    monkeypatch.setitem(registry._entry_points(), "pages", entry)


@pytest.fixture
def task(cast):
    return Task.objects.create(competition=cast.competition, slug="layout", title="Pages", protocol="pages")


def protocol_of(task):
    task.refresh_from_db()
    return configured_protocol(task.protocol, task.options, task.limits)


def test_an_untouched_form_stores_nothing(task, desk):
    desk.fill(task, title="Renamed")
    task.refresh_from_db()
    assert (task.title, task.options, task.limits) == ("Renamed", {}, {})


def test_settings_pass_from_the_form_to_the_task_page_and_through_a_bundle(task, desk, tmp_path):
    changes = {"option__ignore": 0, "option__margin": "", "option__side": "left", "option__deskew": "false"}
    desk.fill(task, limit__page_lines=7, **changes)
    desk.fill(task, title="Saved again")
    expected = (PageOptions(ignore=0, margin=None, side="left", deskew=False), PageLimits(page_lines=7))
    assert (protocol_of(task).options, protocol_of(task).limits) == expected

    page = text_of(desk.open(task.get_absolute_url()))
    assert "Ignored value 0 Margin Not set Side left Deskew No" in page
    assert "Lines a page 7 Pages an upload 1,000" in page and "Table cells" not in page

    with (bundle := tmp_path / "bundle.zip").open("wb") as stream:
        export_bundle(task.competition, stream, with_truth=False)
    copy = protocol_of(import_bundle(bundle, organizer=None, slug="copy").tasks.get(slug="layout"))
    assert (copy.options, copy.limits) == expected


def test_the_form_keeps_the_limits_of_a_former_protocol(task, desk):
    Task.objects.filter(pk=task.pk).update(limits={"mask_runs": 5, "page_lines": 7})
    desk.fill(task, limit__page_lines=500)
    assert Task.objects.get(pk=task.pk).limits == {"mask_runs": 5}


def test_the_command_line_sets_them(tmp_path):
    for name in ("res_img_1.txt", "res_img_2.txt"):
        (tmp_path / name).write_text("0,0,9,0,9,9,0,9")
    check = ["check", "pages", str(tmp_path), "--option=margin=", "--option=ignore=255"]
    assert CliRunner().invoke(main, check).exit_code == 0
    assert "found over 1 pages in the upload" in CliRunner().invoke(main, [*check, "--limit=total_pages=1"]).output
    assert "ignore=INT  (default: none)" in CliRunner().invoke(main, ["protocols"]).output


def test_limits_of_another_protocol_are_ignored_and_misspelt_ones_refused():
    assert registry.load_protocol("cvsi", limits={"page_lines": 7, "mask_runs": 5}).limits.upload_megabytes == 512
    with pytest.raises(Refusal, match="page_line: is unknown"):
        registry.load_protocol("pages", limits={"page_line": 7})


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("rankings = 3", r"tasks\[0\].rankings: found 3; Expected `array`"),
        ("limit = 3", r'tasks\[0\]: has the unknown key "limit"; expected one of: slug'),
        ("[[tasks.phases]]\nslug = 'a'", r'tasks\[0\].phases\[0\]: has no "title"'),
        ("phases = [{slug = 'a', title = 'A', final_count = '2'}]", r"Expected `int`.*phases\[0\].final_count"),
    ],
)
def test_a_bad_value_in_a_bundle_is_located(db, tmp_path, line, message):
    start = 'format = 2\nslug = "a"\ntitle = "A"\n[[tasks]]\nslug = "a"\ntitle = "A"\nprotocol = "pages"\n'
    (tmp_path / "competition.toml").write_text(start + line)
    with pytest.raises(Refusal, match=message):
        import_bundle(tmp_path, organizer=None)
