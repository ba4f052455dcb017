"""The base of protocols that take an image for each sample, of the same size as the true one."""

import hashlib
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
from numpy.typing import NDArray

from evaluation.bases.files import Answers, FileProtocol, FileTruth
from evaluation.findings import Findings
from evaluation.formats import masks
from evaluation.formats.files import InputFile
from evaluation.limits import Limits, total
from evaluation.protocol import OptionsT, Part

if TYPE_CHECKING:
    from PIL.Image import Image

INVENTED_SIZE = 400, 300


class ImageLimits(Limits, frozen=True):
    total_megapixels: Annotated[int, total("megapixels")] = 20_000


class ImageProtocol(FileProtocol[OptionsT, NDArray[Any]]):
    """A subclass writes `pixels`, `tally` and `compute`."""

    parts = (Part("Images", masks.SUFFIXES),)
    limits_type = ImageLimits
    content_limits = ("mask_megapixels", "total_mask_pieces")

    @abstractmethod
    def pixels(self, image: "Image") -> NDArray[Any]:
        """What the rule compares, such as each pixel's class. Raises FileError."""

    def sample_colours(self) -> tuple[str, str]:
        """The ground of the sample file's images and the bar on it, which are also the palette indexes 0 and 1."""
        return "#ffffff", "#000000"

    def sample_files(self, samples: Sequence[str]) -> dict[str, bytes]:
        return masks.sample_images(dict.fromkeys(samples, INVENTED_SIZE), *self.sample_colours())

    def sample_files_for(self, truth: FileTruth) -> dict[str, bytes]:
        sizes = {truth.samples[sample]: size for sample, size in truth.sizes.items()}
        return masks.sample_images(sizes, *self.sample_colours())

    def read_file(self, file: InputFile, findings: Findings) -> NDArray[Any]:
        return self.pixels(masks.read_image(file, findings, upright=True))

    def read_sizes(
        self, files: Answers, expected: Mapping[int, masks.Size], findings: Findings
    ) -> dict[int, masks.Size]:
        # Answers of the true sizes are no more work than the truth, so only a check without it needs a total.
        return masks.read_sizes(files, expected, self.limits.mask_megapixels, findings, total=not expected)

    def digest(self, file: InputFile, content: NDArray[Any]) -> str:
        """Of the pixels, so that it holds in any file format."""
        return hashlib.sha256(np.ascontiguousarray(content).data).hexdigest()
