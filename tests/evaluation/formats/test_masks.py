import struct

import numpy as np
import pytest
from PIL import Image

from evaluation.findings import Findings, Refusal
from evaluation.formats.each_file import map_files
from evaluation.formats.files import InputFile
from evaluation.formats.masks import read_image, read_sizes, thresholded
from tests.evaluation.protocols.evaltex.files import painted, saved

WHITE = painted([(8, 8, 16, 8)])


def read(data):
    files, findings = {0: InputFile("mask", len(data), lambda: data)}, Findings()
    read_sizes(files, {0: (40, 20)}, 1, findings, total=True)
    findings.refuse_if_any()
    masks = dict(map_files(lambda _: thresholded(read_image(files[0], findings)), files, findings))
    findings.refuse_if_any()
    return masks[0]


def coloured(text, background, dtype=np.uint8):
    return np.array([background, text], dtype)[WHITE.astype(int)]


def with_palette(indexes, palette):
    image = Image.fromarray(indexes)
    image.putpalette(palette)
    return image


SAME_MASK = {
    **{f"1-bit {kind}": saved(WHITE, kind) for kind in ("PNG", "BMP", "GIF", "PPM", "TIFF")},
    "fax": saved(WHITE, "TIFF", compression="group4"),
    "jpeg": saved(coloured(255, 0), "JPEG"),
    "webp": saved(coloured(255, 0), "WEBP", lossless=True),
    "either side of half": saved(coloured(128, 127)),
    "0 and 1": saved(coloured(1, 0)),
    "16-bit": saved(coloured(32_768, 32_767, np.uint16)),
    "16-bit 0 and 1": saved(coloured(1, 0, np.uint16)),
    "16-bit 0 and 255": saved(coloured(255, 0, np.uint16)),
    "16-bit pgm": saved(coloured(60_000, 300, np.uint16), "PPM"),
    "32-bit": saved(coloured(255, 0, np.int32), "TIFF"),
    "probabilities": saved(coloured(0.6, 0.5, np.float32), "TIFF"),
    "rgb": saved(coloured((250, 255, 240), (9, 0, 30))),
    "rgb 0 and 1": saved(coloured((1, 1, 1), (0, 0, 0))),
    "opaque": saved(coloured((255, 255, 255, 255), (0, 0, 0, 255))),
    "on clear white": saved(coloured((255, 255, 255, 255), (255, 255, 255, 0))),
    "alpha never set": saved(coloured((255, 255, 255, 0), (0, 0, 0, 0))),
    "grey with alpha": saved(coloured((255, 255), (255, 0))),
    "palette with white first": saved(with_palette(coloured(0, 1), [255, 255, 255, 0, 0, 0])),
    "8-bit BMP of two colours": saved(with_palette(coloured(1, 0), [0, 0, 0, 255, 255, 255]), "BMP"),
    "fax in which 0 is white": saved(WHITE, "TIFF", compression="group4", tiffinfo={262: 0}),
    "palette of labels": saved(with_palette(coloured(1, 0), [0, 0, 0, 128, 0, 0])),
    "palette with clear white": saved(with_palette(coloured(1, 0), [255] * 6), transparency=0),
}


@pytest.mark.parametrize("data", SAME_MASK.values(), ids=SAME_MASK)
def test_every_way_to_save_a_mask_reads_alike(data):
    assert np.array_equal(read(data)[0], WHITE)


@pytest.mark.parametrize(
    ("pixels", "faint"),
    [(coloured(0, 0), False), (coloured(99, 0), True), (coloured((0, 0, 0, 255), (0, 0, 0, 0)), True)],
)
def test_mask_with_no_white_is_faint_if_it_shows_anything(pixels, faint):
    white, is_faint = read(saved(pixels))
    assert (white.any(), is_faint) == (False, faint)


PROGRESSIVE = saved(coloured(255, 0), "JPEG", progressive=True)
BITS_32_AND_64 = (struct.pack("<HHIH", 258, 3, 1, bits) for bits in (32, 64))
REFUSED = {
    "is not an image": b"1,2,3,4",
    "cut off": saved(WHITE, "BMP")[:-60],
    "NaN": saved(coloured(np.nan, 0, np.float32), "TIFF"),
    "Lab colour": saved(Image.new("LAB", (40, 20)), "TIFF"),
    "such as of 64 bits": saved(coloured(1, 0, np.float32), "TIFF").replace(*BITS_32_AND_64),
    "several pages": saved(WHITE, "TIFF", save_all=True, append_images=[Image.fromarray(WHITE)]),
    "scans; the limit is 100": PROGRESSIVE[:-2] + PROGRESSIVE[PROGRESSIVE.rindex(b"\xff\xda") : -2] * 100,
    # Headers with no pixels after them: decoding would fail in another way.
    "is 2000 x 501 pixels; the limit is 1 megapixel": b"P4 2000 501 ",
    "too many pixels; the limit is 1 megapixel": b"P4 90000 90000 ",
    "width and height are swapped": b"P4 20 40 ",
}


@pytest.mark.parametrize("message", REFUSED)
def test_faulty_image_is_refused_with_its_cause(message):
    with pytest.raises(Refusal, match=message):
        read(REFUSED[message])
