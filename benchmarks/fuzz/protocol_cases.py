"""Cases for each protocol's truth, results and corrections, from its generator and from `TRUTHS`."""

import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import mkdtemp

from benchmarks.fuzz.cases import Case, written
from benchmarks.fuzz.truths import TRUTHS
from evaluation import pipeline
from evaluation.corrections import Correction, Corrections
from evaluation.families import generator_class
from evaluation.findings import Refusal
from evaluation.formats.files import CORRECTIONS_NAME, Source
from evaluation.options import describe
from evaluation.protocol import AnyProtocol, Truth
from evaluation.registry import load_protocol, protocol_class, protocol_names

LIMITS = {"mask_megapixels": 1, "unpacked_megabytes": 4}
Files = Mapping[str, bytes]


def protocol_cases(folder: Path) -> Iterator[Case]:
    for seed in TRUTHS:
        protocol, truth = load_protocol(seed.protocol, seed.options, LIMITS), {seed.name: seed.content}
        yield from _cases(seed.protocol, protocol, truth, seed.results or truth, folder)
    for name in protocol_names():
        for position, (protocol, truth, results) in enumerate(_generated(name, folder)):
            yield from _cases(name, protocol, truth, results, folder)
            if position == 0:
                yield _corrections_case(protocol, truth, results, folder)


def _generated(name: str, folder: Path) -> Iterator[tuple[AnyProtocol, Files, Files]]:
    """The smallest data set that is valid, for each value of each option that is a choice."""
    declared = protocol_class(name)
    if not (generator_type := generator_class(declared)):
        return
    fields = describe(declared.options_type)
    for options in [{}, *({each.name: value} for each in fields for value in each.choices if value != each.default)]:
        protocol = load_protocol(name, options, LIMITS)
        for samples in range(2, 30):
            data = generator_type(protocol).dataset(samples)
            with suppress(Refusal):
                _read(protocol, data.truth, folder)
                yield protocol, data.truth, next(iter(data.results.values()))
                break


def _cases(name: str, protocol: AnyProtocol, truth: Files, results: Files, folder: Path) -> Iterator[Case]:
    """Each changes one file, and leaves the others of its upload as they are."""
    # In a folder of its own, since parsed truth may refer to its files.
    parsed = _read(protocol, truth, Path(mkdtemp(dir=folder)))
    for file, content in _one_of_each_type(truth):
        yield Case(f"{name} {Path(file).suffix}", content, partial(_try_truth, protocol, truth, results, folder, file))
    for files in (results, protocol.sample_files_for(parsed)):
        for file, content in _one_of_each_type(files):
            yield Case(
                f"{name} {Path(file).suffix}", content, partial(_try_results, protocol, parsed, files, folder, file)
            )


def _corrections_case(protocol: AnyProtocol, truth: Files, results: Files, folder: Path) -> Case:
    first, *_, last = _read(protocol, truth, folder).samples
    seeds = [Correction(first, "1"), Correction(first, "A", word=1), Correction(first, "9", field="total")]
    run = partial(_try_truth, protocol, truth, results, folder, CORRECTIONS_NAME)
    for corrections in (*([each] for each in seeds), []):
        with suppress(Refusal):
            run(content := Corrections([last], corrections).as_file())
            break
    return Case("corrections", content, run)


def _one_of_each_type(files: Files) -> list[tuple[str, bytes]]:
    """Files that differ only by a number are of one type."""
    return list({name.translate(dict.fromkeys(b"0123456789")): (name, files[name]) for name in files}.values())[:2]


def _try_truth(protocol: AnyProtocol, files: Files, results: Files, folder: Path, name: str, content: bytes) -> None:
    (folder / "truth").mkdir(exist_ok=True)
    truth = _read(protocol, {**files, name: content}, folder / "truth")
    protocol.summarize(truth)
    with suppress(Refusal):
        _score(protocol, truth, {name: content} if results is files and name in files else results, folder)
    _score(protocol, truth, protocol.sample_files_for(truth), folder)


def _try_results(protocol: AnyProtocol, truth: Truth, files: Files, folder: Path, name: str, content: bytes) -> None:
    changed = {**files, name: content}
    with suppress(Refusal):
        pipeline.read_submission(protocol, _sources(changed, folder), None)
    _score(protocol, truth, changed, folder)


def _read(protocol: AnyProtocol, files: Files, folder: Path) -> Truth:
    return pipeline.read_truth(protocol, _sources(files, folder))[0]


def _score(protocol: AnyProtocol, truth: Truth, files: Files, folder: Path) -> None:
    result = pipeline.evaluate(protocol, truth, _sources(files, folder))
    assert all(map(math.isfinite, result.measures[pipeline.ALL_SAMPLES].flattened().values()))


def _sources(files: Files, folder: Path) -> list[Source]:
    return [written(name, content, folder) for name, content in files.items()]
