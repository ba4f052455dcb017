import io

import numpy as np
from django.core.files.base import ContentFile
from PIL import Image

from competitions.catalog.models import ImageIndex, ImageSet
from tests.competitions.cast import drain
from tests.competitions.organizing.admin.desk import Desk, text_of
from tests.competitions.organizing.admin.test_programs import add_images
from tests.evaluation.programs.building import zipped


def picture(kind):
    content = io.BytesIO()
    Image.fromarray(np.random.default_rng(1).integers(0, 256, (64, 64), dtype=np.uint8)).save(content, kind)
    return content.getvalue()


def test_image_whose_pixels_cannot_be_decoded_is_named_when_its_set_is_added(cast):
    png, jpeg = picture("PNG"), picture("JPEG")
    damaged = {"3.png": png[:100] + bytes(50) + png[150:], "4.jpg": jpeg[: len(jpeg) // 2], "5.png": b""}
    desk = Desk(cast.organizer)
    add_images(cast, desk, upload=ContentFile(zipped({"1.png": png, "2.jpg": jpeg, **damaged}), name="images.zip"))
    drain()
    assert ImageIndex.objects.get().unknown_names == list(damaged)
    assert "3 files cannot be read as an image" in text_of(desk.open(ImageSet.objects.get(), "report"))
