"""A competition is exported to a folder, the folder is edited, and `rubric import --update` applies it."""

import io
import tomllib
from datetime import UTC, datetime
from zipfile import ZipFile

import pytest
import tomli_w
from click.testing import CliRunner
from django.conf import settings
from django.core.files.base import ContentFile

from competitions.catalog.models import Competition, Phase, StoredFile, Task
from competitions.catalog.releasing import delete_released
from competitions.catalog.setups import Split
from competitions.catalog.storage import open_stored, store
from competitions.organizing import rescoring, schedule
from competitions.organizing.bundles.manifest import open_bundle
from competitions.organizing.bundles.opening import import_any_bundle, open_any_bundle
from competitions.organizing.bundles.plan import planning
from competitions.organizing.truth import change_truth
from competitions.submissions.models import Submission
from evaluation.findings import Refusal
from portal.cli.bundles import import_bundle
from tests.competitions.cast import SEED, WORDS, drain, make_phase, truth_file
from tests.competitions.organizing.codabench.writing import imported, version_2, written
from tests.competitions.organizing.test_bundles import competition, exported, members  # noqa: F401 (a fixture)

PAST, FUTURE = datetime(2020, 1, 1, tzinfo=UTC), datetime(2099, 1, 1, tzinfo=UTC)
TRUTH = "truth/words/test/truth.json"


class Checkout:
    def __init__(self, folder, **flags):
        self.folder = folder
        ZipFile(io.BytesIO(exported(Competition.objects.get(), **flags))).extractall(folder)
        self.manifest = tomllib.loads((folder / "competition.toml").read_text())
        self.task = self.manifest["tasks"][0]
        self.phase = self.task["phases"][0]

    def write(self, name, content):
        (self.folder / name).write_bytes(content)

    def update(self, *flags, **options):
        self.write("competition.toml", tomli_w.dumps(self.manifest).encode())
        arguments = [str(self.folder), "--update", *flags]
        return CliRunner().invoke(import_bundle, arguments, catch_exceptions=False, **options)

    def apply(self):
        """A second run must find nothing left to do."""
        result = self.update("--yes")
        assert result.exit_code == 0, result.output
        assert "Nothing to change" in self.update().output
        return result.output


@pytest.fixture
def checkout(cast, tmp_path, monkeypatch):
    # Django has started, and its database is migrated.
    monkeypatch.setattr("portal.cli.bundles.open_site", lambda: None)
    return lambda with_truth=True: Checkout(tmp_path, with_truth=with_truth, with_data=with_truth)


def everything():
    # The site does this at the commit, which a test never reaches.
    delete_released()
    files = sorted(path for path in settings.MEDIA_ROOT.rglob("*") if path.is_file())
    stored = Competition.objects.get()
    rows = StoredFile.objects.count(), stored.audit_entries.count(), list(Phase.objects.values())
    return exported(stored, with_truth=True, with_data=True), rows, files


def test_an_unchanged_bundle_shows_no_differences(competition, checkout):  # noqa: F811
    before = everything()
    assert checkout().update().output == "Nothing to change in signs.\n"
    assert everything() == before


def test_what_the_bundle_does_not_hold_is_listed_and_stays(competition, cast, checkout):  # noqa: F811
    cast.submit()
    files, before = checkout(with_truth=False), everything()
    del files.manifest["pages"], files.manifest["logo"], files.manifest["tasks"][0]
    split = files.manifest["tasks"][0]
    del split["options"]["vocabulary"], split["phases"][0]["board"]
    assert files.update().output.splitlines()[1:-1] == [
        '  competition "Signs": logo',
        '  page "Rules"',
        '  download "Data"',
        '  input set "Crops"',
        '  task "Words"',
        '  phase "Split: Test": board',
        '  task "Split": options.vocabulary',
        '  phase "Split: Test": truth, split',
    ]
    files.manifest["summary"] = "New"
    files.apply()
    Competition.objects.update(summary="")
    assert everything()[0] == before[0]


def test_settings_texts_and_files_are_shown_asked_about_and_applied(competition, checkout):  # noqa: F811
    files, before = checkout(), everything()
    files.phase["daily_quota"] = 5
    files.manifest["announcements"].append({"title": "Third", "body": "More"})
    files.manifest["tasks"].reverse()
    files.write("pages/rules.md", b"# Rules\nBe fair.\n")
    files.write("downloads/data.bin", b"more data")
    refused = files.update(input="n\n")
    for words in ("daily_quota: none → 5", 'Add announcement "Third"', "+Be fair.", "file: data.bin (SHA-256 3a6eb079"):
        assert words in refused.output
    assert (refused.exit_code, everything()) == (1, before)
    assert files.update("--organizer", "organizer", input="y\n").exit_code == 0
    assert Phase.objects.get(task__slug="words").daily_quota == 5
    assert list(Task.objects.values_list("slug", flat=True)) == ["split", "words"]
    assert open_stored(competition.downloads.get().file).read() == b"more data"
    assert StoredFile.objects.count() == before[1][0]
    entry = competition.audit_entries.get()
    assert (entry.actor.username, "daily_quota: none → 5" in entry.detail) == ("organizer", True)


