"""What a competition.yaml becomes. No solution is run here."""

import io
from datetime import UTC, datetime
from zipfile import ZipFile

import pytest
from bs4 import BeautifulSoup
from msgspec import UNSET

from competitions.catalog.formatting import markdown
from competitions.catalog.models import Competition, Phase
from competitions.organizing.bundles.codabench.schema import moment
from competitions.organizing.bundles.opening import open_any_bundle
from competitions.organizing.bundles.plan import planning
from evaluation.findings import Refusal
from tests.competitions.organizing.codabench.writing import files_of, imported, picture, task, version_2, written
from tests.evaluation.programs.building import zipped

pytestmark = pytest.mark.django_db
UNSOLVED = version_2(solutions=[])
VERSION_1 = """
title: !!python/unicode 2027
has_registration: yes
end_date:
enable_forum: true
html: {overview: pages/overview.html, data: pages/data.md, terms: pages/terms.md}
phases:
  2: &phase
    {phasenumber: 2, label: Test, start_date: 2020-05-01 12:00:00+00:00, scoring_program: scoring.zip,
     reference_data: final/ref, is_scoring_only: false, max_submissions: null, auto_migration: true}
  1:
    <<: *phase
    phasenumber: 1
    label: Practice
    start_date: 2020-01-01
    reference_data: dev/ref
    auto_migration: false
    max_submissions: 9
    datasets: {1: {name: Training, url: "https://example.org/train.zip"}}
leaderboard:
  leaderboards: {Results: &results {label: Results}, Speed: &speed {label: Speed}}
  columns:
    time: {leaderboard: *speed, rank: 1, selection_default: 1}
    rank: {leaderboard: *results, label: Rank, rank: 1, computed: {operation: Avg, fields: "second"}}
    second: {leaderboard: *results, label: End, rank: 3, numeric_format: 4}
    first half: {leaderboard: *results, rank: 2, sort: asc}
"""


def translated(folder, described=None, files=None):
    with open_any_bundle(written(folder, described, files)) as opened:
        return opened.bundle.manifest, "\n".join(opened.not_carried_over)


def test_a_bundle_of_version_2_arrives_with_its_settings(tmp_path):
    sheet = {"Uses GPU": {"type": "checkbox", "is_required": "true", "selection": [True, False]}}
    sheet["size"] = {"type": "select", "title": "Size", "selection": ["S", "", "L"], "is_on_leaderboard": "true"}

    competition = imported(tmp_path, UNSOLVED | {"fact_sheet": sheet}).competition

    assert (competition.slug, competition.summary, competition.registration) == (
        "capitals",
        "Write in capitals.",
        "open",
    )
    assert (competition.terms, competition.logo.name) == ("Be *fair*: $a_1$.\n", "logo.png")
    assert list(competition.pages.values_list("title", "body")) == [("Data", "Four words.\n")]
    assert competition.description.split() == ["##", "Welcome", "*you*", "all"]
    assert list(competition.downloads.values_list("title", "audience")) == [("Starting kit: Development", "registered")]
    assert list(competition.fact_fields.values_list("key", "kind", "choices", "required", "on_leaderboard")) == [
        ("uses-gpu", "yes_no", [], True, False),
        ("size", "choice", ["S", "L"], False, True),
    ]
    [only] = competition.tasks.all()
    assert (only.accepts, only.program_caps) == ("both", {"seconds": 600})
    assert list(only.phases.values_list("slug", "opens_at", "closes_at", "daily_quota", "total_quota")) == [
        ("development", datetime(2020, 1, 2, tzinfo=UTC), datetime(2090, 3, 4, 16, 30, tzinfo=UTC), 5, 7),
        ("final", datetime(2090, 4, 1, tzinfo=UTC), None, None, 100),
    ]
    columns = [(each.label, each.higher_is_better, each.decimals) for each in only.phases.first().setup.columns]
    assert columns == [("Mean", True, 2), ("Start two words", False, 1), ("End", True, 2), ("Duration", True, 2)]


