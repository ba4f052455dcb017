import io
import json
import tomllib
from datetime import UTC, datetime
from zipfile import ZipFile

import pytest
from django.core.files.base import ContentFile

from competitions.catalog.models import Competition, Download, ImageSet, Page, Phase, StoredFile, Task
from competitions.catalog.prepared import prepare
from competitions.catalog.setups import Split
from competitions.catalog.storage import store
from competitions.organizing.bundles.exporting import export_bundle
from competitions.organizing.bundles.importing import create_from_template, import_bundle, templates
from competitions.organizing.rescoring import switch
from competitions.organizing.truth import change_scoring, change_truth
from evaluation.findings import Refusal
from tests.competitions.cast import WORDS, drain, make_phase, truth_file
from tests.competitions.organizing.test_logo import picture_file

MINIMAL = 'format = 2\nslug = "new"\ntitle = "New"\n'
ONE_TASK = MINIMAL + '[[tasks]]\nslug = "words"\ntitle = "Words"\nprotocol = "oov-cropped-words"\n'


@pytest.fixture
def competition(cast):
    """It uses every part of a bundle."""
    competition = cast.competition
    competition.description = 'Two lines,\r\nwith """quotes""" and ₹.'
    competition.logo = store(picture_file())
    competition.save()
    Page.objects.create(competition=competition, slug="rules", title="Rules", body="# Rules\r\n", audience="registered")
    for title in ("First", "Second"):
        competition.announcements.create(title=title, body="News")
    Download.objects.create(competition=competition, title="Data", file=store(ContentFile(b"data", name="data.bin")))
    competition.fact_fields.create(key="data", label="Extra data", kind="choice", choices=["none", "public"])
    vocabulary = store(ContentFile(b"park\ngate\n", name="words.txt"))
    task = Task.objects.create(
        competition=competition,
        slug="split",
        title="Split",
        protocol="oov-cropped-words",
        position=1,
        options={"vocabulary": vocabulary.key, "alphabet": ""},
        limits={"upload_megabytes": 5},
    )
    pictures = io.BytesIO()
    with ZipFile(pictures, "w") as archive:
        archive.writestr("1.png", b"picture")
    archive = store(ContentFile(pictures.getvalue(), name="images.zip"))
    images = ImageSet.objects.create(competition=competition, title="Crops", archive=archive)
    final = make_phase(
        task,
        truth=[truth_file({key: f"secret{text}" for key, text in WORDS.items()})],
        split=Split(share=0.5, seed="secret-seed"),
        board="hidden",
        closes_at=datetime(2030, 1, 2, 3, 4, 5, tzinfo=UTC),
        images=images,
    )
    make_phase(task, "after", continues=final, position=1)
    return competition


def exported(competition, **flags):
    buffer = io.BytesIO()
    export_bundle(competition, buffer, **flags)
    return buffer.getvalue()


