import bz2
import gzip
import lzma
import tarfile
import tracemalloc
from contextlib import suppress
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evaluation.findings import Findings, Refusal
from evaluation.formats.files import Source, open_files
from evaluation.limits import MEGABYTE, Limits
from tests.evaluation.formats.packing import entry, tarred
from tests.evaluation.formats.test_files import RESULTS, read, read_sources, refused
from tests.evaluation.running import evaluate, metrics, written
from tests.evaluation.scenes import zipped

TWO = tarred({"a.json": "a" * 600, "b.json": "b"})
SECOND_HEADER = 3 * tarfile.BLOCKSIZE
MAC = {"./._results.json": "x", "./.DS_Store": "x", "./results.json": "[]"}
PACKINGS = {
    "results.tar": tarred(RESULTS),
    "results.TGZ": tarred(RESULTS, "gz"),
    "results.tar.bz2": tarred(RESULTS, "bz2"),
    "results.tar.xz": tarred(RESULTS, "xz"),
    "gnu.tar": tarred(RESULTS, format=tarfile.GNU_FORMAT),
    "mac.tar.gz": tarred(MAC, "gz", before=[entry(".", type=tarfile.DIRTYPE)]),
    "git.tar": tarred(RESULTS, pax_headers={"comment": "a commit"}),
    "unpacked by a browser.tar.gz": tarred(RESULTS),
    "upload": tarred(RESULTS, "gz"),
    "misnamed.zip": tarred(RESULTS, "gz"),
    "misnamed.tar.gz": zipped(RESULTS),
    "results.json.gz": gzip.compress(b"[]"),
    "results.json.bz2": bz2.compress(b"[]"),
    "results.json.xz": lzma.compress(b"[]"),
    "results.json": gzip.compress(b"[") + gzip.compress(b"]"),
    "results.json.tar.gz": gzip.compress(b"[]"),
    "tar inside.zip": zipped({"inner.tgz": tarred(RESULTS, "gz")}),
    "zip inside.tar": tarred({"inner.zip": zipped(RESULTS)}),
    "gzip inside.zip": zipped({"results.json.gz": gzip.compress(b"[]")}),
}


@pytest.mark.parametrize("name", PACKINGS)
def test_any_packing_gives_the_same_files(name):
    assert read({name: PACKINGS[name]}) == (RESULTS, [])


@pytest.mark.parametrize("layout", [tarfile.PAX_FORMAT, tarfile.GNU_FORMAT])
def test_long_names_and_large_files_come_back_whole(layout):
    files = {f"{'é' * 200}/b.json": Random(1).randbytes(2 * MEGABYTE + 1), "a.json": b"", "c.json": bytes(512)}
    assert read({"a.tar": tarred(files, format=layout)}) == (files, [])


def test_a_folder_is_read_with_its_compressed_files_or_its_tar(tmp_path):
    (tmp_path / "a.tgz").write_bytes(tarred({"a.json": "a"}, "gz"))
    assert read_sources([Source.at(tmp_path)]) == ({"a.json": b"a"}, [])
    (tmp_path / "a.tgz").rename(tmp_path / "b.json.gz").write_bytes(gzip.compress(b"b"))
    assert read_sources([Source.at(tmp_path)]) == ({"b.json": b"b"}, [])


def test_code_and_a_compressed_copy_beside_the_results_stay_closed():
    extras = {"code.tgz": tarred({"config.json": "{}"}, "gz"), "results.json.gz": gzip.compress(b"[]")}
    warning = 'Skipped 2 files not of type .json: "code.tgz", "results.json.gz".'
    assert read({"a.zip": zipped(RESULTS | extras)}) == (RESULTS, [warning])


SENT_BESIDE = {
    "code": tarred({"train.py": "", "loss.csv": "1,0.5"}, "gz"),
    "copy": tarred({"results/a.csv": "1,b"}, "gz"),
}


@pytest.mark.parametrize("tar", SENT_BESIDE.values(), ids=SENT_BESIDE)
def test_a_tar_of_code_or_a_copy_that_is_sent_beside_the_results_is_skipped(tar):
    files = {"a.csv": "id,label\n1,a"}
    result = evaluate("classification", files | {"x.tar.gz": tar}, {"x.tar.gz": tar} | files)
    [warning] = result.warnings
    assert (result.measures["all"].metrics["accuracy"], warning.endswith('"x.tar.gz".')) == (100, True)


def test_archives_of_further_answers_are_read_beside_the_others():
    files = {"a.csv": "1,a", "b.tgz": tarred({"b.csv": "2,a"}, "gz"), "c.csv (1).gz": gzip.compress(b"3,a")}
    assert metrics("classification", {"t.csv": "id,label\n1,a\n2,a\n3,a"}, files)["accuracy"] == 100


def test_a_stated_encoding_reaches_into_a_tar():
    answers = {"a.tgz": tarred({"a.csv": "1,да".encode("cp1251")}, "gz")}
    assert metrics("classification", {"t.csv": "id,label\n1,да"}, answers, encoding="windows-1251")["accuracy"] == 100


