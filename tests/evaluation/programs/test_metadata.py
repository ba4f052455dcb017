import io
import random
import struct
from contextlib import suppress

import numpy as np
import pytest
from PIL import Image, ImageCms, ImageSequence, PngImagePlugin

from evaluation.formats.files import InputFile
from evaluation.programs.aliases import copy_as_aliases
from evaluation.programs.metadata import UnknownImage, without_metadata

LABEL = "Textualis"
DESCRIPTION, ORIENTATION, EXIF_BRANCH, USER_COMMENT, XMP = 270, 274, 34665, 37510, 700
NOISE = Image.fromarray(np.random.default_rng(1).integers(0, 256, (40, 60, 3), dtype=np.uint8))
FLIPPED = NOISE.transpose(Image.Transpose.FLIP_LEFT_RIGHT)
PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes() + LABEL.encode()


def saved(kind, mode="RGB", **options):
    content = io.BytesIO()
    NOISE.convert(mode).save(content, kind, **options)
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


def box(kind, content):
    return struct.pack(">I4s", 8 + len(content), kind) + content


def jp2_with_boxes():
    """With a profile, an XML box, and a comment in its last tile, which gives no length."""
    plain = saved("JPEG2000")
    header, stream = plain.index(b"ihdr") - 4, plain[plain.index(b"jp2c") + 4 :]
    tile = stream.index(b"\xff\x90\0\x0a")
    comment = b"\xff\x64" + struct.pack(">HH", 4 + len(LABEL), 1) + LABEL.encode()
    stream = stream[: tile + 6] + bytes(4) + stream[tile + 10 : tile + 12] + comment + stream[tile + 12 :]
    boxes = box(b"jp2h", plain[header : header + 22] + box(b"colr", b"\2\0\0" + PROFILE)) + box(b"xml ", LABEL.encode())
    return plain[: header - 8] + boxes + box(b"jp2c", stream)


def bmp_with_a_gap(mode):
    plain = saved("BMP", mode)
    (start,) = struct.unpack_from("<I", plain, 10)
    return plain[:10] + struct.pack("<I", start + len(LABEL)) + plain[14:start] + LABEL.encode() + plain[start:]


def tiff_without_lengths():
    return saved("TIFF", description=LABEL).replace(struct.pack("<HH", 279, 4), struct.pack("<HH", 280, 4), 1)


NOTES = {"exif": exif(), "comment": LABEL, "xmp": LABEL.encode(), "icc_profile": PROFILE}
FRAMES = {"save_all": True, "append_images": [FLIPPED]}
LABELLED = {
    "jpeg": saved("JPEG", **NOTES, restart_marker_blocks=1) + LABEL.encode(),
    "progressive jpeg": saved("JPEG", **NOTES, progressive=True),
    "cmyk jpeg": saved("JPEG", "CMYK", **NOTES),
    "png": saved("PNG", pnginfo=png_text(), exif=exif(), icc_profile=PROFILE) + LABEL.encode(),
    "animated png": saved("PNG", pnginfo=png_text(), **FRAMES),
    "tiff": saved("TIFF", exif=exif().tobytes(), icc_profile=PROFILE),
    "tiff of two pages": saved("TIFF", description=LABEL, **FRAMES),
    "lzw tiff": saved(
        "TIFF", tiffinfo={DESCRIPTION: LABEL, XMP: LABEL.encode()}, compression="tiff_lzw", strip_size=900
    ),
    "jpeg tiff": saved("TIFF", description=LABEL, compression="jpeg"),
    "fax tiff": saved("TIFF", "1", description=LABEL, compression="group4"),
    "palette tiff": saved("TIFF", "P", tiffinfo={65000: LABEL.encode()}) + LABEL.encode(),
    "big-endian tiff": saved("TIFF", "I;16B", description=LABEL),
    "tiff without lengths": tiff_without_lengths(),
    "bigtiff": saved("TIFF", description=LABEL, big_tiff=True),
    "gif": saved("GIF", comment=LABEL, transparency=3) + LABEL.encode(),
    "animated gif": saved("GIF", comment=LABEL * 40, loop=0, **FRAMES),
    "webp": saved("WEBP", **NOTES) + LABEL.encode(),
    "lossless webp": saved("WEBP", "RGBA", lossless=True, **NOTES),
    "animated webp": saved("WEBP", **NOTES, **FRAMES),
    "jp2": saved("JPEG2000", comment=LABEL, tile_size=(32, 32)) + LABEL.encode(),
    "jp2 with boxes": jp2_with_boxes(),
    "jpeg 2000 codestream": saved("JPEG2000", comment=LABEL, no_jp2=True),
    **{f"{mode} bmp": bmp_with_a_gap(mode) + LABEL.encode() for mode in ("1", "P", "RGB", "RGBA")},
    **{
        f"{mode} pnm": saved("PPM", mode).replace(b"\n", f"\n# {LABEL}\n".encode(), 1) + LABEL.encode()
        for mode in ("1", "L", "I", "RGB")
    },
    "plain pgm": f"P2 # {LABEL}\n2 2 255\n1 2 # {LABEL} 7\n3 4\n".encode(),
    "plain pbm": f"P1\n# {LABEL}\n2 2\n0110".encode(),
}


