"""What holds for a box in every format."""

from collections.abc import Mapping, Sequence

from evaluation.findings import Findings, quoted
from evaluation.limits import Limits
from evaluation.protocols.evaltex.layout import Picture
from evaluation.protocols.evaltex.rectangles import LARGEST


def coordinates(values: Mapping[str, str], names: Sequence[str]) -> list[float]:
    """Raises ValueError, with a message for the file's author."""
    numbers = []
    for name in names:
        if (value := values.get(name)) is None:
            raise ValueError(f"found no {name}; expected {', '.join(names)}")
        try:
            number = float(value)
        except ValueError:
            cause = ", with a point as the decimal mark" if "," in value else ""
            raise ValueError(f"{name} is {quoted(value)}; expected a number of pixels{cause}") from None
        if not abs(number) <= LARGEST:
            raise ValueError(f"{name} is {quoted(value)}; expected a number from {-LARGEST:,} to {LARGEST:,}")
        numbers.append(number)
    return numbers


def check_extent(width: float, height: float, cause: str = "") -> None:
    if width < 0 or height < 0:
        name, value = ("width", width) if width < 0 else ("height", height)
        raise ValueError(f"{name} is {value:g}; expected 0 or more{cause}")


def checked_text(text: str, limits: Limits) -> str:
    if len(text) > limits.transcription_characters:
        raise ValueError(f"the text has {len(text):,} characters; the limit is {limits.transcription_characters:,}")
    return text.strip()


def check_count(picture: Picture, most: int | None, findings: Findings) -> None:
    if most is not None and len(picture.boxes) > most:
        findings.refuse(*picture.place, f"found over {most:,} detections in one image; the limit is {most:,}")
