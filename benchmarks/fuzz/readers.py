"""Fuzzes the readers and scorers: any bytes must give finite scores or a refusal.

    python -m benchmarks.fuzz.readers SECONDS [FOLDER]

Needs the `fuzz` extra. FOLDER keeps the corpus between runs, and gets each input that fails. An input's first byte
picks a case, and the rest replaces that case's truth or submission.
"""

import gzip
import io
import math
import re
import sys
import tarfile
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from random import Random
from zipfile import ZIP_DEFLATED, ZipFile

import atheris
from openpyxl import Workbook
from PIL import Image

with atheris.instrument_imports(include=["evaluation"]):
    from evaluation import pipeline
    from evaluation.families import generator_class
    from evaluation.findings import Refusal
    from evaluation.formats import tars, workbooks  # noqa: F401  Imported late otherwise, and so not instrumented.
    from evaluation.formats.files import Source
    from evaluation.protocol import AnyProtocol, Truth
    from evaluation.registry import load_protocol, protocol_class, protocol_names

    for protocol_name in protocol_names():
        protocol_class(protocol_name)

LONGEST_INPUT = 4_000
LIMITS = {"mask_megapixels": 1, "unpacked_megabytes": 4}
TOKEN = re.compile(rb"[\w.]+|.", re.DOTALL)
ODD_TOKENS = [
    *(bytes([character]) for character in b',;|\t\n "#/\\<>[]{}-'),
    *b"0 1 2 12 0,5 1e308 1e-320 4e6 99999999999999999999 nan inf null ### id FILENAME a.tif".split(),
    *map(str.encode, "²٣“\ufeff"),
]
WORD = b'{"transcription": "WORD", "oov": true, "vertices": [[10, 10], [90, 10], [90, 30], [10, 30]]}'
QUADS = b'10,10,90,10,90,30,10,30,"WORD"\n0,40,50,40,50,60,0,60,###\n'
BOXES = (
    b'<dataset><image name="img_1.jpg"><size width="160" height="120"/><region><object x="20" y="20" width="50" '
    b'height="30"/><object x="80" y="22" width="60" height="30" reject="true"/></region></image></dataset>'
)
SHEET = (
    b'<worksheet><sheetData><row r="1"><c r="A1" t="str"><v>id</v></c><c t="inlineStr"><is><t>label</t></is></c></row>'
    b'<row><c r="A2"><v>1</v></c><c r="B2" s="0"><v>2</v></c></row></sheetData></worksheet>'
)


def mask() -> bytes:
    image, saved = Image.new("1", (160, 120)), io.BytesIO()
    image.paste(1, (20, 20, 100, 50))
    image.save(saved, "PNG")
    return saved.getvalue()


