"""Finds truth among the files that programs would get. Text has no metadata to take out, so it is looked into."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Sequence

from cachetools import LRUCache, cached

from competitions.catalog.images.archives import ImageArchive, shared_rows
from competitions.catalog.models import Phase, ScoringSetup
from competitions.catalog.prepared import prepare
from evaluation.findings import Refusal, quoted
from evaluation.programs.metadata import TEXT_SUFFIXES, is_text

MOST_SAMPLES = 200
# Some inputs do equal their truth, such as the lines that need no correction.
NEARLY_ALL = 0.9
# A string in JSON, the text or an attribute of an XML element, a line, or a cell.
VALUE = re.compile(r'[^"<>\t\r\n,]+')


def leak_in(phase: Phase, rows: Sequence[Sequence[int]]) -> str:
    """What would give truth away, if anything. `rows` are the phase's `sample_rows`. Raises Refusal."""
    assert phase.images and phase.setup
    archive = ImageArchive.of(phase.images)
    if not (archive.other_types or archive.shared_names):
        return ""
    setups = ScoringSetup.objects.filter(phase__task__competition=phase.competition_id)
    truths = set().union(*map(_truth_digests, setups))
    for name, row in shared_rows(archive).items():
        if _digest(archive.shared_part.read(row)) in truths:
            return f"The shared file {quoted(name)} is a truth file. Take it out of the shared files."
    prepared = prepare(phase.setup)
    # The answer to a question is in its document by design.
    labels = None if prepared.protocol.prompts(prepared.truth) else prepared.protocol.labels(prepared.truth)
    for suffix, texts in _some_texts(archive, rows).items():
        mend = f"Take the {suffix} files out of the set's types, or the truth out of them."
        if sum(_digest(text) in truths for _, text in texts) >= NEARLY_ALL * len(texts):
            return f"The samples' {suffix} files are truth files. {mend}"
        if labels and _hold_labels(texts, labels):
            return f"The samples' {suffix} files hold their labels, such as {quoted(labels[texts[0][0]])}. {mend}"
    return ""


def _some_texts(archive: ImageArchive, rows: Sequence[Sequence[int]]) -> dict[str, list[tuple[int, bytes]]]:
    """By suffix, the text files of samples from all over the set, each with its sample."""
    names, texts = archive.listing().names, defaultdict(list)
    for sample in range(0, len(rows), len(rows) // MOST_SAMPLES + 1):
        for row in rows[sample]:
            is_candidate = row >= 0 and names[row].lower().endswith(TEXT_SUFFIXES)
            if is_candidate and is_text(names[row], content := archive.read(row)):
                texts["." + names[row].lower().rpartition(".")[2]].append((sample, content))
    return texts


def _hold_labels(texts: Sequence[tuple[int, bytes]], labels: Sequence[str]) -> bool:
    """A value that the other classes' files have as well, as a list of all classes or a digit, tells nothing."""
    holders = defaultdict(list)
    wanted = {labels[sample].casefold() for sample, _ in texts}
    for sample, text in texts:
        for value in wanted.intersection(map(str.strip, VALUE.findall(text.decode(errors="replace").casefold()))):
            holders[value].append(labels[sample].casefold() == value)
    telling = sum(sum(own) for own in holders.values() if sum(own) >= NEARLY_ALL * len(own))
    return telling >= NEARLY_ALL * len(texts)


@cached(LRUCache(64), key=lambda setup: setup.cache_key)
def _truth_digests(setup: ScoringSetup) -> frozenset[bytes]:
    """Of each file as it was uploaded, and of each in an archive."""
    try:
        return frozenset(_digest(content) for _, content in prepare(setup).read_truth_files())
    except Refusal:
        # An earlier setup, whose protocol is gone.
        return frozenset()


def _digest(content: bytes) -> bytes:
    """Line ends and spacing do not count."""
    return hashlib.sha256(b"".join(content.removeprefix(b"\xef\xbb\xbf").split())).digest()
