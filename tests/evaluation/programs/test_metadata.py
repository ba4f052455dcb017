import io

import numpy as np
import pytest
from PIL import Image, PngImagePlugin

from evaluation.programs.aliases import present
from evaluation.programs.metadata import without_metadata

LABEL = "Textualis"
DESCRIPTION, ORIENTATION, EXIF_BRANCH, USER_COMMENT, XMP = 270, 274, 34665, 37510, 700
NOISE = Image.fromarray(np.random.default_rng(1).integers(0, 256, (40, 60, 3), dtype=np.uint8))


def saved(kind, **options):
    content = io.BytesIO()
    NOISE.save(content, kind, **options)
    return content.getvalue()


def exif(orientation=1):
    tags = Image.Exif()
    tags.update({DESCRIPTION: LABEL, ORIENTATION: orientation, EXIF_BRANCH: {USER_COMMENT: LABEL.encode()}})
    return tags


def png_text():
    chunks = PngImagePlugin.PngInfo()
    chunks.add_text("Title", LABEL)
    chunks.add_itxt("Comment", LABEL)
    return chunks


NOTES = {"exif": exif(), "comment": LABEL, "xmp": LABEL.encode()}
LABELLED = {
    "jpeg": saved("JPEG", **NOTES, restart_marker_blocks=1) + LABEL.encode(),
    "progressive jpeg": saved("JPEG", **NOTES, progressive=True),
    "png": saved("PNG", pnginfo=png_text(), exif=exif()) + LABEL.encode(),
    "tiff": saved("TIFF", exif=exif().tobytes()),
    "tiff of two pages": saved("TIFF", description=LABEL, save_all=True, append_images=[NOISE]),
    "lzw tiff": saved("TIFF", tiffinfo={DESCRIPTION: LABEL, XMP: LABEL.encode()}, compression="tiff_lzw"),
}


@pytest.mark.parametrize("kind", LABELLED)
def test_program_gets_the_same_pixels_without_the_label(kind, tmp_path):
    (tmp_path / "original").write_bytes(LABELLED[kind])
    [name] = present({"page": tmp_path / "original"}, "seed", tmp_path / "shown")
    assert LABEL.encode() in LABELLED[kind]
    assert LABEL.encode() not in (tmp_path / "shown" / name).read_bytes()
    with Image.open(tmp_path / "shown" / name) as shown, Image.open(tmp_path / "original") as original:
        assert shown.tobytes() == original.tobytes()


def test_nothing_but_the_notes_goes():
    assert without_metadata(saved("JPEG", **NOTES)) == saved("JPEG")
    assert without_metadata(LABELLED["png"]) == saved("PNG")


def test_turned_photograph_stays_turned():
    shown = Image.open(io.BytesIO(without_metadata(saved("JPEG", exif=exif(orientation=6)))))
    assert dict(shown.getexif()) == {ORIENTATION: 6}


@pytest.mark.filterwarnings("ignore:.*(EXIF|Truncated)")
@pytest.mark.parametrize("kind", LABELLED)
def test_file_that_is_cut_off_never_grows_or_raises(kind):
    assert all(len(without_metadata(LABELLED[kind][:length])) <= length for length in range(300))