@pytest.mark.parametrize("changed", ["truth", "options", "split"])
def test_a_change_of_scoring_starts_a_rescoring_and_switches_nothing(cast, checkout, changed):
    entry, files = cast.submit(), checkout()
    if changed == "truth":
        files.write(TRUTH, truth_file(WORDS | {"1": "x"}).read())
    elif changed == "options":
        files.task["options"], files.task["phases"] = {"alphabet": ""}, []
    else:
        files.phase["split"] = {"private_share": 0.5}
    assert "until you switch" in files.apply()
    drain()
    phase = Phase.objects.get()
    assert (phase.setup, entry.evaluations.get(setup=phase.next_setup).status) == (cast.phase.setup, "scored")
    rescoring.switch(phase)
    assert "Nothing to change" in files.update().output


def test_an_option_that_spells_out_its_default_is_no_change(cast, checkout):
    files = checkout()
    files.task["options"] = {"vocabulary": ""}
    assert "Nothing to change" in files.update().output


def test_a_rescoring_from_the_admin_outlasts_an_update_of_other_things(cast, checkout):
    cast.submit()
    files = checkout()
    change_truth(cast.phase, actor=cast.organizer, files=[truth_file(WORDS | {"1": "x"})])
    files.phase["title"] = "Final"
    assert "its undecided rescoring" in files.apply()
    assert Phase.objects.get().next_setup.truth.number == 2


def test_a_share_that_a_correction_made_a_list_is_not_drawn_again(cast, checkout):
    change_truth(cast.phase, actor=cast.organizer, split=Split(share=0.5, seed=SEED))
    files = checkout()
    change_truth(cast.phase, actor=cast.organizer, split=Split(store(ContentFile(b"1\n", name="private-samples.txt"))))
    assert "Nothing to change" in files.update().output


def with_new_task(files, **phase):
    files.write("other.json", truth_file({"7": "a", "8": "b"}).read())
    files.write("words.txt", b"a\n")
    phases = [
        {"slug": "after", "title": "After", "continues": "test"},
        {"slug": "test", "title": "Test", "truth": ["other.json"], "board": "hidden"} | phase,
    ]
    task = {"slug": "new", "title": "New", "protocol": "oov-cropped-words", "options": {"vocabulary": "words.txt"}}
    files.manifest["tasks"].append(task | {"phases": phases})
    files.manifest["title"] = "Retitled"


def test_a_dry_run_keeps_nothing_of_a_new_task_that_then_applies(cast, checkout):
    files, before = checkout(), everything()
    with_new_task(files)
    assert "pass every check" in files.update("--dry-run").output
    assert everything() == before
    files.apply()
    assert Phase.objects.get(slug="after").active_setup.sample_count == 2


@pytest.mark.parametrize("flag", ["--yes", "--dry-run"])
@pytest.mark.parametrize(
    ("new_phase", "old_phase", "words"),
    [
        ({"truth": [TRUTH]}, {}, "same truth"),
        ({"truth": ["words.txt"]}, {}, "words.txt"),
        ({}, {"is_trial": True}, "phases[0].is_trial: The phase has submissions"),
        ({}, {"opens_at": datetime(2100, 1, 1, tzinfo=UTC)}, "must close after it opens"),
    ],
)
def test_what_the_admin_refuses_leaves_nothing_behind(cast, checkout, flag, new_phase, old_phase, words):
    cast.change_phase(closes_at=FUTURE)
    cast.queue()
    files, before = checkout(), everything()
    with_new_task(files, **new_phase)
    files.phase |= old_phase
    result = files.update(flag)
    assert (result.exit_code, words in result.output) == (1, True), result.output
    assert everything() == before


def test_one_of_two_phases_with_the_same_truth_cannot_show_more_alone(cast, checkout):
    files = checkout()
    files.phase["board"] = "hidden"
    with_new_task(files, truth=[TRUTH])
    files.apply()
    files.phase["reveal_at"] = FUTURE
    assert "same truth" in files.update("--yes").output
    files.manifest["tasks"][1]["phases"][1]["reveal_at"] = FUTURE
    files.apply()


