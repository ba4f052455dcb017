"""Making scoring setups. Truth is validated on the spot, and nothing is kept of truth that is refused."""

import re
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import compress
from typing import Any, NamedTuple

import msgspec
from django.core.files import File
from django.core.files.base import ContentFile

from competitions.accounts.models import User
from competitions.catalog.examples import ExampleRun
from competitions.catalog.fingerprints import fingerprint_files
from competitions.catalog.models import (
    Phase,
    ScoringSetup,
    StoredFile,
    Subset,
    Task,
    TruthVersion,
    lock_competition,
    new_secret,
)
from competitions.catalog.prepared import Prepared, configured_protocol, prepare, private_by_share
from competitions.catalog.runtimes import scorer_runtime
from competitions.catalog.site_limits import check_protocol
from competitions.catalog.storage import joint_digest, saving_rows, store, write_files
from evaluation.findings import Refusal, counted, first_few, refuse
from evaluation.formats.names import UNKNOWN, SampleIndex
from evaluation.packing import pack
from evaluation.protocol import Truth

# A shorter label, such as "1" or "a", turns up in names by chance.
SHORTEST_LABEL = 3
SEPARATORS = re.compile(r"[\W_]+")
# The list of private samples that Rubric itself writes, so that corrected truth moves none.
KEPT_SIDES = "private-samples.txt"
SIDES_UNKNOWN = (
    "the truth in use no longer reads, so adding or dropping samples could move a whole image across the split; "
    "correct it with the same samples and switch, and add or drop them in a second correction"
)


class Rules(NamedTuple):
    protocol: str
    options: dict[str, Any]


@dataclass(frozen=True)
class Split:
    """Private samples by a list or by a share; with neither, there is no split."""

    private_list: StoredFile | None = None
    share: float = 0
    seed: str = ""


def rules_of(scored: Task | ScoringSetup) -> Rules:
    return Rules(scored.protocol, scored.options)


def create_setup(phase: Phase, **settings: Any) -> ScoringSetup:
    """With the settings of `draft_setup`. It is not in use until `organizing.rescoring.adopt` is given it."""
    with ExitStack() as undo:
        setup, new_files = draft_setup(phase, undo, **settings)
        save_setup(setup, new_files, undo)
    return setup


def draft_setup(
    phase: Phase,
    undo: ExitStack,
    *,
    truth_files: Sequence["File[Any]"] = (),
    encoding: str = "",
    dropped_samples: Sequence[str] = (),
    example: StoredFile | None = None,
    split: Split | None = None,
    rules: Rules | None = None,
    note: str = "",
    actor: User | None = None,
) -> tuple[ScoringSetup, list[StoredFile]]:
    """An unsaved setup, and its new truth files. It takes seconds, so call it before the transaction. Raises Refusal.

    Rules default to the task's present ones, and truth, example and split to the phase's latest.
    """
    task = phase.task
    latest = phase.next_setup or phase.setup
    if split is None:
        split = Split(latest.private_list, latest.private_share) if latest else Split()
    rules = rules or rules_of(task)
    protocol = configured_protocol(rules.protocol, rules.options, task.limits)
    runtimes = task.competition.own_runtimes()
    check_protocol(protocol, runtimes)
    setup = ScoringSetup(
        phase=phase,
        protocol=rules.protocol,
        protocol_version=protocol.version,
        options=rules.options,
        limits=task.limits,
        example=example or (latest.example if latest and protocol.takes_example else None),
        private_list=split.private_list,
        private_share=split.share,
        split_seed=split.seed or (latest and latest.split_seed) or new_secret(),
    )
    new_files = write_files(truth_files, undo, encoding=encoding)
    if new_files:
        setup.truth = TruthVersion(
            phase=phase,
            digest=joint_digest(new_files),
            dropped_samples=list(dropped_samples),
            note=note,
            uploaded_by=actor,
        )
    else:
        assert latest, "The first setup needs truth."
        setup.truth = latest.truth
    if setup.example:
        runtime = runtimes.get(scorer_runtime(protocol))
        run = ExampleRun(*rules, setup.limits, new_files or list(setup.truth.files.all()), setup.example, runtime)
        report = run.report(protocol.sandbox_needs.seconds if protocol.sandbox_needs else 0)
        [setup.example_report] = write_files([ContentFile(pack(report), name="example-report.msgpack")], undo)
    if not protocol.metrics:
        refuse("", "", "The task has no columns yet. Give an example submission, which suggests some.")
    if setup.has_split and (reason := protocol.why_no_split()):
        refuse("", "split", reason)
    if new_files and phase.setup:
        _carry_over_samples(phase.setup, setup, prepare(setup, new_files).truth)
    _describe(setup, prepare(setup, new_files))
    return setup, new_files


def save_setup(setup: ScoringSetup, new_files: list[StoredFile], undo: ExitStack) -> None:
    unsaved = [*new_files, *filter(None, [setup.example_report])]
    with saving_rows(unsaved, undo), lock_competition(setup.phase.competition_id):
        if new_files:
            setup.truth.number = setup.phase.truth_versions.count() + 1
            setup.truth.save()
            setup.truth.files.set(new_files)
        setup.save()


