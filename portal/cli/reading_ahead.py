"""Reads a large submission in a second process, while the first reads the truth."""

import pickle
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from tempfile import TemporaryFile
from typing import IO

from evaluation import pipeline
from evaluation.formats.files import Source
from evaluation.limits import MEGABYTE
from evaluation.protocol import AnyProtocol, ReadsAhead

# A smaller one is read in less time than a process takes to start.
LEAST_BYTES = 2 * MEGABYTE

Wait = Callable[[], pipeline.HeadStart | None]


@contextmanager
def reading_ahead(protocol: AnyProtocol, sources: Sequence[Source]) -> Iterator[Wait]:
    """Gives a function that waits for the head start. With none, the submission is read as usual."""
    with ExitStack() as cleanup:
        wait = None
        # An upload may be missing, and a machine may have no temporary folder or no process to spare.
        with suppress(OSError):
            size = sum(source.path.stat().st_size for source in sources)
            # Only a forked process starts fast enough, and only Linux forks safely.
            if ReadsAhead in type(protocol).__bases__ and size >= LEAST_BYTES and sys.platform == "linux":
                wait = _start(protocol, sources, cleanup)
        yield wait or (lambda: None)


def _start(protocol: AnyProtocol, sources: Sequence[Source], cleanup: ExitStack) -> Wait:
    from multiprocessing import get_context  # Slow to import.

    file = cleanup.enter_context(TemporaryFile())  # noqa: SIM115 (closed by the stack)
    child = get_context("fork").Process(target=_write_head_start, args=(protocol, sources, file))
    child.start()
    cleanup.callback(child.join)
    cleanup.callback(child.kill)

    def wait() -> pipeline.HeadStart | None:
        child.join()
        file.seek(0)
        return None if child.exitcode else pickle.load(file)

    return wait


def _write_head_start(protocol: AnyProtocol, sources: Sequence[Source], file: IO[bytes]) -> None:
    # Whatever goes wrong, the first process reads the files itself, and reports it in its usual place.
    with suppress(Exception, KeyboardInterrupt):
        pickle.dump(pipeline.read_ahead(protocol, sources), file, pickle.HIGHEST_PROTOCOL)
        file.flush()
        return
    sys.exit(1)
