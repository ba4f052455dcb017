"""`rubric audit`: where entries agree against the truth."""

import filecmp
import os
from collections.abc import Iterator, Sequence
from itertools import combinations

import click
import msgspec

from evaluation import pipeline
from evaluation.audit.auditing import Audit, AuditResult
from evaluation.audit.suspects import Suspect
from evaluation.findings import counted, first_few, quoted
from evaluation.formats.files import Source
from evaluation.protocol import AnyProtocol, Truth
from evaluation.registry import load_protocol
from portal.cli import expand_wildcards, scoring
from portal.cli.progress import tracked

SHOWN_SUSPECTS = 50


def _entries(context: click.Context, parameter: click.Parameter, given: Sequence[str]) -> dict[str, str]:
    """Each entry's path and its team. A file that is named twice counts once."""
    entries = {}
    for argument in given:
        has_team = "=" in argument and not os.path.lexists(argument)
        team, pattern = argument.split("=", 1) if has_team else ("", argument)
        for path in expand_wildcards(context, parameter, [pattern]):
            entries[os.path.realpath(path)] = path, team or path
    return dict(entries.values())


@click.command()
@scoring.protocol_argument
@click.argument("entries", metavar="[TEAM=]ENTRY...", nargs=-1, required=True, callback=_entries)
@scoring.truth_option
@scoring.options_option
@scoring.limits_option
@scoring.encoding_option
@scoring.json_option
def audit(
    name: str,
    entries: dict[str, str],
    truth_paths: Sequence[str],
    options: dict[str, str],
    limits: dict[str, str],
    encoding: str,
    as_json: bool,
) -> None:
    """List the samples on which entries agree against the truth.

    Each ENTRY is a file, a folder or an archive. Entries with the same TEAM count once.
    """
    with scoring.exit_on_failure(as_json):
        protocol = load_protocol(name, options, limits, dict.fromkeys(options, encoding))
        with scoring.blaming("in the truth"):
            sources = [Source.at(path, encoding) for path in truth_paths]
            truth, warnings = pipeline.read_truth(protocol, sources, check=False)
        notes = [f"In the truth: {warning}" for warning in warnings]
        if protocol.takes_example:
            example = [Source.at(next(iter(entries)), encoding)]
            truth = pipeline.with_example(protocol, truth, example, pipeline.try_example(protocol, truth, example))
        auditing = Audit(protocol, truth)
        for path, team in tracked(entries.items(), "Scoring the entries"):
            with scoring.blaming(f"in the entry {path}"):
                evaluated = pipeline.evaluate(protocol, truth, [Source.at(path, encoding)])
            notes += [f"In {path}: {warning}" for warning in evaluated.warnings]
            if not auditing.add(team, path, evaluated.scored, evaluated.measures):
                notes.append(f"{path} is left out, since it has no score on the ranked metric.")
    if notes := [*notes, *_copies(entries, truth_paths)]:
        scoring.print_lines(notes, err=True)
    result = auditing.result()
    if as_json:
        click.echo(msgspec.json.encode(_document(truth, result)))
    else:
        scoring.print_lines(_suspect_lines(truth, result), _headroom_lines(protocol, truth, result))


def _copies(entries: dict[str, str], truth_paths: Sequence[str]) -> Iterator[str]:
    """They still count, since on a small set different teams may well answer alike."""
    originals: dict[str, str] = {}
    for first, later in combinations([*truth_paths, *entries], 2):
        counts_twice = later in entries and (first in truth_paths or entries[first] != entries[later])
        if counts_twice and filecmp.cmp(first, later, shallow=False):
            originals.setdefault(later, first)
    for path, original in originals.items():
        if original in truth_paths:
            yield f"{path} is the same as the truth. Leave it out, unless it is a real entry."
        else:
            yield f"{path} is the same as {original}. If one team made both, put the same TEAM= before each."


def _document(truth: Truth, result: AuditResult) -> dict[str, object]:
    headroom = result.headroom.get(pipeline.ALL_SAMPLES)
    unsolved = headroom.unsolved if headroom else None
    return {
        "suspects": [
            {"sample": truth.samples[each.sample], "truth": each.truth, "agreed": each.agreed, "methods": each.methods}
            for each in result.suspects
        ],
        "evidence": [
            {"doubt": each.doubt, "against": each.against, "box": each.box or None, "field": each.field or None}
            for each in result.suspects
        ],
        "why_no_suspects": result.why_no_suspects or None,
        "unsolved": None if unsolved is None else [truth.samples[sample] for sample in unsolved],
        "best_answers": headroom and headroom.best_answers,
        "best_entry": headroom and headroom.best_entry,
    }


def _suspect_lines(truth: Truth, result: AuditResult) -> list[str]:
    voters = f"{result.entries:,} {'entry' if result.entries == 1 else 'entries'} of {counted(result.teams, 'team')}"
    lines = [result.why_no_suspects or f"{counted(len(result.suspects), 'suspect')}, from {voters}."]
    for each in result.suspects[:SHOWN_SUSPECTS]:
        teams = f"{len(each.methods)} for, {each.against} against"
        lines.append(f"  {truth.samples[each.sample]}: {_claim(each)} ({teams})")
    if len(result.suspects) > SHOWN_SUSPECTS:
        lines.append(f"  These are the {SHOWN_SUSPECTS} most doubtful. --json lists all.")
    return lines


def _claim(suspect: Suspect) -> str:
    place = f" at {', '.join(f'{side:g}' for side in suspect.box)}" if suspect.box else ""
    place += f" in {quoted(suspect.field)}" if suspect.field else ""
    if suspect.truth is None:
        return f"the truth lacks {quoted(suspect.agreed) if suspect.agreed else 'a box'}{place}"
    return f"{quoted(suspect.truth)}{place} may be {quoted(suspect.agreed)}"


def _headroom_lines(protocol: AnyProtocol, truth: Truth, result: AuditResult) -> list[str]:
    if not (headroom := result.headroom.get(pipeline.ALL_SAMPLES)):
        return []
    lines = ["With the best answer on each sample:"]
    for metric in protocol.metrics:
        if metric.key in headroom.best_answers and metric.key in headroom.best_entry:
            best, single = (metric.formatted(each[metric.key]) for each in (headroom.best_answers, headroom.best_entry))
            lines.append(f"  {metric.full_label} {best} (the best entry has {single})")
    if headroom.unsolved:
        names = first_few([truth.samples[sample] for sample in headroom.unsolved])
        lines.append(f"No entry solves {counted(len(headroom.unsolved), 'sample')}: {names}.")
    return lines
