"""Image sets, and the terms on which a task runs programs."""

import pytest
from django.core.files.base import ContentFile

from competitions.catalog.models import ImageSet, StoredFile, Task
from competitions.organizing.bundles.importing import import_bundle
from evaluation.findings import Refusal
from tests.competitions.cast import drain
from tests.competitions.organizing.admin.desk import text_of
from tests.evaluation.programs.building import zipped

MANIFEST = 'format = 1\nslug = "moved"\ntitle = "Moved"\n[[tasks]]\nslug = "a"\ntitle = "A"\nprotocol = "cvsi"\n'


def add_images(cast, desk, **fields):
    form = desk.open("/admin/catalog/imageset/add/", competition=cast.competition.pk)
    return desk.send(form, title="Test images", phases=[cast.phase.pk], **fields)


def zip_of(*names):
    return ContentFile(zipped(dict.fromkeys(names, "")), name="images.zip")


def test_report_and_checklist_say_which_samples_lack_an_image(cast, desk):
    Task.objects.update(accepts="both")
    page = add_images(cast, desk, upload=zip_of("1.png", "2.png", "3.png", "4.png", "5.png", "<b>.png"))
    assert "A worker is matching the files" in text_of(page)
    drain()
    report = text_of(desk.open(ImageSet.objects.get(), "report"))
    assert "1 sample without an input 6 1 file of no sample, left unused <b>.png" in report
    assert "To do Words: Test: 5 of 6 samples have an input." in text_of(desk.open(cast.competition, "control"))


def test_other_types_and_shared_files_are_reported_and_shown_on_the_tasks_page(cast, desk):
    Task.objects.update(accepts="programs")
    upload = zip_of(*(f"{word}.inkml" for word in "123456"), "lists/words.txt")
    add_images(cast, desk, upload=upload, other_types=["inkml"], shared_files="lists/words.txt")
    drain()
    assert "6 of 6 samples have an input" in text_of(desk.open(ImageSet.objects.get(), "report"))
    page = text_of(desk.open(cast.phase.task.get_absolute_url()))
    assert "the inputs may be .inkml files" in page and "/input/words.txt" in page
    desk.fill(ImageSet.objects.get(), other_types=[])
    drain()
    assert "0 of 6 samples have an input" in text_of(desk.open(ImageSet.objects.get(), "report"))


def test_replaced_zip_is_deleted_and_matched_anew(cast, desk):
    add_images(cast, desk, upload=zip_of("1.png"))
    drain()
    desk.fill(ImageSet.objects.get(), upload=zip_of(*(f"{word}.png" for word in "123456")))
    drain()
    assert "6 of 6 samples" in text_of(desk.open(ImageSet.objects.get(), "report"))
    assert StoredFile.objects.filter(name="images.zip").count() == 1


def test_folder_is_scanned_again_on_request(cast, desk, settings, tmp_path):
    settings.IMPORT_FOLDERS = [tmp_path]
    add_images(cast, desk, folder=str(tmp_path))
    drain()
    (tmp_path / "1.png").touch()
    assert "0 of 6 samples" in text_of(desk.open(ImageSet.objects.get(), "report"))
    desk.post(ImageSet.objects.get(), "scan")
    drain()
    assert "1 of 6 samples" in text_of(desk.open(ImageSet.objects.get(), "report"))


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"upload": ContentFile(b"text", name="images.tar")}, "images.tar: cannot be opened as a zip"),
        ({"upload": zip_of("notes.txt")}, "images.zip: holds no image"),
        ({"upload": zip_of("1.png"), "shared_files": "words.txt"}, 'has 0 files named "words.txt"'),
        ({"upload": zip_of("1.png"), "shared_files": "a/words.txt\r\nb/Words.txt"}, "their names must differ"),
        ({"folder": "/etc"}, "has allowed no folder"),
        ({}, "Choose a zip"),
    ],
)
def test_what_holds_no_images_is_refused(cast, desk, fields, reason):
    assert reason in text_of(add_images(cast, desk, **fields))
    assert not ImageSet.objects.exists()


def test_task_form_sets_the_terms_for_programs(cast, desk, monkeypatch):
    monkeypatch.setenv("RUBRIC_RUNTIMES", "vision=/opt/vision,torch=/opt/torch")
    desk.fill(cast.task, accepts="programs", command_line="run {images}", offered_runtimes=["torch"], cap__seconds=90)
    saved = Task.objects.values_list("accepts", "command_line", "runtimes", "program_caps").get()
    assert saved == ("programs", "run {images}", ["torch"], {"seconds": 90})


@pytest.mark.parametrize(
    ("fields", "line", "reason"),
    [
        ({"command_line": "run {image}"}, 'command_line = "run {image}"', 'unknown placeholder "image"'),
        ({"cap__seconds": 86_401}, "program_caps = { seconds = 86401 }", "operator allows at most 86,400"),
        ({"cap__processes": 0}, "program_caps = { processes = 0 }", "Expected `int` >= 1"),
        (None, 'runtimes = ["torch"]', '"torch" is not one that this site offers'),
    ],
)
def test_form_and_bundle_refuse_the_same_terms(cast, desk, tmp_path, fields, line, reason):
    if fields:
        assert reason in text_of(desk.fill(cast.task, **fields))
    (tmp_path / "bundle.zip").write_bytes(zipped({"competition.toml": MANIFEST + line}))
    with pytest.raises(Refusal, match=reason):
        import_bundle(tmp_path / "bundle.zip", organizer=None)
    assert list(Task.objects.values_list("command_line", "program_caps")) == [("", {})]
