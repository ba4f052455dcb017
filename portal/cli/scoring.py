"""`rubric score`, `check` and `protocols`: scoring offline, with the workers' code."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NoReturn

import click
import msgspec

from evaluation import pipeline
from evaluation.findings import Problem, Refusal, printable
from evaluation.formats.files import Source
from evaluation.formats.text import checked_encoding
from evaluation.protocol import AnyProtocol, ScorerFault, ScorerRefusal, Truth
from evaluation.registry import load_protocol, protocol_class, protocol_names
from portal.cli import expand_wildcards, kept_from_collector, scoring_text
from portal.cli.reading_ahead import reading_ahead

REFUSED = 1
SCORER_FAULT = 2


def _settings(context: click.Context, parameter: click.Parameter, pairs: Sequence[str]) -> dict[str, str]:
    for pair in pairs:
        if "=" not in pair:
            raise click.BadParameter(f"found {pair!r}; expected KEY=VALUE")
    return {key.strip(): value for key, value in (pair.split("=", 1) for pair in pairs)}


def _encoding(context: click.Context, parameter: click.Parameter, name: str) -> str:
    try:
        return checked_encoding(name)
    except ValueError as error:
        raise click.BadParameter(str(error)) from error


protocol_argument = click.argument("name", metavar="PROTOCOL")
paths_argument = click.argument(
    "paths", metavar="PATH...", nargs=-1, required=True, type=click.Path(readable=False), callback=expand_wildcards
)
truth_option = click.option(
    "--truth",
    "truth_paths",
    type=click.Path(readable=False),
    multiple=True,
    required=True,
    callback=expand_wildcards,
    help="The truth: a file, a folder or an archive. Repeat it for several.",
)
options_option = click.option(
    "--option", "options", metavar="KEY=VALUE", multiple=True, callback=_settings, help="Set a protocol's option."
)
limits_option = click.option(
    "--limit", "limits", metavar="KEY=VALUE", multiple=True, callback=_settings, help="Change an input limit."
)
encoding_option = click.option(
    "--encoding",
    metavar="NAME",
    default="",
    callback=_encoding,
    help="The encoding of each file that is not UTF-8, such as gbk or windows-1252.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")


@click.command()
@protocol_argument
@paths_argument
@truth_option
@click.option(
    "--example",
    type=click.Path(exists=True),
    help="For your own scorer: a submission that it can score, as on a task's truth page.",
)
@options_option
@limits_option
@encoding_option
@json_option
@click.option("--report", type=click.Path(file_okay=False, path_type=Path), help="Write result pages into this folder.")
@click.option("--images", type=click.Path(exists=True), help="A folder or a zip with the pictures for the report.")
@click.option(
    "--report-samples",
    type=click.IntRange(min=1),
    default=2000,
    show_default=True,
    help="How many samples the report's gallery holds.",
)
def score(
    name: str,
    paths: Sequence[str],
    truth_paths: Sequence[str],
    example: str | None,
    options: dict[str, str],
    limits: dict[str, str],
    encoding: str,
    as_json: bool,
    report: Path | None,
    images: str | None,
    report_samples: int,
) -> None:
    """Score a submission against truth."""
    if images and not report:
        raise click.UsageError("--images is for the report; add --report DIR.")
    with exit_on_failure(as_json), kept_from_collector():
        protocol = load_protocol(name, options, limits, dict.fromkeys(options, encoding))
        truth_sources, sources = ([Source.at(path, encoding) for path in each] for each in (truth_paths, paths))
        # A report needs the samples' names, which the submission itself can give.
        own_example = sources if report and protocol.takes_example else []
        examples = [Source.at(example, encoding)] if example else own_example
        truth, result = _evaluate(protocol, truth_sources, sources, examples)
        # Only the collector frees a cycle, so this spares freeing millions of words one by one before the exit.
        cycle: list[object] = [truth, result]
        cycle.append(cycle)
    if report:
        from portal.cli.reporting import pictures_in, write_report  # Slow to import.

        title = ", ".join(Source.at(path).name for path in paths)
        with exit_on_failure(as_json):
            pictures, notes = pictures_in(images, truth) if images else (None, [])
            notes += write_report(report, protocol, truth, result, title=title, pictures=pictures, most=report_samples)
        print_lines(notes, err=True)
    measures = result.measures[pipeline.ALL_SAMPLES]
    if as_json:
        _print_json({"protocol": name, **msgspec.structs.asdict(measures), "warnings": result.warnings})
    else:
        print_lines(scoring_text.scores(protocol, measures), scoring_text.warnings(result.warnings))


@click.command()
@protocol_argument
@paths_argument
@options_option
@limits_option
@encoding_option
@json_option
def check(
    name: str, paths: Sequence[str], options: dict[str, str], limits: dict[str, str], encoding: str, as_json: bool
) -> None:
    """Check a submission's format, with no truth."""
    with exit_on_failure(as_json):
        protocol = load_protocol(name, options, limits, dict.fromkeys(options, encoding))
        _, warnings = pipeline.read_submission(protocol, [Source.at(path, encoding) for path in paths], None)
    if as_json:
        _print_json({"protocol": name, "warnings": warnings})
    else:
        verdict = f"The format suits {name}. Sample names were not checked, as that needs the truth."
        if not protocol.checks_format:
            verdict = "Only the size and the packing were checked. The scorer reads the files in rubric score."
        print_lines([verdict], scoring_text.warnings(warnings))