def zipped(files: dict[str, bytes]) -> bytes:
    saved = io.BytesIO()
    with ZipFile(saved, "w", ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return saved.getvalue()


def tarred(name: str, content: bytes) -> bytes:
    entry = tarfile.TarInfo(name)
    entry.size = len(content)
    return entry.tobuf() + content.ljust(2 * tarfile.BLOCKSIZE, b"\0")


@cache
def empty_workbook() -> dict[str, bytes]:
    saved = io.BytesIO()
    Workbook().save(saved)
    with ZipFile(saved) as archive:
        return {name: archive.read(name) for name in archive.namelist() if "theme" not in name}


def workbook_around(sheet: bytes) -> bytes:
    """A checksum would stop every change to a whole workbook, so only its sheet is fuzzed."""
    return zipped(empty_workbook() | {"xl/worksheets/sheet1.xml": sheet})


TRUTHS = (
    ("oov-end-to-end", "truth.json", b'[{"image_id": 1, "text": [%b]}]' % WORD),
    ("oov-cropped-words", "truth.json", b'[{"text_id": 1, "image_id": "a", "transcription": "WORD", "oov": true}]'),
    ("icdar2015-localization", "gt_img_1.txt", QUADS),
    ("icdar2015-end-to-end", "gt_img_1.txt", b"x1,y1,x2,y2,x3,y3,x4,y4,text\n" + QUADS),
    ("clamm-crisp", "truth.csv", b"FILENAME;SCRIPT_TYPE\na.tif;1\nb.tif;Caroline\nc.tif;2\n"),
    ("clamm-fuzzy", "truth.csv", b"1,1,2\n2,1\n3,3,2\n"),
    ("cvsi", "EngHinBen.txt", b"D:\\a.jpg | Eng\nb.jpg | Hin\n"),
    ("classification", "truth.csv", b',id,label\n0,1,letter\n1,2,"a, b"\n'),
    ("classification", "truth.zip", zipped({"set/truth.csv": b"id,label\n1,a\n2,b\n"})),
    ("classification", "truth.tar", tarred("sét/truth.csv", b"id,label\n1,a\n2,b\n")),
    ("classification", "truth.csv.gz", gzip.compress(b"id,label\n1,a\n2,b\n")),
    ("classification", "truth.json", b'{"1": "a", "2": {"label": 3}}'),
    ("classification", "truth.jsonl", b'{"id": 1, "label": "a", "p": [1, 2]}\n{"id": 2, "label": "b"}\n'),
    ("classification", "truth.xlsx", SHEET),
    ("clamm-fuzzy", "truth.json", b'{"a.tif": [1, 2], "b.tif": [3, 1]}'),
    ("clamm-crisp", "truth.xlsx", SHEET),
    ("oov-cropped-words", "truth.json", b'{"all": [{"text_id": 1, "transcription": "WORD", "oov": "1"}]}'),
    ("oov-cropped-words", "truth.csv", "text_id,transcription,oov,image_id\n1,中文,0,1\n2,A,true,1\n".encode("gbk")),
    ("evaltex", "truth.xml", BOXES),
    ("evaltex", "gt_img_1.txt", b',left,top,right,bottom,text\n0,20,20,99,49,"WORD"\n'),
    ("evaltex", "gt_img_1.txt", b'20, 20, 99, 49, "WORD"\n20 70 60 90 "###"\n'),
    ("evaltex", "img_1.png", mask()),
)


@dataclass(frozen=True)
class Case:
    """A file to fuzz, as a submission against `truth`, or else as truth that is then sent as its own answer."""

    protocol: AnyProtocol
    name: str
    seed: bytes
    truth: Truth | None

    def run(self, content: bytes, folder: Path) -> None:
        sources = [written(self.name, content, folder)]
        truth = self.truth or pipeline.read_truth(self.protocol, sources)[0]
        self.protocol.summarize(truth)
        try:
            result = pipeline.evaluate(self.protocol, truth, sources)
            assert all(map(math.isfinite, result.measures[pipeline.ALL_SAMPLES].flattened().values()))
        finally:
            pipeline.read_submission(self.protocol, sources, None)


def written(name: str, content: bytes, folder: Path) -> Source:
    path = folder / "input"
    path.write_bytes(workbook_around(content) if name.endswith(".xlsx") else content)
    return Source(name, path, "gbk")


def generated_truths() -> list[tuple[str, str, bytes]]:
    """For the protocols that have no case in TRUTHS: their generator's truth of two samples, or else of one."""
    truths = []
    for name in sorted(set(protocol_names()) - {protocol for protocol, _, _ in TRUTHS}):
        if generator_type := generator_class(protocol_class(name)):
            sets = [generator_type(load_protocol(name)).dataset(samples).truth for samples in (2, 1)]
            truths += [(name, *file) for files in sets if len(files) == 1 for file in files.items()][:1]
    return truths


def all_cases(folder: Path) -> list[Case]:
    cases = []
    for protocol_name, name, content in (*TRUTHS, *generated_truths()):
        protocol = load_protocol(protocol_name, limits=LIMITS)
        truth, _ = pipeline.read_truth(protocol, [written(name, content, folder)])
        cases += [Case(protocol, name, content, None), Case(protocol, name, content, truth)]
        cases += [Case(protocol, *sample, truth) for sample in protocol.sample_files_for(truth).items()]
    return cases


def mutate(data: bytes, longest: int, seed: int) -> bytes:
    """Random bytes seldom leave a text readable, so most changes move whole tokens."""
    choose = Random(seed)
    tokens = TOKEN.findall(data[1:])
    if not tokens or choose.random() < 0.3:
        return bytes(atheris.Mutate(data, longest))
    for _ in range(choose.randint(1, 3)):
        start = choose.randrange(len(tokens) + 1)
        copied = tokens[choose.randrange(len(tokens) + 1) :][: choose.randrange(12)]
        tokens[start : start + choose.randrange(3)] = choose.choice([copied, [choose.choice(ODD_TOKENS)]])
    return (data[:1] + b"".join(tokens))[:longest]


def main(seconds: int, corpus: Path, scratch: Path) -> None:
    corpus.mkdir(parents=True, exist_ok=True)
    cases = all_cases(scratch)
    for number, case in enumerate(cases):
        (corpus / f"seed-{number}").write_bytes(bytes([number]) + case.seed)

    def try_input(data: bytes) -> None:
        with suppress(Refusal):
            cases[sum(data[:1]) % len(cases)].run(data[1:], scratch)

    flags = [f"-max_total_time={seconds}", f"-max_len={LONGEST_INPUT}", "-timeout=20", f"-artifact_prefix={corpus}/"]
    atheris.Setup([sys.argv[0], *flags, str(corpus)], try_input, custom_mutator=mutate)
    atheris.Fuzz()


if __name__ == "__main__":
    # libFuzzer ends the process itself, so a temporary folder could not be cleared away.
    work = Path(sys.argv[2] if len(sys.argv) > 2 else tempfile.mkdtemp(prefix="rubric-fuzz-"))
    main(int(sys.argv[1]), work / "corpus", work)
