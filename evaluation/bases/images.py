"""The base of protocols that take an image for each sample, of the same size as the true one."""

import hashlib
from abc import abstractmethod
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from evaluation.bases.files import Answers, FileProtocol
from evaluation.findings import Findings
from evaluation.formats import masks
from evaluation.formats.files import InputFile
from evaluation.protocol import OptionsT, Part

if TYPE_CHECKING:
    from PIL.Image import Image


class ImageProtocol(FileProtocol[OptionsT, NDArray[Any]]):
    """A subclass writes `pixels`, `tally` and `compute`."""

    parts = (Part("Images", masks.SUFFIXES),)
    content_limits = ("mask_megapixels", "total_megapixels", "total_mask_pieces")

    @abstractmethod
    def pixels(self, image: "Image") -> NDArray[Any]:
        """What the rule compares, such as each pixel's class. Raises FileError."""

    def read_file(self, file: InputFile, findings: Findings) -> NDArray[Any]:
        return self.pixels(masks.read_image(file, findings))

    def read_sizes(
        self, files: Answers, expected: Mapping[int, masks.Size], findings: Findings
    ) -> dict[int, masks.Size]:
        return masks.read_sizes(files, expected, self.limits.mask_megapixels, findings)

    def digest(self, file: InputFile, content: NDArray[Any]) -> str:
        """Of the pixels, so that it holds in any file format."""
        return hashlib.sha256(np.ascontiguousarray(content).data).hexdigest()
