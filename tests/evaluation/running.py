"""Scores files given as {name: text or bytes}, through the same pipeline as the command line."""

from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from evaluation import pipeline
from evaluation.findings import Refusal
from evaluation.formats.files import Source
from evaluation.registry import load_protocol


@contextmanager
def written(files, encoding=""):
    with TemporaryDirectory() as folder:
        sources = [Source(name, Path(folder) / str(number), encoding) for number, name in enumerate(files)]
        for source, content in zip(sources, files.values(), strict=True):
            source.path.write_bytes(content.encode() if isinstance(content, str) else content)
        yield sources


def evaluate(name, truth, submission, *, limits=None, subsets=None, encoding="", **options):
    protocol = load_protocol(name, options, limits, dict.fromkeys(options, encoding))
    with written(truth, encoding) as truth_sources, written(submission, encoding) as sources:
        parsed, _ = pipeline.read_truth(protocol, truth_sources)
        return pipeline.evaluate(protocol, parsed, sources, subsets)


def metrics(name, truth, submission, **options):
    return evaluate(name, truth, submission, **options).measures[pipeline.ALL_SAMPLES].metrics


def refusal(name, truth, submission, **options):
    with pytest.raises(Refusal) as raised:
        evaluate(name, truth, submission, **options)
    return str(raised.value)
