"""Which samples are private."""

import hashlib

import numpy as np

from evaluation.arrays import Bools
from evaluation.findings import Findings, Problem, Refusal
from evaluation.formats.files import Source
from evaluation.formats.names import SampleIndex
from evaluation.formats.text import cleaned
from evaluation.protocol import Truth


def private_by_list(truth: Truth, source: Source) -> Bools:
    """The samples named in a text file, one a line."""
    numbered = enumerate(map(cleaned, source.text().splitlines()), start=1)
    lines = [(number, name) for number, name in numbered if name]
    findings = Findings()
    index = SampleIndex(truth.samples, truth.dropped_samples)
    found = index.locate(
        [name for _, name in lines], lambda row: (source.name, f"line {lines[row][0]}"), findings, repeats=True
    )
    findings.refuse_if_any()
    private = np.zeros(len(truth.samples), dtype=bool)
    private[found[index.is_scored(found)]] = True
    return _checked(private)


def private_by_share(truth: Truth, *, share: float, seed: str) -> Bools:
    """A sample's side depends only on the seed and its name, or the first name in its cluster."""
    names = truth.samples
    if truth.clusters is not None:
        # Words of one image stay together, under the first of their names.
        clusters = truth.clusters.tolist()
        first_name = dict(sorted(zip(clusters, names, strict=True), reverse=True))
        names = [first_name[cluster] for cluster in clusters]
    lots = b"".join(hashlib.blake2b(name.encode(), key=seed.encode(), digest_size=4).digest() for name in names)
    return _checked(np.frombuffer(lots, dtype="<u4") < share * 2**32)


def _checked(private: Bools) -> Bools:
    if not len(private):
        raise Refusal([Problem("", "split", "this protocol does not score sample by sample, so it has no split")])
    if private.all() or not private.any():
        side = "public" if private.all() else "private"
        raise Refusal([Problem("", "split", f"leaves no {side} sample; expected some on each side")])
    return private
