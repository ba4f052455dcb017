import io
import zipfile

import pytest
from django.contrib.auth.models import AnonymousUser
from django.core.files.base import ContentFile
from django.utils import timezone
from PIL import Image

from competitions.catalog.images.archives import ImageArchive, match
from competitions.catalog.images.indexing import current_report
from competitions.catalog.models import ImageSet
from competitions.catalog.prepared import prepare
from competitions.catalog.storage import store
from competitions.leaderboards.results.pictures import PhasePictures
from competitions.participants.access import Viewer
from competitions.submissions.inputs import NotReady, inputs_of
from evaluation.protocol import Truth
from tests.competitions.cast import drain

SIX = Truth(samples=list("123456"))


class TruthWithFiles(Truth, kw_only=True):
    image_names: list[str]


def picture(shade, kind="PNG"):
    content = io.BytesIO()
    Image.new("L", (3, 2), shade).save(content, kind)
    return content.getvalue()


def read_image(phase, truth, sample):
    return PhasePictures(Viewer(AnonymousUser(), phase.task.competition), phase, truth).picture(sample)


def zipped(files, compression=zipfile.ZIP_DEFLATED):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", compression) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return ContentFile(content.getvalue(), name="images.zip")


def give_zip(cast, files, **options):
    archive = store(zipped(files, **options))
    cast.change_phase(images=ImageSet.objects.create(competition=cast.competition, title="Test", archive=archive))
    return ImageArchive.of(cast.phase.images)


@pytest.fixture
def folder(cast, settings, tmp_path):
    settings.IMPORT_FOLDERS = [tmp_path / "allowed"]
    folder = tmp_path / "allowed" / "test"
    folder.mkdir(parents=True)
    (tmp_path / "allowed" / "other.png").write_bytes(picture(99))
    cast.change_phase(images=ImageSet.objects.create(competition=cast.competition, title="Test", folder=str(folder)))
    return folder


@pytest.mark.parametrize("compression", [zipfile.ZIP_DEFLATED, zipfile.ZIP_STORED])
def test_each_sample_gets_the_image_of_its_name(cast, compression):
    files = {"test/2.PNG": picture(20), "test\\1.jpg": picture(10, "JPEG"), "__MACOSX/test/._3.png": picture(0)}
    give_zip(cast, files, compression=compression)
    found = [read_image(cast.phase, SIX, index) for index in range(3)]
    assert found == [(picture(10, "JPEG"), "image/jpeg"), (picture(20), "image/png"), None]


@pytest.mark.parametrize(("name", "kind"), [("1.tif", "TIFF"), ("1.bmp", "BMP"), ("1.pgm", "PPM"), ("1.png", "TIFF")])
def test_other_formats_reach_the_browser_as_png(cast, name, kind):
    give_zip(cast, {name: picture(77, kind)})
    content, media_type = read_image(cast.phase, SIX, 0)
    shown = Image.open(io.BytesIO(content))
    assert (media_type, shown.format, shown.tobytes()) == ("image/png", "PNG", bytes([77] * 6))


def test_markup_is_never_an_image(cast):
    give_zip(cast, {"1.png": b"<svg xmlns='http://www.w3.org/2000/svg'/>", "2.svg": b"<svg/>", "3.gif": b"<html>"})
    assert [read_image(cast.phase, SIX, index) for index in range(3)] == [None] * 3


def test_folders_tell_namesakes_apart(cast):
    image_archive = give_zip(cast, dict.fromkeys(["s/Eng/1.png", "s/Hin/1.png", "s/test/2.png", "s/train/2.png"], b""))
    matched = match(image_archive, ["Hin/1.png", "Eng/1.png", "Ben/1.png", "test/2.png"])
    names = [image_archive.listing().names[row] if row >= 0 else None for row in matched]
    assert names == ["s/Hin/1.png", "s/Eng/1.png", None, "s/test/2.png"]


