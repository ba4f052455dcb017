"""Making scoring setups. Truth is validated on the spot, and nothing is kept of truth that is refused."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import msgspec
from django.core.files import File

from competitions.accounts.models import User
from competitions.catalog.fingerprints import fingerprints
from competitions.catalog.models import Phase, ScoringSetup, StoredFile, Subset, TruthVersion
from competitions.catalog.models.competitions import changing, new_secret
from competitions.catalog.prepared import Prepared, configured_protocol
from competitions.catalog.scorer_terms import check_scorer_terms
from competitions.catalog.storage import as_sources, joint_digest, saving_rows, write_files
from competitions.catalog.telltale_names import telltale_warnings
from evaluation.formats.files import Source


@dataclass(frozen=True)
class Split:
    """Private samples by a list or by a share; with neither, there is no split."""

    private_list: StoredFile | None = None
    share: float = 0
    seed: str = ""


def create_setup(
    phase: Phase,
    *,
    truth_files: Sequence["File[Any]"] = (),
    encoding: str = "",
    split: Split | None = None,
    note: str = "",
    actor: User | None = None,
) -> ScoringSetup:
    """A setup under the task's present options. Truth and split default to the phase's latest. Raises Refusal.

    It is not in use until `organizing.rescoring.adopt` is given it.
    """
    task = phase.task
    latest = phase.next_setup or phase.setup
    if split is None:
        split = Split(latest.private_list, latest.private_share) if latest else Split()
    protocol = configured_protocol(task.protocol, task.options, task.limits)
    check_scorer_terms(task, protocol)
    setup = ScoringSetup(
        phase=phase,
        protocol=task.protocol,
        protocol_version=protocol.version,
        options=task.options,
        limits=task.limits,
        private_list=split.private_list,
        private_share=split.share,
        split_seed=split.seed or (latest and latest.split_seed) or new_secret(),
    )
    with ExitStack() as undo:
        new_files = write_files(truth_files, undo, encoding=encoding)
        if not new_files:
            assert latest, "The first setup needs truth."
            setup.truth = latest.truth
        # Parsing takes seconds, so it comes before the transaction.
        _describe(setup, as_sources(new_files or setup.truth.files.all()))
        with saving_rows(new_files, undo), changing(task.competition_id):
            if new_files:
                number = phase.truth_versions.count() + 1
                digest = joint_digest(new_files)
                setup.truth = TruthVersion.objects.create(
                    phase=phase, number=number, digest=digest, note=note, uploaded_by=actor
                )
                setup.truth.files.set(new_files)
            setup.save()
    return setup


def _describe(setup: ScoringSetup, truth_sources: list[Source]) -> None:
    protocol = configured_protocol(setup.protocol, setup.options, setup.limits)
    private_list = as_sources([setup.private_list])[0] if setup.private_list else None
    prepared = Prepared(setup, protocol, truth_sources, private_list)
    summary = protocol.summarize(prepared.truth)
    if setup.has_split:
        summary |= {f"{subset.label} samples": int(prepared.subsets[subset].sum()) for subset in Subset}
    setup.summary = list(summary.items())
    setup.warnings = prepared.warnings + telltale_warnings(prepared.truth.samples, protocol.labels(prepared.truth))
    setup.fingerprints = fingerprints(protocol, prepared.truth, truth_sources)
    setup.sample_count = len(prepared.truth.samples)
    setup.declared_columns = msgspec.to_builtins([*protocol.metrics, *protocol.breakdown_columns(prepared.truth)])
    setup.declared_rankings = msgspec.to_builtins(list(protocol.rankings))