@click.command()
@click.argument("name", metavar="[PROTOCOL]", required=False)
@json_option
def protocols(name: str | None, as_json: bool) -> None:
    """List protocols and their options, or show one with its file formats."""
    with exit_on_failure(as_json):
        classes = {each: protocol_class(each) for each in ([name] if name else protocol_names())}
    if as_json:
        _print_json([scoring_text.facts(each, declared) for each, declared in classes.items()])
        return
    print_lines(*(scoring_text.overview(each, declared) for each, declared in classes.items()))
    if name:
        click.echo(f"\nSubmission\n\n{classes[name].submission_help}\nTruth\n\n{classes[name].truth_help}")


def _evaluate(
    protocol: AnyProtocol, truth_sources: Sequence[Source], sources: Sequence[Source], example: Sequence[Source]
) -> tuple[Truth, pipeline.Result]:
    """What is said of the truth goes to stderr, so that stdout holds only what a participant would see."""
    with blaming("in the truth"), reading_ahead(protocol, sources) as wait:
        truth, warnings = pipeline.read_truth(protocol, truth_sources, check=False)
        head_start = wait()
    if example:
        tried = pipeline.try_example(protocol, truth, example)
        truth, warnings = pipeline.with_example(protocol, truth, example, tried), warnings + tried.warnings
    try:
        return truth, pipeline.evaluate(protocol, truth, sources, head_start=head_start)
    finally:
        # Last, so that a file which scoring has decoded is not decoded again.
        with blaming("in the truth"):
            warnings += pipeline.check_truth(protocol, truth)
        print_lines(scoring_text.truth_notes(protocol.summarize(truth), warnings), err=True)


@contextmanager
def blaming(place: str) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        marked = [msgspec.structs.replace(each, message=f"{place}: {each.message}") for each in refusal.problems]
        raise Refusal(marked) from refusal


@contextmanager
def exit_on_failure(as_json: bool) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        if isinstance(refusal, ScorerRefusal):
            print_lines(["The scorer's log, which only organizers see:", *refusal.log.splitlines(), ""], err=True)
        _fail("Refused:", refusal.problems, REFUSED, as_json)
    except ScorerFault as fault:
        _fail("The scorer failed:", [Problem("", "scorer", str(fault))], SCORER_FAULT, as_json)


def _fail(heading: str, problems: Sequence[Problem], status: int, as_json: bool) -> NoReturn:
    if as_json:
        _print_json({"errors": problems})
    else:
        print_lines([heading, *scoring_text.problems(problems)], err=True)
    raise SystemExit(status)


def print_lines(*paragraphs: Sequence[str], err: bool = False) -> None:
    click.echo("\n\n".join("\n".join(map(printable, lines)) for lines in paragraphs if lines), err=err)


def _print_json(document: object) -> None:
    click.echo(msgspec.json.encode(document))