@pytest.mark.parametrize(
    ("act", "edit", "words"),
    [
        (lambda cast: schedule.reveal_now([cast.phase], actor=cast.organizer), {}, "has been revealed"),
        (lambda cast: schedule.close_now(cast.phase, actor=cast.organizer), {}, "only the admin reopens"),
        (lambda cast: None, {"board": "live"}, "show its scores at once"),
        (lambda cast: None, {"closes_at": PAST, "reveal_at": PAST}, "show its scores at once"),
    ],
)
def test_an_update_neither_reopens_nor_reveals(cast, checkout, act, edit, words):
    cast.change_phase(board="hidden", closes_at=FUTURE, reveal_at=FUTURE)
    cast.queue()
    files = checkout()
    act(cast)
    before = Phase.objects.values(*schedule.SCHEDULE_FIELDS).get()
    files.phase |= edit | {"title": "Final"}
    assert words in files.apply()
    assert Phase.objects.values(*schedule.SCHEDULE_FIELDS).get(title="Final") == before


def test_a_phase_and_the_one_that_continues_it_move_together(cast, checkout):
    cast.change_phase(closes_at=FUTURE)
    make_phase(cast.task, "after", continues=cast.phase, opens_at=FUTURE, position=1)
    files, sooner = checkout(), datetime(2098, 1, 1, tzinfo=UTC)
    files.phase["closes_at"] = files.task["phases"][1]["opens_at"] = sooner
    files.apply()
    assert Phase.objects.get(slug="after").opens_at == sooner
    files.phase["closes_at"] = FUTURE
    assert "cannot open before" in files.update("--yes").output


def test_the_kind_of_a_fact_is_settled_once_it_is_answered(competition, cast, checkout):  # noqa: F811
    Submission.objects.filter(pk=cast.queue().pk).update(facts={"data": "none"})
    files = checkout()
    files.manifest["facts"][0] |= {"kind": "text", "choices": []}
    assert "facts[0].kind: Entries have answered it" in files.update("--yes").output


def test_a_codabench_bundle_updates_its_competition(checkout, tmp_path):
    def update(described=None, files=None):
        arguments = [str(written(tmp_path, described or version_2(solutions=[]), files)), "--update", "--yes"]
        return CliRunner().invoke(import_bundle, arguments, catch_exceptions=False).output

    capitals = imported(tmp_path, version_2(solutions=[])).competition
    assert "Nothing to change" in update()
    assert "+Be kind." in update(files={"pages/terms.md": "Be kind.", "final/ref/words/truth.txt": "A B C D"})
    phases = Phase.objects.filter(task__competition=capitals)
    assert dict(phases.values_list("slug", "setup__truth__number")) == {"development": 1, "final": 2}


@pytest.mark.stack
def test_an_example_travels_only_with_the_truth_and_outlasts_a_bundle_without_one(db, tmp_path):
    capitals = imported(tmp_path).competition
    assert not [name for name in members(exported(capitals, with_truth=False)) if name.startswith("examples/")]
    with open_any_bundle(written(tmp_path)) as opened, planning(opened.bundle, capitals, actor=None) as plan:
        assert (plan.differences(), plan.left_alone[-1].endswith(": example")) == ([], True)
    whole = exported(capitals, with_truth=True, with_data=True)
    (tmp_path / "whole.zip").write_bytes(whole)
    Competition.objects.update(slug="earlier")
    copy = import_any_bundle(tmp_path / "whole.zip", organizer=None).competition
    assert not Phase.objects.filter(task__competition=copy, setup__example=None).exists()
    assert exported(copy, with_truth=True, with_data=True) == whole


def test_a_freeze_goes_with_its_mode(cast, checkout):
    cast.change_phase(board="frozen", freeze_at=FUTURE)
    files = checkout()
    files.phase["board"] = "hidden"
    del files.phase["freeze_at"]
    files.apply()
    assert Phase.objects.values_list("board", "freeze_at").get() == ("hidden", None)


def test_a_change_in_the_admin_while_the_question_is_open_stops_the_update(cast, checkout):
    files = checkout()
    files.phase["daily_quota"] = 5
    files.update("--dry-run")
    with open_bundle(files.folder) as bundle, planning(bundle, Competition.objects.get(), actor=None) as plan:
        cast.change_phase(daily_quota=9)
        with pytest.raises(Refusal, match="changed meanwhile"):
            plan.apply()
    assert Phase.objects.get().daily_quota == 9


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--slug", "other"], "no competition 'other'"),
        (["--organizer", "rival"], "rival"),
        (["--publish"], "--publish"),
    ],
)
def test_a_wrong_command_line_is_refused(cast, checkout, flags, words):
    type(cast.rival).objects.update(is_staff=True)
    result = checkout().update(*flags)
    assert (result.exit_code > 0, words in result.output) == (True, True)
