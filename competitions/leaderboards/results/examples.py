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
    others = Phase.objects.filter(task__competition=phase.competition_id).exclude(pk=phase.original.pk)
    for other in others.exclude(setup=None).select_related("task", "setup"):
        if other.setup and (other.has_split or other.has_closed_set) and share_truth(setup, other.setup):
            raise NoExample(f'"{other}" has the same truth, and keeps some or all of its samples secret.')
    pictures = PhasePictures(Viewer(AnonymousUser(), phase.task.competition), phase, prepared.truth)
    if not pictures.may_trace(sample):
        raise NoExample("Its picture is in a closed test set, or a closed set is still being read.")
    key = repr((setup.cache_key, sample, pictures.version, pictures.has(sample), RELEASE))

    def draw() -> str:
        with suppress(Refusal):
            return example(prepared.protocol, prepared.truth, sample, pictures)
        return ""

    path = cached_file(f"example-{hashlib.sha256(key.encode()).hexdigest()}", lambda file: file.write(draw().encode()))
    if not (html := path.read_text(encoding="utf-8")):
        raise NoExample("This protocol cannot draw a sample's truth. Put a figure in the task's description instead.")
    return Example(phase, prepared.truth.samples[sample], mark_safe(html))


def _named(name: str, samples: list[str]) -> int:
    """Case and a file's extension count only where samples differ by nothing else."""
    if name in samples:
        return samples.index(name)
    stem = EXTENSION.sub("", name.casefold())
    found = [index for index, sample in enumerate(samples) if EXTENSION.sub("", sample.casefold()) == stem]
    if len(found) != 1:
        raise NoExample(f"The truth has no sample {quoted(name)}. Its names are like {quoted(samples[0])}.")
    return found[0]
