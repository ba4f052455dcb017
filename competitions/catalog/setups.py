"""Making scoring setups. Truth is validated on the spot, and nothing is kept of truth that is refused."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any, NamedTuple

import msgspec
from django.core.files import File

from competitions.accounts.models import User
from competitions.catalog import corrections
from competitions.catalog.fingerprints import fingerprint_files
from competitions.catalog.label_leaks import label_leak_warnings
from competitions.catalog.models import Phase, ScoringSetup, StoredFile, Subset, Task, TruthVersion
from competitions.catalog.models.competitions import lock_competition, new_secret
from competitions.catalog.prepared import Prepared, configured_protocol, prepare
from competitions.catalog.sandbox_limits import check_protocol
from competitions.catalog.storage import joint_digest, saving_rows, write_files
from evaluation.findings import Refusal, first_few
from evaluation.protocol import Truth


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


def create_setup(
    phase: Phase,
    *,
    truth_files: Sequence["File[Any]"] = (),
    encoding: str = "",
    dropped_samples: Sequence[str] = (),
    split: Split | None = None,
    rules: Rules | None = None,
    note: str = "",
    actor: User | None = None,
) -> ScoringSetup:
    """Rules default to the task's present ones, and truth and split to the phase's latest. Raises Refusal.

    It is not in use until `organizing.rescoring.adopt` is given it.
    """
    task = phase.task
    latest = phase.next_setup or phase.setup
    if split is None:
        split = Split(latest.private_list, latest.private_share) if latest else Split()
    rules = rules or rules_of(task)
    protocol = configured_protocol(rules.protocol, rules.options, task.limits)
    check_protocol(protocol, takes_programs=task.takes_programs)
    setup = ScoringSetup(
        phase=phase,
        protocol=rules.protocol,
        protocol_version=protocol.version,
        options=rules.options,
        limits=task.limits,
        private_list=split.private_list,
        private_share=split.share,
        split_seed=split.seed or (latest and latest.split_seed) or new_secret(),
    )
    with ExitStack() as undo:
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
        # Parsing takes seconds, so it comes before the transaction.
        if new_files and phase.setup:
            _carry_over_samples(phase.setup, setup, prepare(setup, new_files).truth)
        _describe(setup, prepare(setup, new_files))
        with saving_rows(new_files, undo), lock_competition(task.competition_id):
            if new_files:
                setup.truth.number = phase.truth_versions.count() + 1
                setup.truth.save()
                setup.truth.files.set(new_files)
            setup.save()
    return setup


def upgraded_copy(setup: ScoringSetup) -> ScoringSetup:
    """The same truth, split and options under the installed version of the protocol, unsaved. Raises Refusal."""
    kept = ["phase", "truth", "protocol", "options", "limits", "private_list", "private_share", "split_seed"]
    copy = ScoringSetup(**{name: getattr(setup, name) for name in kept})
    prepared = prepare(copy)
    copy.protocol_version = prepared.protocol.version
    _describe(copy, prepared)
    return copy


def _carry_over_samples(in_use: ScoringSetup, setup: ScoringSetup, corrected: Truth) -> None:
    try:
        earlier = prepare(in_use)
        setup.truth.dropped_samples = corrections.dropped_samples(earlier.truth, corrected)
        listed = corrections.list_keeping_sides(earlier, setup, corrected)
    except Refusal:
        # The truth in use no longer reads after an upgrade, so the organizer has named the samples that go.
        named = {*in_use.truth.dropped_samples, *setup.truth.dropped_samples}
        setup.truth.dropped_samples = sorted(named.difference(corrected.sample_names()))
        return
    if listed:
        setup.private_list, setup.private_share = listed, 0


def _describe(setup: ScoringSetup, prepared: Prepared) -> None:
    protocol, truth = prepared.protocol, prepared.truth
    summary = protocol.summarize(truth)
    if setup.has_split:
        summary |= {f"{subset.label} samples": int(prepared.subsets[subset].sum()) for subset in Subset}
    if dropped := truth.dropped_samples:
        summary["Dropped samples, whose answers are ignored"] = f"{len(dropped):,}: {first_few(dropped)}"
    setup.summary = list(summary.items())
    setup.warnings = prepared.warnings + label_leak_warnings(truth.samples, protocol.labels(truth))
    setup.fingerprints = [fingerprint_files(prepared)]
    setup.sample_count = len(truth.samples)
    setup.declared_columns = msgspec.to_builtins([*protocol.metrics, *protocol.breakdown_columns(truth)])
    setup.declared_rankings = msgspec.to_builtins(list(protocol.rankings))
    setup.added_rankings = dict.fromkeys(setup.unranked(setup.phase.task.rankings), True)
