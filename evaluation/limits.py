"""How much input a task accepts."""

from typing import Annotated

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
# The limits on all files of a submission together, and what each counts. They do not bind truth.
TOTALS = {
    "total_records": "lines, list entries or XML elements",
    "total_cells": "table cells",
    "total_characters": "characters of text",
    "total_detections": "detections",
    "total_points": "points in outlines",
    "total_overlaps": "overlapping pairs of boxes or of edges",
    "total_megapixels": "megapixels",
    "total_runs": "runs of white pixels",
    "total_mask_pieces": "separately stored pieces of masks, of which a PNG file has few",
}
# A few compressed kilobytes can fill any total. So below this many bytes, an upload gets a share of it by its size.
BYTES_FOR_WHOLE_TOTAL = {
    **dict.fromkeys(("total_records", "total_characters", "total_detections", "total_points"), 5 * MEGABYTE),
    **dict.fromkeys(("total_runs", "total_mask_pieces"), 5 * MEGABYTE),
    # Honest masks are mostly black, and take very few bytes for their pixels.
    "total_megapixels": MEGABYTE // 10,
}
SMALLEST_SHARE = 0.1


class Limits(Struct, frozen=True, forbid_unknown_fields=True):
    upload_megabytes: Annotated[int, Meta(ge=1, title="Upload size (MB)")] = 512
    unpacked_megabytes: Annotated[int, Meta(ge=1, title="Unpacked size (MB)")] = 2048
    unpacked_files: Annotated[int, Meta(ge=1, title="Files unpacked")] = 100_000
    detections_per_image: Annotated[int, Meta(ge=1, title="Detections an image")] = 10_000
    outline_points: Annotated[int, Meta(ge=3, title="Points an outline")] = 1_000
    transcription_characters: Annotated[int, Meta(ge=1, title="Characters a transcription")] = 1_000
    mask_megapixels: Annotated[int, Meta(ge=1, title="Megapixels a mask")] = 100
    mask_runs: Annotated[int, Meta(ge=1, title="Runs of white pixels a mask")] = 5_000_000
    large_box_overlaps: Annotated[int, Meta(ge=1, title="Overlapping pairs of large boxes an image")] = 10_000
    total_records: Annotated[int, Meta(ge=1, title="Lines, list entries or XML elements an upload")] = 10_000_000
    total_cells: Annotated[int, Meta(ge=1, title="Table cells an upload")] = 125_000_000
    total_characters: Annotated[int, Meta(ge=1, title="Characters of text an upload")] = 50_000_000
    total_detections: Annotated[int, Meta(ge=1, title="Detections an upload")] = 5_000_000
    total_points: Annotated[int, Meta(ge=1, title="Points of outlines an upload")] = 20_000_000
    total_overlaps: Annotated[int, Meta(ge=1, title="Overlapping pairs of boxes or edges an upload")] = 2_000_000
    total_megapixels: Annotated[int, Meta(ge=1, title="Megapixels an upload")] = 3_000
    total_runs: Annotated[int, Meta(ge=1, title="Runs of white pixels an upload")] = 75_000_000
    total_mask_pieces: Annotated[int, Meta(ge=1, title="Stored pieces of masks an upload")] = 30_000_000

    def total_for(self, key: str, upload_bytes: float) -> int:
        """The most of one of `TOTALS` that an upload of this size may hold."""
        limit: int = getattr(self, key)
        if upload_bytes >= (enough := BYTES_FOR_WHOLE_TOTAL.get(key, 0)):
            return limit
        # A limit that an organizer has lowered is not cut further.
        whole: int = max(limit, getattr(DEFAULT_LIMITS, key))
        return min(limit, round(whole * max(upload_bytes / enough, SMALLEST_SHARE)))


DEFAULT_LIMITS = Limits()