def frames(image):
    with Image.open(io.BytesIO(image)) as opened:
        return opened.format, [
            (each.mode, each.tobytes(), each.getpalette()) for each in ImageSequence.Iterator(opened)
        ]


@pytest.mark.parametrize("kind", LABELLED)
def test_program_gets_the_same_pixels_without_the_label(kind, tmp_path):
    (tmp_path / "original").write_bytes(LABELLED[kind])
    [name] = copy_as_aliases(
        {"page": InputFile("original", 0, (tmp_path / "original").read_bytes)}, "seed", tmp_path / "shown"
    )
    assert LABEL.encode() in LABELLED[kind]
    shown = (tmp_path / "shown" / name).read_bytes()
    assert LABEL.encode() not in shown and b"iCCP" not in shown
    assert frames(shown) == frames(LABELLED[kind])


@pytest.mark.parametrize(("kind", "option"), [("TIFF", "description"), ("GIF", "comment"), ("WEBP", "xmp")])
def test_length_of_the_label_leaves_no_trace(kind, option):
    short, long = (without_metadata(saved(kind, **{option: label})) for label in (b"Uncial", b"Humanistic cursive"))
    assert short == long


def test_nothing_but_the_notes_goes():
    assert without_metadata(saved("JPEG", **NOTES)) == saved("JPEG")
    assert without_metadata(LABELLED["png"]) == saved("PNG")


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP"])
def test_turned_photograph_stays_turned(kind):
    shown = Image.open(io.BytesIO(without_metadata(saved(kind, exif=exif(orientation=6)))))
    assert dict(shown.getexif()) == {ORIENTATION: 6}


@pytest.mark.parametrize("image", [saved("TGA"), b"<svg><title>Textualis</title></svg>", LABELLED["gif"][:900]])
def test_unknown_or_damaged_image_never_reaches_a_program(image, tmp_path):
    (tmp_path / "original").write_bytes(image)
    with pytest.raises(UnknownImage, match=r"is (damaged|in none of the accepted formats)"):
        copy_as_aliases(
            {"page": InputFile("original", 0, (tmp_path / "original").read_bytes)}, "seed", tmp_path / "shown"
        )


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", sorted(set(LABELLED) - {"tiff without lengths"}))
def test_damage_raises_nothing_else_and_makes_no_file_large(kind):
    chance, whole = random.Random(1), LABELLED[kind]
    for _ in range(300):
        damaged = bytearray(whole[: chance.choice([len(whole), chance.randrange(20, 300)])])
        damaged[chance.randrange(-20, min(len(damaged), 200))] = chance.randrange(256)
        with suppress(UnknownImage):
            assert len(without_metadata(bytes(damaged))) <= 6 * len(whole)


@pytest.mark.parametrize("image", [b"", saved("JPEG")[:5], saved("PNG")[:12]])
def test_file_that_is_too_short_for_metadata_holds_no_program_up(image):
    assert without_metadata(image) == image