def members(bundle):
    with ZipFile(io.BytesIO(bundle)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def zipped(folder, files):
    with ZipFile(folder / "bundle.zip", "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return folder / "bundle.zip"


@pytest.mark.parametrize("everything", [False, True])
def test_export_import_export_gives_the_same_bytes(competition, tmp_path, everything):
    first = exported(competition, with_truth=everything, with_data=everything)
    (tmp_path / "bundle.zip").write_bytes(first)
    Competition.objects.update(slug="earlier")
    copy = import_bundle(tmp_path / "bundle.zip", organizer=None)
    assert exported(copy, with_truth=everything, with_data=everything) == first
    assert not copy.published


def test_a_plain_bundle_holds_settings_and_pages_and_no_secret(competition):
    files = members(exported(competition, with_truth=False))
    assert sorted(files) == ["competition.toml", "logo/logo.png", "options/split/words.txt", "pages/rules.md"]
    for secret in (b"secret", b"Taronga", b"private_share", competition.invitation_code.encode()):
        assert secret not in b"".join(files.values())
    phase = tomllib.loads(files["competition.toml"].decode())["tasks"][0]["phases"][0]
    assert (phase["slug"], phase["daily_quota"]) == ("test", "unlimited")


def test_a_bundle_with_truth_keeps_the_same_private_samples(competition, tmp_path):
    (tmp_path / "bundle.zip").write_bytes(exported(competition, with_truth=True))
    copy = import_bundle(tmp_path / "bundle.zip", organizer=None, slug="copy")
    before, after = (
        prepare(each.tasks.get(slug="split").phases.get(slug="test").setup) for each in (competition, copy)
    )
    assert after.subsets["private"].tolist() == before.subsets["private"].tolist()


def test_a_bundle_edited_on_windows_and_zipped_in_its_folder_imports(db, tmp_path):
    text = MINIMAL + '[[pages]]\nslug = "rules"\ntitle = "Règles"\nrelease_at = 2030-01-02T03:04:05\n'
    files = {"new/competition.toml": text.replace("\n", "\r\n").encode("utf-8-sig"), "new/pages/rules.md": "Text"}
    page = import_bundle(zipped(tmp_path, files), organizer=None).pages.get()
    assert (page.title, page.body, page.release_at) == ("Règles", "Text", datetime(2030, 1, 2, 3, 4, 5, tzinfo=UTC))


@pytest.mark.parametrize(
    ("manifest", "words"),
    [
        (MINIMAL.replace("= 2", "= 3"), ["format", "is 3"]),
        (MINIMAL + "title = ", ["competition.toml"]),
        pytest.param(MINIMAL + "pages = " + "[" * 2_000, ["competition.toml", "nested too deeply"], id="deep"),
        pytest.param(MINIMAL + "pages = " + "9" * 5_000, ["competition.toml", "digits"], id="long number"),
        pytest.param(MINIMAL + "a . 'b'." * 30 + "c = 1", ["competition.toml", "over 50 parts"], id="long key"),
        (MINIMAL + 'registraton = "open"', ["registraton"]),
        (MINIMAL + 'registration = "everyone"', ["registration", "everyone"]),
        (MINIMAL.replace('"new"', '"signs"'), ["signs", "another short name"]),
        (MINIMAL + '[[pages]]\nslug = "gone"\ntitle = "Gone"', ["pages/gone.md", "not in the bundle"]),
        (MINIMAL + '[[downloads]]\ntitle = "Data"\npath = "/"', ["downloads[0]"]),
        (MINIMAL + 'logo = "bad.json"', ["bad.json", "PNG"]),
        (ONE_TASK.replace("oov-cropped-words", "bleu"), ["tasks[0]", "bleu", "evaltex"]),
        (ONE_TASK + 'options = { vocabulary = "../outside.txt" }', ["outside.txt", "not in the bundle"]),
        (ONE_TASK + 'options = { vocabulary = "bad.json", colour = 1 }', ["tasks[0]", "colour"]),
        (ONE_TASK + '[[tasks.phases]]\nslug = "a"\ntitle = "A"\nboard = "frozen"', ["phases[0]", "time"]),
        (ONE_TASK + '[[tasks.phases]]\nslug = "a"\ntitle = "A"\ncontinues = "a"', ["phases[0]", "continue"]),
        (ONE_TASK + '[[tasks.phases]]\nslug = "a"\ntitle = "A"\ntruth = ["bad.json"]', ["bad.json", "transcription"]),
    ],
)
def test_a_faulty_bundle_is_refused_with_the_place_and_leaves_nothing(cast, tmp_path, manifest, words):
    (tmp_path / "outside.txt").write_text("word")
    bundle = zipped(tmp_path, {"competition.toml": manifest, "bad.json": json.dumps([{"text_id": "1"}])})
    files_before = StoredFile.objects.count()
    with pytest.raises(Refusal) as refusal:
        import_bundle(bundle, organizer=None)
    assert StoredFile.objects.count() == files_before
    assert [word for word in words if word not in str(refusal.value)] == []
    assert list(Competition.objects.all()) == [cast.competition]


def test_a_file_that_is_no_zip_is_refused(db, tmp_path):
    (tmp_path / "bundle.zip").write_text(MINIMAL)
    with pytest.raises(Refusal, match="is not a zip"):
        import_bundle(tmp_path / "bundle.zip", organizer=None)


def test_templates_set_tasks_and_phases_with_protective_defaults(cast):
    made = {key: create_from_template(key, slug=key, title=key, organizer=cast.organizer) for key in templates()}
    assert [made[key].tasks.count() for key in ("oov", "clamm", "cvsi", "evaltex", "blank")] == [2, 2, 6, 2, 0]
    phases = made["oov"].tasks.get(slug="end-to-end").phases.values_list("slug", "daily_quota", "total_quota")
    assert list(phases) == [("validation", 3, 20), ("test", 3, 20)]
    assert (made["oov"].registration, made["oov"].organizers.get()) == ("approval", cast.organizer)


def russian_bundle(manifest):
    truth = json.dumps([{"text_id": "1", "transcription": "Привет", "oov": True}], ensure_ascii=False)
    phase = '[[tasks.phases]]\nslug = "test"\ntitle = "Test"\ntruth = ["truth.json"]\n'
    task = 'options = { alphabet = "" }\n'
    return {"competition.toml": ONE_TASK + task + phase + manifest, "truth.json": truth.encode("cp1251")}


def true_words(competition):
    setup = competition.tasks.get().phases.get().setup
    return prepare(setup).protocol.labels(prepare(setup).truth)


def test_a_stated_encoding_travels_with_the_truth(db, tmp_path):
    files = russian_bundle('[encodings]\n"truth.json" = "cp1251"\n')
    first = import_bundle(zipped(tmp_path, files), organizer=None)
    second = import_bundle(zipped(tmp_path, members(exported(first, with_truth=True))), organizer=None, slug="copy")
    assert true_words(first) == true_words(second) == ["Привет"]


@pytest.mark.parametrize(
    ("files", "words"),
    [
        (russian_bundle(""), "truth.json, line 1.*UTF-8"),
        (russian_bundle('[encodings]\n"truth.json" = "rot13"\n'), "encodings.*not a text encoding"),
        ({"competition.toml": MINIMAL.replace("New", "Règles").encode("cp1252")}, "competition.toml, line 3.*UTF-8"),
    ],
)
def test_no_encoding_in_a_bundle_is_guessed(db, tmp_path, files, words):
    with pytest.raises(Refusal, match=words):
        import_bundle(zipped(tmp_path, files), organizer=None)


def test_format_1_is_in_windows_1252_where_it_is_not_in_utf_8(db, tmp_path):
    manifest = MINIMAL.replace("= 2", "= 1").replace("New", "Règles").encode("cp1252")
    assert import_bundle(zipped(tmp_path, {"competition.toml": manifest}), organizer=None).title == "Règles"


def test_an_export_during_an_undecided_rescoring_holds_the_truth_and_options_in_use(cast):
    cast.submit()
    before = exported(cast.competition, with_truth=True)
    cast.task.options = {"alphabet": ""}
    change_scoring(cast.task, actor=cast.organizer, save=cast.task.save)
    corrected = truth_file(WORDS | {"1": "Unapproved"})
    change_truth(Phase.objects.get(), actor=cast.organizer, files=[corrected])
    assert exported(cast.competition, with_truth=True) == before
    drain()
    switch(cast.phase)
    after = members(exported(cast.competition, with_truth=True))
    assert b"Unapproved" in after["truth/words/test/truth.json"]
    assert tomllib.loads(after["competition.toml"].decode())["tasks"][0]["options"] == {"alphabet": ""}


@pytest.mark.parametrize(
    ("version", "options"), [(1, {"keep_archives": True, "keep_folders": False, "errors_at": ""}), (2, {})]
)
def test_an_outside_scorer_in_format_1_still_gets_archives_unopened(db, tmp_path, version, options):
    manifest = ONE_TASK.replace("= 2", f"= {version}").replace("oov-cropped-words", "codabench-program")
    imported = import_bundle(zipped(tmp_path, {"competition.toml": manifest}), organizer=None)
    assert imported.tasks.get().options == options


def test_bundle_keeps_questions_turned_off(cast, tmp_path):
    cast.competition.allow_questions = False
    (tmp_path / "bundle.zip").write_bytes(exported(cast.competition, with_truth=False))
    assert not import_bundle(tmp_path / "bundle.zip", organizer=None, slug="copy").allow_questions