def test_a_phase_of_version_1_ends_as_the_next_one_starts(tmp_path):
    described, notes = translated(tmp_path, VERSION_1)

    [only] = described.tasks
    may = datetime(2020, 5, 1, 12, tzinfo=UTC)
    assert [(each.title, each.opens_at, each.closes_at, each.total_quota) for each in only.phases] == [
        ("Practice", datetime(2020, 1, 1, tzinfo=UTC), may, 9),
        ("Test", may, UNSET, "unlimited"),
    ]
    assert (described.title, described.registration, only.options["own_commands"]) == ("2027", "approval", True)
    assert only.options["columns"] == ["first half:first half:lower:2", "second:End:higher:4", "time:time:higher:2"]
    assert [(page.title, page.audience) for page in described.pages] == [
        ("Data", "registered"),
        ("Data sets", "registered"),
    ]
    for said in ('"Rank" was an average of ranks', "counterpart here: enable_forum.", 'not moved on to "Test"'):
        assert said in notes


@pytest.mark.parametrize(
    "text",
    [
        "2027-06-03 12:00",
        "6/3/2027 12:00 UTC+2",
        "June 3, 2027 12 pm EST",
        "2027-06-03T12:00Z",
        "2027-06-03 14:00:00 +02",
    ],
)
def test_a_time_is_in_utc_unless_it_has_an_iso_offset(text):
    assert moment(text, "") == datetime(2027, 6, 3, 12, tzinfo=UTC)


def test_a_phase_of_version_1_does_not_end_at_an_earlier_start(tmp_path):
    described, _ = translated(tmp_path, VERSION_1.replace("2020-01-01", "2021-01-01"))

    assert [phase.closes_at for phase in described.tasks[0].phases] == [UNSET, UNSET]


def test_the_empty_values_of_a_dump_are_read(tmp_path):
    column = {"key": "a", "index": 0, "computation": "", "computation_indexes": [""], "precision": None}
    phase = {"name": "One", "tasks": [0], "max_submissions": "", "max_submissions_per_day": None, "end": None}

    described, _ = translated(tmp_path, version_2(leaderboards=[{"columns": [column]}], phases=[phase], queue=None))

    [only] = described.tasks
    assert (only.options["columns"], only.options["computed"]) == (["a:a:higher:2"], [])
    assert (only.phases[0].total_quota, only.phases[0].daily_quota) == ("unlimited", "unlimited")


def test_hidden_columns_are_left_out_even_if_ranked(tmp_path):
    first = {"columns": [{"index": 0, "key": "private", "hidden": True}, {"index": 1, "key": "public"}]}
    second = {"hidden": True, "columns": [{"key": "final"}]}

    described, notes = translated(tmp_path, version_2(leaderboards=[first, second]))

    assert described.tasks[0].options["columns"] == ["public:public:higher:2"]
    assert 'Hidden columns are left out ("private", "final")' in notes


def test_a_leaderboard_whose_every_column_is_hidden_is_hidden(tmp_path):
    described, _ = translated(tmp_path, version_2(leaderboards=[{"columns": [{"key": "private", "hidden": True}]}]))

    assert [phase.board for phase in described.tasks[0].phases] == ["hidden", "hidden"]


def test_an_update_drops_a_computation_that_the_bundle_no_longer_has(tmp_path):
    competition = imported(tmp_path, UNSOLVED).competition
    changed = written(tmp_path, UNSOLVED | {"leaderboards": [{"columns": [{"key": "mean"}]}]})

    with open_any_bundle(changed) as opened, planning(opened.bundle, competition, actor=None) as plan:
        plan.apply()

    assert [phase.setup.options["computed"] for phase in Phase.objects.all()] == [[], []]


