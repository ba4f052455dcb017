"""Works through many files, two at a time, and reports those that fail."""

import warnings
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from evaluation.findings import Findings
from evaluation.formats.files import InputFile

# Pillow, NumPy and zlib release the interpreter's lock for most of their work.
THREADS = 2
ResultT = TypeVar("ResultT")


class FileError(Exception):
    """What is wrong with a file, for its author. `where` is the place in it, such as "line 7"."""

    def __init__(self, message: str, where: str = "") -> None:
        super().__init__(message)
        self.where = where


def map_files(
    step: Callable[[int], ResultT], files: Mapping[int, InputFile], findings: Findings
) -> Iterator[tuple[int, ResultT]]:
    """Each file's number, and what `step` gives for it. A file whose step raises FileError is reported and left out."""
    pool = ThreadPoolExecutor(THREADS)
    # Pillow warns of odd metadata, and of sizes that the task's own limit rules on.
    with warnings.catch_warnings(action="ignore"):
        try:
            jobs = {number: pool.submit(step, number) for number in files}
            for number, file in files.items():
                try:
                    # Popped, since a failed job's traceback holds the file's content.
                    yield number, jobs.pop(number).result()
                except FileError as error:
                    findings.problem(file.name, error.where, str(error))
        finally:
            pool.shutdown(cancel_futures=True)