def test_with_no_suffixes_outer_tars_are_opened_unless_only_zips_are_wanted():
    files = {"a.tgz": tarred({"inner.tar": TWO}, "gz"), "b.csv.gz": gzip.compress(b"b")}
    assert read(files, suffixes=())[0] == {"inner.tar": TWO, "b.csv": b"b"}
    with written(files) as sources, open_files(sources, (), Limits(), Findings(), zips_only=True) as unopened:
        assert {file.name: file.read() for file in unopened} == files


@pytest.mark.parametrize("kind", [tarfile.SYMTYPE, tarfile.LNKTYPE, tarfile.CHRTYPE, tarfile.FIFOTYPE])
def test_a_link_or_a_device_is_never_followed(kind):
    def with_entry(name):
        return {"a.tar": tarred(RESULTS, before=[entry(name, type=kind, linkname="results.json")])}

    assert 'holds "b.json" as a link or a device' in refused(with_entry("b.json"))
    assert read(with_entry("latest.pt")) == (RESULTS, ['Skipped 1 file not of type .json: "latest.pt".'])


FAULTS = {
    "ends inside a file": TWO[:700],
    "does not end as a tar does": TWO[:SECOND_HEADER],
    "cut off": gzip.compress(TWO)[:-9],
    "CRC check failed": gzip.compress(TWO)[:-8] + bytes(8),
    "cannot be unpacked": TWO[:SECOND_HEADER] + b"c" + TWO[SECOND_HEADER + 1 :],
    "as a tar does": TWO + TWO,
    '"a.json" more than once': tarred({"a.json": "", "./a.json": ""}),
    "as a sparse file": entry("a.json", type=tarfile.GNUTYPE_SPARSE).tobuf(tarfile.GNU_FORMAT) + bytes(1024),
    "without --sparse": tarred({}, before=[entry("a.json", pax_headers={"GNU.sparse.map": "0,0"})]),
    "negative size": entry("a.json", size=-512).tobuf(tarfile.GNU_FORMAT) + bytes(1024),
    "limit of 65,536 bytes": tarred({"a" * 70_000: ""}, "gz"),
    "found no file": tarred({}),
    "named as an archive, but is none": b"[]",
    "inside 3 others": tarred({"b.tar": tarred({"c.zip": zipped({"d.json.gz": gzip.compress(b"")})})}),
}


@pytest.mark.parametrize("cause", FAULTS)
def test_a_refusal_names_the_cause(cause):
    assert cause in refused({"a.tar.gz": FAULTS[cause]})


@pytest.mark.parametrize(
    "pack",
    [
        lambda data: {"a.json.gz": gzip.compress(data, 1)},
        lambda data: {"a.tgz": tarred({"a.json": data}, "gz", compresslevel=1)},
        lambda data: {"a.tgz": tarred({".git/pack": data, **RESULTS}, "gz", compresslevel=1)},
    ],
    ids=["one file", "tar", "clutter"],
)
def test_a_bomb_is_refused_without_being_held(pack):
    bomb = pack(bytes(40 * MEGABYTE))
    read({"first.tar": TWO})  # Imports the reader.
    tracemalloc.start()
    try:
        assert refused(bomb, unpacked_megabytes=20).endswith("the limit is 20 MB")
        assert tracemalloc.get_traced_memory()[1] < 10 * MEGABYTE
    finally:
        tracemalloc.stop()


def test_long_headers_count_as_unpacked_size():
    folders = [entry("a" * 60_000, type=tarfile.DIRTYPE)] * 20
    assert refused({"a.tgz": tarred(RESULTS, "gz", before=folders)}, unpacked_megabytes=1).endswith("limit is 1 MB")


@pytest.mark.parametrize(("count", "kind"), [(4, tarfile.REGTYPE), (500, tarfile.DIRTYPE)])
def test_too_many_entries_are_refused(count, kind):
    entries = [entry(f"{number}.json", type=kind) for number in range(count)]
    assert refused({"a.tgz": tarred({}, "gz", before=entries)}, unpacked_files=3).endswith("the limit is 3")


def test_a_tar_is_inflated_once_whatever_the_order_of_its_files(monkeypatch):
    files = {f"{number}.json": b"[]" for number in reversed(range(300))}
    packed, sizes, inflate = tarred(files, "gz"), [], gzip.GzipFile.read
    monkeypatch.setattr(gzip.GzipFile, "read", lambda *given: sizes.append(len(data := inflate(*given))) or data)
    assert read({"a.tgz": packed})[0] == files
    assert sum(sizes) == len(tarred(files)) + tarfile.BLOCKSIZE


@given(st.sampled_from(["gz", "bz2", "xz"]), st.integers(0, 150), st.binary(min_size=1, max_size=4))
def test_a_damaged_tar_gives_its_true_content_or_a_refusal(compression, at, damage):
    archive = tarred(RESULTS, compression)
    with suppress(Refusal):
        assert read({"a.tgz": archive[:at] + damage + archive[at + len(damage) :]})[0] == RESULTS