def upgraded_copy(setup: ScoringSetup) -> ScoringSetup:
    """The same truth, split and options under the installed version of the protocol, unsaved. Raises Refusal."""
    kept = ["phase", "truth", "protocol", "options", "limits", "private_list", "private_share", "split_seed"]
    kept += ["example", "example_report"]
    copy = ScoringSetup(**{name: getattr(setup, name) for name in kept})
    prepared = prepare(copy)
    copy.protocol_version = prepared.protocol.version
    _describe(copy, prepared)
    return copy


def _carry_over_samples(in_use: ScoringSetup, setup: ScoringSetup, corrected: Truth) -> None:
    """Under corrected truth, entries stay valid and private samples private."""
    try:
        earlier = prepare(in_use)
        setup.truth.dropped_samples = _dropped_samples(earlier.truth, corrected)
        listed = _list_keeping_sides(earlier, setup, corrected)
    except Refusal:
        # The truth in use no longer reads after an upgrade, so the organizer has named the samples that go.
        named = {*in_use.truth.dropped_samples, *setup.truth.dropped_samples}
        setup.truth.dropped_samples = sorted(named.difference(corrected.sample_names()))
        drops = set(setup.truth.dropped_samples).difference(in_use.truth.dropped_samples)
        adds = len(corrected.samples) > in_use.sample_count
        if corrected.clusters is not None and _is_same_random_split(in_use, setup) and (drops or adds):
            refuse("", "split", SIDES_UNKNOWN)
        return
    if listed:
        setup.private_list, setup.private_share = listed, 0


def _describe(setup: ScoringSetup, prepared: Prepared) -> None:
    protocol, truth = prepared.protocol, prepared.truth
    summary = protocol.summarize(truth)
    if setup.has_split:
        summary |= {f"{subset.label} samples": int(prepared.subsets[subset].sum()) for subset in Subset}
    if dropped := truth.dropped_samples:
        summary["Dropped samples, whose answers are ignored"] = f"{counted(len(dropped), 'name')}: {first_few(dropped)}"
    if truth.set_aside:
        if not all(chosen.any() for chosen in prepared.subsets.values()):
            refuse("", "split", "the samples that are set aside leave one side empty")
        names = [truth.samples[sample] for sample in truth.set_aside]
        summary["Set aside, and not scored"] = f"{counted(len(names), 'sample')}: {first_few(names)}"
    setup.summary = list(summary.items())
    setup.warnings = prepared.warnings + label_leak_warnings(truth.samples, protocol.labels(truth))
    setup.fingerprints = [fingerprint_files(prepared)]
    setup.sample_count = len(truth.samples)
    setup.declared_columns = msgspec.to_builtins([*protocol.metrics, *protocol.breakdown_columns(truth)])
    setup.declared_rankings = msgspec.to_builtins(list(protocol.rankings))
    setup.added_rankings = dict.fromkeys(setup.unranked(setup.phase.task.rankings), True)


def _dropped_samples(earlier: Truth, corrected: Truth) -> list[str]:
    """A sample that is only spelled otherwise now, as `a.png` for `a.jpg`, was not dropped."""
    former, present = {*earlier.sample_names(), *earlier.dropped_samples}, set(corrected.sample_names())
    gone = sorted(former - present)
    return list(compress(gone, SampleIndex(sorted(present - former)).find(gone) == UNKNOWN)) if gone else []


def _is_same_random_split(earlier: ScoringSetup, setup: ScoringSetup) -> bool:
    share, seed = setup.private_share, setup.split_seed
    return bool(share) and (share, seed) == (earlier.private_share, earlier.split_seed)


def _list_keeping_sides(earlier: Prepared, setup: ScoringSetup, corrected: Truth) -> StoredFile | None:
    """A list of private samples that keeps each on its side, or None if the random split moves none.

    A sample can move when its cluster is split by another name, as when an image loses its first word.
    """
    if not _is_same_random_split(earlier.setup, setup):
        return None
    share, seed = setup.private_share, setup.split_seed
    drawn = dict(zip(corrected.samples, private_by_share(corrected, share=share, seed=seed).tolist(), strict=True))
    sides = dict(zip(earlier.truth.samples, earlier.private.tolist(), strict=True))
    kept = {name: sides.get(name, is_private) for name, is_private in drawn.items()}
    if kept == drawn:
        return None
    lines = "".join(f"{name}\n" for name, is_private in kept.items() if is_private)
    return store(ContentFile(lines.encode(), name=KEPT_SIDES))


def label_leak_warnings(samples: Sequence[str], labels: Sequence[str] | None) -> list[str]:
    """About sample names that give their labels away."""
    if labels is None:
        return []
    keys = {label: _comparable(label) for label in set(labels)}
    leaking = [
        name
        for name, label in zip(samples, labels, strict=True)
        if len(keys[label]) >= SHORTEST_LABEL and not keys[label].isdigit() and keys[label] in _comparable(name)
    ]
    if not leaking:
        return []
    return [
        f"{len(leaking):,} of {counted(len(samples), 'sample name')} contain their label: {first_few(leaking)}. "
        "Teams that upload result files see these names, so rename the samples before you release them."
    ]


def _comparable(text: str) -> str:
    return SEPARATORS.sub("", text.casefold())