def test_a_scorer_without_a_command_is_listed(tmp_path):
    result = imported(tmp_path, UNSOLVED, {"scoring/metadata.yaml": None})

    assert '"Final" has no scoring program with a metadata file' in "\n".join(result.not_carried_over)


def test_tasks_that_run_side_by_side_or_have_other_scorers_stay_apart(tmp_path):
    tasks = [task(0, "dev"), task(1, "final"), task(2, "dev"), task(3, "final", scoring_program="other")]
    phases = [{"name": "One", "tasks": [0, 1]}, {"name": "Two", "tasks": [2, 3]}]

    described, notes = translated(tmp_path, version_2(tasks=tasks, phases=phases), {"other/metadata": "command: x"})

    found = [(each.slug, [phase.slug for phase in each.phases]) for each in described.tasks]
    assert found == [("dev", ["one", "two"]), ("final", ["one"]), ("final-2", ["two"])]
    assert 'One upload went to all tasks of "One"' in notes


def test_a_folder_and_its_zip_give_the_same_files_every_time(tmp_path):
    for name, content in files_of(version_2()).items():
        (path := tmp_path / "folder" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())

    def contents(path):
        with open_any_bundle(path) as opened:
            [only] = opened.bundle.manifest.tasks
            names = [only.options["scorer"], *only.phases[0].truth, "competition.toml"]
            return [opened.bundle.file(name).read() for name in names]

    assert contents(tmp_path / "folder") == contents(written(tmp_path, files={"scoring/.DS_Store": "x"}))
    assert ZipFile(io.BytesIO(contents(tmp_path / "folder")[1])).namelist() == ["words/truth.txt"]


def test_what_is_missing_is_listed_and_the_rest_is_imported(tmp_path):
    tasks = [task(0, "dev", reference_data="../../etc"), task(1, "final", input_data="final/ref")]

    result = imported(tmp_path, UNSOLVED | {"tasks": tasks}, {"pages/overview.html": None, "logo.png": "<svg/>"})

    notes = "\n".join(result.not_carried_over)
    assert 'The reference data "../../etc" is not in the bundle.' in notes
    assert "The page pages/overview.html is not in the bundle." in notes
    assert "The logo is left out" in notes
    assert 'holds files of its reference data ("words/truth.txt")' in notes
    assert [bool(phase.setup) for phase in Phase.objects.all()] == [False, True]
    assert [check.has_passed for check in result.checks] == [False, False]


@pytest.mark.parametrize("name", ["pages/overview.html", "pages/overview.md"])
def test_a_page_keeps_its_structure_and_pictures_and_loses_its_scripts(tmp_path, name):
    html = (
        '<div><style>p {color: red}</style><script>alert(1)</script><p onclick="x()">2 * 3 * 4 &lt;b&gt;</p>'
        '<a href="javascript:alert(1)">Go</a><table><tr><td>Day</td></tr><tr><td>Monday</td></tr></table>'
        '<img src="a%20b.png" alt="Near"><img src="https://example.org/repo/pages/a%20b.png" alt="Mirrored">'
        '<img src="https://example.org/far.png" alt="Far"><a href="https://example.org/a b">B</a></div>'
    )
    described = UNSOLVED | {"pages": [{"title": "Rules", "file": name}]}

    result = imported(tmp_path, described, {name: html, "pages/a b.png": picture()})

    page = BeautifulSoup(markdown(result.competition.pages.get().body, "old"), "lxml")
    assert (page.p.text, page.th.text, page.td.text) == ("2 * 3 * 4 <b>", "Day", "Monday")
    address = f"/c/old/pages/figures/{result.competition.figures.get().slug}.webp"
    assert [(each["alt"], each["src"]) for each in page("img")] == [("Near", address), ("Mirrored", address)]
    assert [(each.text, each["href"]) for each in page("a")] == [
        ("Far", "https://example.org/far.png"),
        ("B", "https://example.org/a%20b"),
    ]
    assert not page("script") and "color" not in page.text
    assert f"{name}: 1 picture could not be taken" in "\n".join(result.not_carried_over)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("rules.html", r"<p>For $5 or $10, \( a_i &lt; b_i \) and <code>\(x\)</code></p>\[ \{x\}<br>* y * z \]"),
        ("rules.md", "For <span>$5</span> or $10, $a_i < b_i$ and `\\(x\\)`\n\n$$\n\\{x\\}\n* y * z\n$$"),
    ],
)
def test_a_page_keeps_its_formulas(tmp_path, name, text):
    result = imported(tmp_path, UNSOLVED | {"pages": [{"title": "Rules", "file": name}]}, {name: text})

    assert result.competition.pages.get().body == "For $5 or $10, $a_i < b_i$ and `\\(x\\)`\n\n$$\\{x\\} * y * z$$\n"


