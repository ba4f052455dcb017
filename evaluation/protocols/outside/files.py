"""The files that a scorer is given. Rubric does not parse them."""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from evaluation.findings import Findings, counted, first_few
from evaluation.formats.files import InputFile
from evaluation.formats.names import EXTENSION
from evaluation.programs.aliases import ALIAS_DIGITS
from evaluation.programs.unpacking import safe_paths
from evaluation.protocol import ExampleReport, Truth

Files = dict[str, bytes]
EXECUTABLE_HEADS = (b"MZ\x90\x00", b"\x7fELF")
ALIAS = re.compile(rf"(i[0-9a-f]{{{ALIAS_DIGITS}}})(\.[a-z0-9]+)?".encode())
WORD = re.compile(rb"[\w-]+")
# A shorter name, or one without both a letter and a digit, could be an answer.
TELLING_NAME = re.compile(rb"(?=.*\d)(?=.*[A-Za-z]).{5,}")


class ScorerTruth(Truth, kw_only=True):
    """`samples` are those that the scorer gave rows for on the example. `report` keeps their names in a closed run."""

    files: Files
    example: Files = {}
    report: ExampleReport = ExampleReport()

    def sample_names(self) -> list[str]:
        """With those of the Robust Reading convention, in which `res_img_7.txt` answers `gt_img_7.txt`."""
        return list(dict.fromkeys([*self.samples, *names_after("gt_", list(self.files))]))


def names_after(prefix: str, paths: Sequence[str]) -> list[str]:
    stems = (PurePosixPath(path).stem for path in paths)
    return [stem.removeprefix(prefix) for stem in stems if stem.startswith(prefix) and stem != prefix]


def contents(files: Sequence[InputFile], findings: Findings, *, keep_folders: bool) -> Files:
    paths = safe_paths([file.name for file in files], findings, unwrap=not keep_folders)
    if len(paths) < len(files):
        findings.refuse("", "", "two files have the same name; expected each name once")
    return {paths[file.name]: file.read() for file in files}


def without_extra_folders(submission: Files, example: Files) -> Files:
    """Drop folders that wrap the whole submission, but only as far as it then matches the example's layout."""
    expected, is_flat = _top_names(example), not any("/" in path for path in example)
    files = submission
    while example and expected.isdisjoint(_top_names(files)):
        if len(_top_names(files)) > 1 or not all("/" in path for path in files):
            return files if is_flat else submission
        files = {path.partition("/")[2]: content for path, content in files.items()}
    return files


def _top_names(files: Files) -> set[str]:
    return {path.partition("/")[0] for path in files}


def type_mismatch(submission: Files, example: Files) -> list[str]:
    """A sentence, if no file has a type that the example has."""
    found, expected = (sorted({_type(name) for name in files}) for files in (submission, example))
    if not expected or set(found) & set(expected):
        return []
    return [f"The upload has files of type {first_few(found)}, and the organizers' example has {first_few(expected)}."]


def json_errors(submission: Files, example: Files) -> list[str]:
    """Rubric's own words on a typo, since the scorer's may be withheld. Some scorers read JSON Lines as `.json`."""
    if not any(_type(name) == ".json" for name in example) or any(_unparsed(example)):
        return []
    return list(_unparsed(submission))


def _unparsed(files: Files) -> Iterator[str]:
    for name in (name for name in files if _type(name) == ".json"):
        try:
            json.loads(files[name].decode())
        except (ValueError, RecursionError) as error:
            yield f"{name} is not valid JSON in UTF-8: {error}"


def unnamed_samples(submission: Files, truth: ScorerTruth) -> list[str]:
    """A sentence, if the submission lacks names of samples that the example spells out."""
    lacking = _words(truth.example) - _words(submission)
    names = [name for name in truth.report.samples if not lacking.isdisjoint(WORD.findall(_stem(name).encode()))]
    return [f"The upload does not name {counted(len(names), 'sample')}: {first_few(names)}."] if names else []


def _words(files: Files) -> set[bytes]:
    texts = [*map(str.encode, files), *files.values()]
    return {word[0].removeprefix(b"res_") for text in texts for word in WORD.finditer(text)}


def is_executable(submission: Files) -> bool:
    return all(_type(name) == ".exe" or content.startswith(EXECUTABLE_HEADS) for name, content in submission.items())


def _type(name: str) -> str:
    return PurePosixPath(name).suffix.lower() or "none"


def with_real_names(output: Files, truth: ScorerTruth, findings: Findings) -> Files:
    """A program knows the samples by aliases, and the scorer by their names. Swap them, in paths and in contents."""
    pairs = zip(truth.samples, truth.report.samples, strict=True)
    names = {alias.encode(): name.encode() for alias, name in pairs}
    stems = {alias.partition(b".")[0]: _stem(name.decode()).encode() for alias, name in names.items()}
    # Names can carry labels, so a program could score well by guessing them.
    if not _words(output).isdisjoint(filter(TELLING_NAME.fullmatch, stems.values())):
        findings.refuse("", "", "the output names a sample otherwise than by the name of its image")

    def swapped(text: bytes) -> bytes:
        return ALIAS.sub(lambda found: names.get(found[0]) or stems.get(found[1], found[1]) + (found[2] or b""), text)

    renamed = {swapped(name.encode()).decode(): swapped(content) for name, content in output.items()}
    paths = safe_paths(renamed, findings, unwrap=False)
    return {paths[name]: content for name, content in renamed.items()}


def _stem(name: str) -> str:
    extension = EXTENSION.search(name.lower())
    return name[: extension.start()] if extension else name
