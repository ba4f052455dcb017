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
