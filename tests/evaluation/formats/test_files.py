import struct
import tracemalloc
from contextlib import suppress
from zipfile import ZIP_BZIP2, ZIP_STORED

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evaluation.findings import Findings, Refusal
from evaluation.formats.files import Source, open_files
from evaluation.limits import MEGABYTE, Limits
from tests.evaluation.running import written
from tests.evaluation.scenes import zipped

RESULTS = {"results.json": b"[]"}
ENTRY = b"PK\x01\x02"
FLAGS_AT, SIZE_AT = 8, 24


def read_sources(sources, suffixes=(".json",), **limits):
    findings = Findings()
    with open_files(sources, suffixes, Limits(**limits), findings) as files:
        return {file.name: file.read() for file in files}, findings.warnings


def read(files, suffixes=(".json",), **limits):
    with written(files) as sources:
        return read_sources(sources, suffixes, **limits)


def refused(files, **limits):
    with pytest.raises(Refusal) as raised:
        read(files, **limits)
    return str(raised.value)


def with_entry_field(archive, offset, value):
    at = archive.index(ENTRY) + offset
    return archive[:at] + value + archive[at + len(value) :]


@pytest.mark.parametrize(
    "files",
    [
        RESULTS,
        {"upload.ZIP": zipped(RESULTS)},
        {"upload": zipped(RESULTS)},
        {"upload.json": zipped(RESULTS)},
        {"outer.zip": zipped({"inner.zip": zipped(RESULTS)})},
        {
            "mac.zip": zipped(
                {"__MACOSX/._results.json": "x", ".DS_Store": "x", "a/Thumbs.db": "x", "a/": "", **RESULTS}
            )
        },
        {"lab.zip": zipped({".ipynb_checkpoints/results-checkpoint.json": "x", **RESULTS})},
    ],
)
def test_any_packing_gives_the_same_files(files):
    assert read(files) == (RESULTS, [])


def test_a_folder_is_read_with_its_subfolders_and_zips(tmp_path):
    (tmp_path / "run").mkdir()
    (tmp_path / "run/a.json").write_text("a")
    (tmp_path / "more.zip").write_bytes(zipped({"run\\b.json": "b"}))
    assert read_sources([Source.at(tmp_path)]) == ({"run/a.json": b"a", "run/b.json": b"b"}, [])


def test_a_file_of_another_kind_is_skipped_with_a_warning():
    workbook = zipped({"[Content_Types].xml": "x"})
    assert read({"notes.xlsx": workbook, **RESULTS}) == (RESULTS, ['Skipped 1 file not of type .json: "notes.xlsx".'])


def test_with_no_suffixes_only_outer_zips_are_opened():
    inner = zipped(RESULTS)
    files = {"model.npz": inner, "upload.zip": zipped({"inner.zip": inner})}
    assert read(files, suffixes=())[0] == {"model.npz": inner, "inner.zip": inner}


@pytest.mark.parametrize(("name", "suffix"), [("results", ".xml"), ("results.json.txt", ".json"), ("r.txt", ".txt")])
def test_a_lone_misnamed_file_is_read_as_its_likely_type(name, suffix):
    with written({name: ""}) as sources, open_files(sources, (".xml", ".json", ".txt"), Limits(), Findings()) as files:
        assert [(file.name, file.suffix) for file in files] == [(name, suffix)]


@pytest.mark.parametrize(
    ("stored", "name"), [("é".encode(), "é.json"), (b"\x82\x82", "éé.json"), (b"\x1b[", "�[.json")]
)
def test_member_names_are_read_in_their_own_encoding_and_without_control_characters(stored, name):
    assert list(read({"a.zip": zipped({"XX.json": ""}).replace(b"XX", stored)})[0]) == [name]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("results.tar.zst", b"\x28\xb5\x2f\xfd", "zstd archive"),
        ("results.zip", b"Rar!\x1a\x07\x00", "RAR archive"),
        ("results.7z", b"7z\xbc\xaf\x27\x1c", "7z archive"),
        ("results.xlsx", zipped({"[Content_Types].xml": "x"}), "Excel workbook"),
        ("results.xlsx", zipped({"other": "x", "[Content_Types].xml": "x"}), "Excel workbook"),
        ("results.csv", b"a,b", 'found "results.csv"; expected a file of type .json'),
        ("results.zip", zipped({}), "found no file"),
        ("results.zip", b"", "cannot be opened as a zip"),
        ("results.zip", zipped(RESULTS)[:-30], "cut off"),
        ("results.zip", with_entry_field(zipped(RESULTS), FLAGS_AT, b"\x01"), "without a password"),
        ("results.zip", zipped(RESULTS, ZIP_BZIP2), "again with Deflate"),
        ("results.zip", zipped(RESULTS, ZIP_STORED).replace(b"[]", b"{}"), "results.json: cannot be unpacked"),
        ("results.zip", zipped({"1.json": "", "2.json": ""}).replace(b"2.json", b"1.json"), '"1.json" more than once'),
        ("a.zip", zipped({"b.zip": zipped({"c.zip": zipped({"d.zip": zipped(RESULTS)})})}), "zip the files just once"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_names_the_cause(name, content, cause):
    assert cause in refused({name: content})


def test_a_missing_path_is_refused(tmp_path):
    with pytest.raises(Refusal, match=r"absent.json: cannot be read \(No such file"):
        read_sources([Source.at(tmp_path / "absent.json")])


def test_the_upload_limit_holds_for_all_files_together():
    files = {"a.json": bytes(600_000), "b.json": bytes(600_000)}
    assert refused(files, upload_megabytes=1) == "a.json, b.json: is 1.1 MB; the limit is 1 MB an upload"


def test_the_unpacked_limit_holds_for_inner_zips_together():
    inner = zipped({"a.json": bytes(600_000)})
    assert "the limit is 1 MB" in refused({"a.zip": zipped({"b.zip": inner, "c.zip": inner})}, unpacked_megabytes=1)


@pytest.mark.parametrize("count", [4, 500])
def test_too_many_files_are_refused(count):
    message = refused({"a.zip": zipped({f"{number}.json": "" for number in range(count)})}, unpacked_files=3)
    assert f"{count} files" in message and message.endswith("the limit is 3")


@pytest.mark.parametrize("declared", [0, 10])
def test_a_zip_that_lies_about_its_size_is_refused_without_being_inflated(declared):
    bomb = with_entry_field(zipped({"a.json": bytes(20 * MEGABYTE)}), SIZE_AT, struct.pack("<I", declared))
    tracemalloc.start()
    try:
        assert "cannot be unpacked" in refused({"a.zip": bomb})
        assert tracemalloc.get_traced_memory()[1] < 3 * MEGABYTE
    finally:
        tracemalloc.stop()


@given(st.integers(0, 130), st.binary(min_size=1, max_size=4))
def test_a_damaged_zip_gives_its_true_content_or_a_refusal(at, damage):
    archive = zipped(RESULTS)
    with suppress(Refusal):
        assert list(read({"a.zip": archive[:at] + damage + archive[at + len(damage) :]})[0].values()) == [b"[]"]
