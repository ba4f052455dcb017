"""The sample that an organizer shows on a task's page, with its truth. Everyone gets the same one, or none."""

import hashlib
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from django.contrib.auth.models import AnonymousUser
from django.utils.safestring import SafeString, mark_safe

from competitions.catalog.fingerprints import share_truth
from competitions.catalog.host_cache import cached_file
from competitions.catalog.models import Phase
from competitions.catalog.prepared import RELEASE, prepare
from competitions.catalog.versions import is_installed
from competitions.leaderboards.results.pictures import PhasePictures
from competitions.participants.access import Viewer
from evaluation.findings import Refusal, quoted
from evaluation.formats.names import EXTENSION
from evaluation.reports.examples import example


class Example(NamedTuple):
    phase: Phase
    name: str
    html: SafeString


class NoExample(Exception):
    """The text is for organizers alone."""


def examples_of(phases: Iterable[Phase]) -> list[Example]:
    """Checked each time, since the truth, the split or a closed set may have changed since one was chosen."""
    examples = []
    for phase in phases:
        with suppress(NoExample, Refusal):
            examples += [example_of(phase)] if phase.example_sample else []
    return examples


def example_of(phase: Phase) -> Example:
    """Raises NoExample, or Refusal if the truth cannot be read just now."""
    setup = phase.active_setup
    if phase.has_closed_set:
        raise NoExample("A closed test set shows none of its samples. Choose one in the task's trial phase.")
    if not (setup and is_installed(setup)):
        raise NoExample("The phase needs its truth first.")
    prepared = prepare(setup)
    sample = _named(phase.example_sample, prepared.truth.samples)
    if prepared.private[sample]:
        raise NoExample("This sample is in the private split. Choose one of the public split.")
    public, name = Viewer(AnonymousUser(), phase.task.competition), prepared.truth.samples[sample]
    pictures = PhasePictures(public, phase, prepared.truth)
    if not pictures.may_trace(sample):
        raise NoExample("Its picture is in a closed test set, or a closed set is still being read.")
    others = Phase.objects.filter(task__competition=phase.competition_id).exclude(pk=phase.original.pk)
    for other in others.exclude(setup=None).select_related("task", "setup"):
        if other.setup and (other.has_split or other.has_closed_set) and share_truth(setup, other.setup):
            raise NoExample(f'"{other}" has the same truth, and keeps some or all of its samples secret.')
        if other.has_split and pictures.has(sample) and pictures.read(sample) in _private_pictures(public, other, name):
            raise NoExample(f'This sample is in the private split of "{other}".')
    key = repr((setup.cache_key, sample, pictures.version, pictures.has(sample), RELEASE))

    def draw() -> str:
        with suppress(Refusal):
            return example(prepared.protocol, prepared.truth, sample, pictures)
        return ""

    path = cached_file(f"example-{hashlib.sha256(key.encode()).hexdigest()}", lambda file: file.write(draw().encode()))
    if not (html := path.read_text(encoding="utf-8")):
        raise NoExample("This protocol cannot draw a sample's truth. Put a figure in the task's description instead.")
    return Example(phase, name, mark_safe(html))


def _named(name: str, samples: list[str]) -> int:
    """Case and a file's extension count only where samples differ by nothing else."""
    if name in samples:
        return samples.index(name)
    found = _named_like(name, samples)
    if len(found) != 1:
        raise NoExample(f"The truth has no sample {quoted(name)}. Its names are like {quoted(samples[0])}.")
    return found[0]


def _named_like(name: str, samples: list[str]) -> list[int]:
    stem = EXTENSION.sub("", name.casefold())
    return [index for index, sample in enumerate(samples) if EXTENSION.sub("", sample.casefold()) == stem]


def _private_pictures(viewer: Viewer, phase: Phase, name: str) -> list[bytes]:
    """Of the samples of this name. `share_truth` misses sets that have only a few samples in common."""
    assert phase.setup
    prepared = prepare(phase.setup)
    pictures = PhasePictures(viewer, phase, prepared.truth)
    return [pictures.read(index) for index in _named_like(name, prepared.truth.samples) if prepared.private[index]]
