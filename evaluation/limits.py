"""How much input a task accepts."""

from functools import cache
from typing import Annotated, Any, get_args, get_type_hints

from msgspec import Meta, Struct

MEGABYTE = 2**20
# Fields of Limits: those that bind every protocol, and those of a protocol that reads words with outlines.
ON_FILES = ("upload_megabytes", "unpacked_megabytes", "unpacked_files")
ON_WORDS = (
    *("detections_per_image", "outline_points", "transcription_characters"),
    *("total_records", "total_detections", "total_characters"),
)
# Of a protocol that reads tables.
ON_TABLES = ("total_records", "total_cells")
SMALLEST_SHARE = 0.1


def total(counts: str, bytes_for_whole: int = 5 * MEGABYTE) -> Meta:
    """Declares a limit on all files of a submission together, for `Findings.add_to_total`. It does not bind truth.

    A few compressed kilobytes can fill any total. So an upload under `bytes_for_whole` gets a share by its size.
    """
    title = f"{counts[0].upper()}{counts[1:]} an upload"
    return Meta(ge=1, title=title, extra={"counts": counts, "bytes_for_whole": bytes_for_whole})


class Limits(Struct, frozen=True):
    """Those that shared readers apply. A protocol adds its own in a subclass, named as its `limits_type`."""

    upload_megabytes: Annotated[int, Meta(ge=1, title="Upload size (MB)")] = 512
    unpacked_megabytes: Annotated[int, Meta(ge=1, title="Unpacked size (MB)")] = 2048
    unpacked_files: Annotated[int, Meta(ge=1, title="Files unpacked")] = 100_000
    detections_per_image: Annotated[int, Meta(ge=1, title="Detections an image")] = 10_000
    outline_points: Annotated[int, Meta(ge=3, title="Points an outline")] = 1_000
    transcription_characters: Annotated[int, Meta(ge=1, title="Characters a transcription")] = 1_000
    mask_megapixels: Annotated[int, Meta(ge=1, title="Megapixels a mask")] = 100
    total_records: Annotated[int, total("lines, list entries or XML elements")] = 10_000_000
    total_cells: Annotated[int, total("table cells", bytes_for_whole=0)] = 125_000_000
    total_characters: Annotated[int, total("characters of text")] = 50_000_000
    total_detections: Annotated[int, total("detections")] = 5_000_000
    total_points: Annotated[int, total("points in outlines")] = 20_000_000
    total_overlaps: Annotated[int, total("overlapping pairs of boxes or of edges", bytes_for_whole=0)] = 2_000_000
    # Honest masks are mostly black, and take very few bytes for their pixels.
    total_megapixels: Annotated[int, total("megapixels", bytes_for_whole=MEGABYTE // 10)] = 3_000
    total_mask_pieces: Annotated[int, total("separately stored pieces of masks")] = 30_000_000

    @classmethod
    @cache
    def totals(cls) -> dict[str, dict[str, Any]]:
        """What `total` was given, by the limit's name."""
        hints = get_type_hints(cls, include_extras=True).items()
        return {key: note.extra for key, hint in hints for note in get_args(hint) if getattr(note, "extra", None)}

    def total_for(self, key: str, upload_bytes: float) -> int:
        """The most of a total that an upload of this size may hold."""
        limit: int = getattr(self, key)
        enough: int = self.totals()[key]["bytes_for_whole"]
        if upload_bytes >= enough:
            return limit
        # A limit that an organizer has lowered is not cut further.
        whole: int = max(limit, getattr(type(self)(), key))
        return min(limit, round(whole * max(upload_bytes / enough, SMALLEST_SHARE)))
