import json
import multiprocessing
from pathlib import Path

import pytest
from click.testing import CliRunner

from evaluation import registry
from evaluation.formats.files import Source
from evaluation.protocols.oov.cropped_words import CroppedWords
from evaluation.registry import load_protocol
from portal.cli import main, reading_ahead
from tests.evaluation.scenes import ZOO, zipped

CROSSED = {"transcription": "a", "vertices": [[0, 0], [9, 9], [9, 0], [0, 9]]}
ENTRIES = {
    "oov-end-to-end": [{"image_id": 1, "text": ZOO}, {"image_id": 2, "text": [*ZOO, CROSSED | {"oov": True}]}],
    "oov-cropped-words": [{"text_id": number, "transcription": "PARK", "oov": True} for number in (1, 2)],
}
UPLOADS = {
    "whole": lambda entries: json.dumps(entries[::-1]),
    "in part": lambda entries: json.dumps(entries[:1]),
    "repeated": lambda entries: json.dumps(entries * 2),
    "unknown": lambda entries: json.dumps(entries).replace('_id": 2', '_id": 3'),
    "mistyped": lambda entries: json.dumps([*entries, {}]),
    "cut off": lambda entries: json.dumps(entries)[:-9],
    "in lines": lambda entries: "\n".join(map(json.dumps, entries * 2)),
    "zipped": lambda entries: zipped({"a.json": json.dumps(entries[:1]), "b.json": json.dumps(entries)}),
    "with a note": lambda entries: zipped({"a.json": json.dumps(entries[:1]), "b.md": "Ours"}),
    "a table": lambda _: zipped({"a.csv": "1,PARK\n2,PORK"}),
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(reading_ahead, "LEAST_BYTES", 0)


def save(name, content):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return name


def score(protocol, *arguments):
    run = CliRunner().invoke(main, ["score", protocol, "--truth", "truth.json", *arguments], catch_exceptions=False)
    return run.exit_code, run.stdout, run.stderr


@pytest.mark.parametrize("protocol", ENTRIES)
def test_a_plain_list_gets_a_head_start(protocol):
    sources = [Source.at(save("a.json", json.dumps(ENTRIES[protocol])))]
    with reading_ahead.reading_ahead(load_protocol(protocol), sources) as wait:
        assert wait() is not None


@pytest.mark.parametrize("limit", [[], ["--limit=total_characters=3"]])
@pytest.mark.parametrize("upload", UPLOADS)
@pytest.mark.parametrize("protocol", ENTRIES)
def test_the_output_is_that_of_one_process(protocol, upload, limit, monkeypatch):
    save("truth.json", json.dumps(ENTRIES[protocol]))
    results = save("results.json", UPLOADS[upload](ENTRIES[protocol]))
    with_two = score(protocol, results, *limit)
    monkeypatch.setattr(reading_ahead, "LEAST_BYTES", 10**9)
    assert with_two == score(protocol, results, *limit)


def test_a_fault_of_the_truth_comes_first_and_leaves_no_process():
    save("truth.json", "[]")
    before = set(multiprocessing.active_children())
    status, _, errors = score("oov-end-to-end", save("results.json", "{"))
    assert (status, "in the truth: the list is empty" in errors, "results.json" in errors) == (1, True, False)
    assert set(multiprocessing.active_children()) <= before


class AnyCase(CroppedWords):
    def read_submission(self, files, truth, findings):
        return [text.upper() for text in super().read_submission(files, truth, findings)]


def test_a_subclass_reads_in_its_own_way(monkeypatch):
    entry = registry.EntryPoint("any-case", f"{__name__}:AnyCase", "rubric.protocols")
    monkeypatch.setitem(registry._entry_points(), "any-case", entry)
    save("truth.json", truth := json.dumps(ENTRIES["oov-cropped-words"]))
    _, output, _ = score("any-case", save("results.json", truth.replace("PARK", "park")), "--json")
    assert json.loads(output)["metrics"]["oov_crw"] == 100
