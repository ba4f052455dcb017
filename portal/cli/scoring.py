"""`rubric score`: scoring offline, with the workers' code."""

import click
import msgspec

from evaluation import pipeline
from evaluation.findings import Refusal
from evaluation.formats.files import Source
from evaluation.registry import load_protocol


@click.command()
@click.argument("name")
@click.argument("paths", nargs=-1, required=True)
@click.option("--truth", required=True)
@click.option("--option", "options", multiple=True)
@click.option("--json", "as_json", is_flag=True)
def score(name: str, paths: tuple[str, ...], truth: str, options: tuple[str, ...], as_json: bool) -> None:
    try:
        protocol = load_protocol(name, dict(option.split("=", 1) for option in options))
        parsed, _ = pipeline.read_truth(protocol, [Source.at(truth)])
        result = pipeline.evaluate(protocol, parsed, [Source.at(path) for path in paths])
    except Refusal as refusal:
        click.echo(msgspec.json.encode({"errors": refusal.problems}))
        raise SystemExit(1) from None
    measures = msgspec.structs.asdict(result.measures[pipeline.ALL_SAMPLES])
    click.echo(msgspec.json.encode({"protocol": name, **measures, "warnings": result.warnings}))
