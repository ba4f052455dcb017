"""An image against an image: the truth, the answer, and a map of the errors."""

import io
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from math import ceil
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageColor

from evaluation.reports.overlays import Size
from evaluation.reports.views import Look, View

SMALL_SIDE = 480
# The pens of report.css. Right pixels are faint, so that errors stand out without being told apart by hue.
ERROR_COLOURS = {
    Look.PLAIN: "#00000000",
    Look.RIGHT: "#45e08c88",
    Look.FLAWED: "#ffc53d",
    Look.MISSED: "#62c9ff",
    Look.WRONG: "#ff7a70",
    Look.IGNORED: "#cfcbc588",
}
NO_CLASS = "#808080"


@dataclass(frozen=True)
class ImageDifference(View):
    """`truth` and `answer` are called only when an image is asked for, and give each pixel's place in `classes`.

    `classes` has each one's colour, by name. Any other value is a pixel that is not scored, or not answered.
    `answer` gives None if there is none. The map is clear where the truth is `background` and no other class is given.
    """

    template = "views/images.jinja"
    size: Size
    truth: Callable[[], NDArray[Any]]
    answer: Callable[[], NDArray[Any] | None]
    classes: Mapping[str, str] = field(default_factory=lambda: {"Background": "#ffffff", "Text": "#000000"})
    background: int | None = 0
    has_ignored: bool = False

    @property
    def legend(self) -> dict[Look, str]:
        legend = {Look.RIGHT: "Right", Look.MISSED: "Missed"}
        if self.background is not None:
            legend[Look.WRONG] = "False"
        if self.background is None or len(self.classes) > 2:
            legend[Look.FLAWED] = "Wrong class"
        return legend | {Look.IGNORED: "Not scored"} if self.has_ignored else legend

    def image(self, name: str, *, small: bool) -> bytes | None:
        step = ceil(max(self.size) / SMALL_SIDE) if small else 1
        if name == "errors":
            looks = self._looks(self._places(self.truth(), step), self._places(self.answer(), step))
            return _png(looks, list(ERROR_COLOURS.values()))
        read = {"truth": self.truth, "answer": self.answer}.get(name)
        return _png(self._places(read(), step), [*self.classes.values(), NO_CLASS]) if read else None

    def _places(self, pixels: NDArray[Any] | None, step: int) -> NDArray[Any]:
        count = len(self.classes)
        kept = (np.broadcast_to(count, self.size[::-1]) if pixels is None else pixels)[::step, ::step]
        return np.where((kept >= 0) & (kept < count), kept, np.min_scalar_type(count).type(count))

    def _looks(self, truth: NDArray[Any], answer: NDArray[Any]) -> NDArray[Any]:
        """Each pixel's place in ERROR_COLOURS. The first case that holds counts."""
        is_blank = (answer == self.background) | (answer == len(self.classes))
        cases = {
            Look.IGNORED: truth == len(self.classes),
            Look.PLAIN: (truth == self.background) & is_blank,
            Look.RIGHT: truth == answer,
            Look.MISSED: is_blank,
            Look.WRONG: truth == self.background,
        }
        places = {look: np.uint8(place) for place, look in enumerate(ERROR_COLOURS)}
        return np.select(list(cases.values()), [places[look] for look in cases], places[Look.FLAWED])


def _png(places: NDArray[Any], colours: Sequence[str]) -> bytes:
    palette = np.array([ImageColor.getcolor(colour, "RGBA") for colour in colours], np.uint8)
    if len(palette) > 256:
        image = Image.fromarray(palette[places])
    else:
        image = Image.fromarray(places.astype(np.uint8))
        image.putpalette(palette.tobytes(), "RGBA")
    buffer = io.BytesIO()
    image.save(buffer, "PNG", compress_level=1)
    return buffer.getvalue()
