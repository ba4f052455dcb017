import io

import numpy as np
import pytest
from PIL import Image

from evaluation.formats.files import InputFile
from evaluation.protocol import Truth
from evaluation.reports.folder import PictureFiles
from tests.evaluation.protocols.evaltex.files import saved


def shown(content):
    files = [InputFile("scans/A.TIF", len(content), lambda: content)]
    jpeg = PictureFiles.by_name(files, Truth(samples=["a"])).as_jpeg(0, (16, 16))
    return jpeg and Image.open(io.BytesIO(jpeg)).convert("L")


def test_sixteen_bit_scan_keeps_its_shades():
    picture = shown(saved(np.repeat([[20_000, 40_000]], 32, axis=1).repeat(32, axis=0).astype(np.uint16), "TIFF"))
    assert picture.size == (16, 8)
    assert [picture.getpixel((x, 4)) for x in (1, 14)] == pytest.approx([128, 255], abs=3)


def test_transparent_ground_is_white():
    assert shown(saved(Image.new("RGBA", (4, 4), (0, 0, 0, 0)))).getpixel((0, 0)) == 255


def test_damaged_file_is_no_picture():
    assert shown(b"<svg/>") is None