def test_only_a_picture_may_have_a_data_address():
    assert "data:" not in markdown("[link](data:image/png;base64,AAAA)")


@pytest.mark.parametrize(
    ("described", "files", "message"),
    [
        ("title: [", {}, "competition.yaml: is not valid YAML"),
        ("title: !!python/object/apply:os.getcwd []", {}, "competition.yaml: is not valid YAML"),
        ("title: !!bool maybe", {}, "is not valid YAML: found a value that is no bool"),
        (r'title: !!python/unicode "\ud800"', {}, "is not valid YAML: found half of a character"),
        ("Just words", {}, "expected `object`, got `str`"),
        (version_2(version=3), {}, 'version: is "3"; expected 1.5 or 2'),
        (version_2(phases=[{"tasks": [0]}]), {}, "phases[0]: object missing required field `name`"),
        (version_2(phases=[{"name": "One", "tasks": [5]}]), {}, "names the task 5"),
        (version_2(phases=[{"name": "One", "tasks": [0], "start": "soon"}]), {}, 'One: found "soon"; expected a date'),
        (version_2(leaderboards=[]), {}, "leaderboards: has no column"),
        (
            version_2(tasks=[task(0, "dev"), task(1, "final", input_data="x.zip")]),
            {"x.zip": "?"},
            "x.zip: is not a zip",
        ),
    ],
)
def test_a_faulty_bundle_is_refused_with_its_cause(tmp_path, described, files, message):
    with pytest.raises(Refusal) as refusal:
        imported(tmp_path, described, files)

    assert message in str(refusal.value)
    assert not Competition.objects.exists()


def test_the_runtime_must_be_one_of_the_site(tmp_path, monkeypatch):
    monkeypatch.setenv("RUBRIC_RUNTIMES", f"legacy={tmp_path}")

    with pytest.raises(Refusal, match='"old" is not one that this site offers: legacy'):
        imported(tmp_path, UNSOLVED, runtime="old")

    assert imported(tmp_path, UNSOLVED, runtime="legacy").competition.tasks.get().options["runtime"] == "legacy"


def test_a_solution_is_found_in_a_zipped_starting_kit(tmp_path):
    kit = zipped({"sample_code_submission/model.py": "", "README.md": ""})
    described = version_2(version=None, solutions=[], phases=[{"name": "One", "tasks": [0], "starting_kit": "kit.zip"}])

    with open_any_bundle(written(tmp_path, described, {"kit.zip": kit})) as opened:
        assert [ZipFile(path).namelist() for path in opened.solutions["main", "one"]] == [["model.py"]]


def test_a_zip_that_the_bundle_names_is_taken_as_it_is(tmp_path):
    reference = zipped({"top/truth.txt": "A"})
    described = version_2(tasks=[task(0, "dev", reference_data="ref.zip"), task(1, "final")])

    with open_any_bundle(written(tmp_path, described, {"ref.zip": reference})) as opened:
        [name] = opened.bundle.manifest.tasks[0].phases[0].truth
        assert opened.bundle.file(name).read() == reference