def test_report_names_what_is_lacking_ambiguous_and_extra(cast):
    give_zip(cast, dict.fromkeys(["1.png", "2.png", "3.png", "a/4.png", "b/4.png", "5.png", "9.png", "6.txt"], b""))
    assert current_report(cast.phase) is None
    drain()
    cast.phase.refresh_from_db()
    report = current_report(cast.phase)
    assert str(report) == "4 of 6 samples have an input"
    assert (report.lacking_names, report.ambiguous_names) == (["4", "6"], ["4"])
    assert (report.extra, report.extra_names) == (3, ["9.png", "a/4.png", "b/4.png"])


def test_scanning_a_folder_again_finds_new_images(cast, folder):
    (folder / "1.png").write_bytes(picture(1))
    assert read_image(cast.phase, SIX, 0).content == picture(1)
    (folder / "2.png").write_bytes(picture(2))
    cast.phase.images.scanned_at = timezone.now()
    assert read_image(cast.phase, SIX, 1).content == picture(2)


def test_no_link_leads_out_of_a_folder(cast, folder):
    for name in ("1.png", "kept.png"):
        (folder / name).write_bytes(picture(1))
    (folder / "2.png").symlink_to(folder.parent / "other.png")
    (folder / "3.png").symlink_to("kept.png")
    (folder / "up").symlink_to(folder.parent)
    assert ImageArchive.of(cast.phase.images).listing().names == ["1.png", "3.png", "kept.png"]
    (folder / "1.png").unlink()
    (folder / "1.png").symlink_to(folder.parent / "other.png")
    assert [bool(read_image(cast.phase, SIX, index)) for index in range(3)] == [False, False, True]
    inputs = inputs_for(cast.phase, Truth(samples=["1"]))
    assert inputs["hidden"] == [folder]
    with pytest.raises(NotReady, match="it is not a file inside the folder"):
        inputs["images"]["1"].read()


def test_folder_that_is_no_longer_allowed_is_reported(cast, folder, settings):
    settings.IMPORT_FOLDERS = []
    current_report(cast.phase)
    drain()
    cast.phase.refresh_from_db()
    assert "RUBRIC_IMPORT_FOLDERS" in current_report(cast.phase).problem


def inputs_for(phase, truth):
    prepared = prepare(phase.setup)
    prepared.truth = truth
    return inputs_of(phase, prepared)


def test_run_gets_every_image_in_the_truths_order(cast):
    give_zip(cast, {"/etc/1.png": b"one", "deep/2.TIF": b"two"})
    images = inputs_for(cast.phase, Truth(samples=["2", "1"]))["images"]
    assert [(image.suffix, image.read()) for image in images.values()] == [(".tif", b"two"), (".png", b"one")]
    with pytest.raises(NotReady, match='has no file for 1 sample: "3"'):
        inputs_for(cast.phase, Truth(samples=["1", "3"]))


@pytest.mark.parametrize("files", [("zoo/2.png", "park.png", "7.png"), ("1.png", "2.png", "3.png")])
def test_images_are_named_as_the_truth_says_or_by_id(cast, files):
    truth = TruthWithFiles(samples=["1", "2", "3"], image_names=["2.jpg", "park.jpg", "7.jpg"])
    give_zip(cast, {name: picture(shade) for shade, name in enumerate(files)})
    assert [read_image(cast.phase, truth, index).content for index in range(3)] == [picture(0), picture(1), picture(2)]


def test_further_pictures_of_a_truth_need_no_new_match(cast, settings):
    give_zip(cast, {"1.png": picture(1), "2.png": picture(2)})
    read_image(cast.phase, SIX, 0)
    for cached in settings.CACHE_FOLDER.glob("images-rows-*"):
        cached.unlink()
    assert read_image(cast.phase, SIX, 1).content == picture(2)
    assert not list(settings.CACHE_FOLDER.glob("images-rows-*"))
    assert read_image(cast.phase, Truth(samples=["2", "1"]), 1).content == picture(1)
