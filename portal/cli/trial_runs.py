"""The work of `rubric try`: fetching a trial, running a program on it, and scoring the output."""

import hashlib
import os
import secrets
import shutil
import zipfile
from contextlib import nullcontext
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import NoReturn
from urllib.parse import quote

import click
import httpx
import msgspec
from platformdirs import user_cache_path

from evaluation import pipeline
from evaluation.findings import printable, quoted
from evaluation.formats.files import Source
from evaluation.formats.zips import zip_files
from evaluation.programs.aliases import aliased
from evaluation.programs.gpus import GpusBusy, free_gpu, gpu_names
from evaluation.programs.inspection import inspect_program
from evaluation.programs.running import ProgramResult, run_program
from evaluation.programs.trials import MANIFEST, Scoring, Trial
from evaluation.protocol import AnyProtocol, ExampleReport
from evaluation.registry import load_protocol
from evaluation.sandbox.folders import staging_folder
from evaluation.sandbox.running import probe
from evaluation.sandbox.runtimes import runtimes
from evaluation.sandbox.types import Cause, SandboxFault
from portal.cli import scoring_text
from portal.cli.following import LogPrinter
from portal.cli.scoring import exit_on_failure, print_lines
from portal.cli.submit import NO_RESULT, REJECTED, Failure, api_client, contents_of, document_of
from portal.cli.trying import USE_THE_SITE

PYPI = "https://pypi.org/simple"
REPORT_SAMPLES = 2000


def run_trial(
    competition: str,
    task: str,
    program: Path,
    url: str,
    token: str,
    phase: str,
    runtime: str,
    output: Path | None,
    report: Path | None,
) -> None:
    cache = user_cache_path("rubric")
    route = f"competitions/{quote(competition, safe='')}/tasks/{quote(task, safe='')}/trial?phase={quote(phase)}"
    try:
        with api_client(url, token) as client:
            folder = _fetch(client, route, cache)
    except Failure as failure:
        _stop(str(failure), failure.exit_code)
    trial = _read(folder)
    if trial.ingestion and trial.ingestion.during_scoring and not trial.scoring:
        _stop(f"This task's code runs only beside its scorer, which the organizers keep. {USE_THE_SITE}")
    with exit_on_failure(as_json=False):
        protocol = _protocol(trial.scoring, trial, folder) if trial.scoring else None
        runtime = _checked_runtime(trial, runtime, protocol)
        _say(f"Running {program} on {trial.title}.")
        with staging_folder(cache) as staging:
            result = _run(program, trial, folder, runtime, cache, staging)
            if output:
                shutil.copytree(staging / "output", output, dirs_exist_ok=True)
            if result.cause is not Cause.FINISHED:
                _stop(result.cause.sentence, REJECTED)
            if trial.scoring and protocol:
                _score(protocol, trial, trial.scoring, folder, result, report, title=program.name)
            else:
                _say(f"The program finished. It is not scored: the organizers keep the truth. {USE_THE_SITE}")


def _fetch(client: httpx.Client, route: str, cache: Path) -> Path:
    """The folder of the trial's files, which are fetched only if they have changed. Raises Failure."""
    folder = cache / "trials" / hashlib.sha256(f"{client.base_url}{route}".encode()).hexdigest()[:32]
    tag = folder / "etag"
    folder.parent.mkdir(parents=True, exist_ok=True)
    try:
        with client.stream("GET", route, headers={"If-None-Match": tag.read_text()} if tag.exists() else {}) as reply:
            if reply.status_code == httpx.codes.NOT_MODIFIED:
                return folder
            if not (reply.is_success and reply.headers.get("Content-Type") == "application/zip"):
                reply.read()
                document_of(reply)
            with TemporaryFile(dir=cache) as packed, TemporaryDirectory(dir=cache) as draft:
                packed.writelines(reply.iter_bytes())
                fetched = Path(draft, "trial")
                zipfile.ZipFile(packed).extractall(fetched)
                (fetched / tag.name).write_text(reply.headers.get("ETag", ""))
                shutil.rmtree(folder, ignore_errors=True)
                return fetched.rename(folder)
    except httpx.TransportError as error:
        if not tag.exists():
            raise Failure(f"Cannot reach {client.base_url}: {error}", NO_RESULT) from error
        _say(f"Cannot reach {client.base_url}, so this is the trial as it was last fetched.")
        return folder


def _read(folder: Path) -> Trial:
    content, release = (folder / MANIFEST).read_bytes(), version("rubric-portal")
    if (theirs := msgspec.json.decode(content)["release"]) != release:
        _say(f"The site has Rubric {theirs}, and this is {release}, so the run may differ.")
    try:
        return msgspec.json.decode(content, type=Trial)
    except msgspec.ValidationError as error:
        _stop(f"This Rubric cannot read the site's trial ({error}). Install rubric-portal=={theirs}.")


def _protocol(scoring: Scoring, trial: Trial, folder: Path) -> AnyProtocol:
    files = {name: member.source(folder) for name, member in scoring.option_files.items()}
    options = scoring.options | {name: str(file.path) for name, file in files.items()}
    encodings = {name: file.encoding for name, file in files.items()}
    protocol = load_protocol(scoring.protocol, options, trial.limits, encodings)
    if protocol.version != scoring.version:
        _say(f"The site scores by version {scoring.version} of the rules, and this is {protocol.version}.")
    return protocol


def _checked_runtime(trial: Trial, chosen: str, protocol: AnyProtocol | None) -> str:
    """The program's runtime, once the sandbox is known to start with it."""
    if chosen and chosen not in trial.runtimes:
        _stop(f"The task has no runtime {quoted(chosen)}; it offers: {', '.join(trial.runtimes) or 'none'}.", REJECTED)
    runtime = chosen or (trial.ingestion.runtime if trial.ingestion else "")
    scorers = protocol.sandbox_needs.runtime if protocol and protocol.sandbox_needs else ""
    for name in filter(None, dict.fromkeys([runtime, scorers])):
        if name not in runtimes():
            _stop(
                f"The runtime {quoted(name)} is only on the site. Make a virtual environment with the packages that "
                f"the task's page lists, and set RUBRIC_RUNTIMES={name}=/its/path. {USE_THE_SITE}"
            )
        _say(f"Your {runtimes()[name]} stands in for the site's runtime {quoted(name)}.")
    if obstacle := probe(runtime):
        _stop(f"{obstacle} {USE_THE_SITE}")
    return runtime


def _run(program: Path, trial: Trial, folder: Path, runtime: str, cache: Path, staging: Path) -> ProgramResult:
    """Raises Refusal where the site would refuse the upload, or could not start it."""
    inputs, limits = trial.inputs(folder), trial.program_limits
    if trial.caps.gpus and not gpu_names():
        _say("The site gives it a GPU. Here it gets none, unless you name one in RUBRIC_GPUS.")
    # The site's own index is not told, since its address may hold credentials.
    own_index = os.environ.get("RUBRIC_PACKAGE_INDEX") or PYPI
    os.environ["RUBRIC_PACKAGE_INDEX"] = own_index if trial.installs_packages else ""
    source = Source.at(program)
    if program.is_dir():
        source = Source(f"{program.resolve().name}.zip", staging / "program.zip")
        with source.path.open("wb") as packed:
            zip_files(contents_of(program), packed)
    inspect_program(source, inputs["invocations"], limits, ingestion=inputs["ingestion"])
    (staging / "output").mkdir()
    try:
        with free_gpu(cache) if trial.caps.gpus and gpu_names() else nullcontext() as gpu:
            return run_program(
                source,
                **inputs,
                seed=secrets.token_hex(),
                destination=staging / "output",
                cache=cache,
                caps=trial.caps,
                limits=limits,
                runtime=runtime,
                gpu=gpu,
                is_trial=True,
                on_log=LogPrinter(),
            )
    except GpusBusy:
        _stop("Other runs hold all the GPUs in RUBRIC_GPUS.")
    except SandboxFault as fault:
        _stop(f"{fault} {USE_THE_SITE}")


def _score(
    protocol: AnyProtocol,
    trial: Trial,
    scoring: Scoring,
    folder: Path,
    run: ProgramResult,
    report: Path | None,
    *,
    title: str,
) -> None:
    truth, _ = pipeline.read_truth(protocol, [member.source(folder) for member in scoring.truth], check=False)
    if scoring.samples is not None:
        truth = pipeline.with_example(protocol, truth, run.files, ExampleReport(scoring.samples))
    result = pipeline.evaluate(protocol, aliased(truth, run.seed) if run.seed else truth, run.files)
    # Breakdowns would scroll the log away. The report has them.
    measures = pipeline.Measures(result.measures[pipeline.ALL_SAMPLES].metrics, {})
    print_lines(scoring_text.scores(protocol, measures), scoring_text.warnings(result.warnings))
    if report:
        from portal.cli.reporting import first_pictures, write_report  # Slow to import.

        pictures = first_pictures([members[0].file(folder) for members in trial.samples.values()])
        notes = write_report(report, protocol, truth, result, title=title, pictures=pictures, most=REPORT_SAMPLES)
        print_lines(notes, err=True)


def _say(text: str) -> None:
    click.echo(printable(text), err=True)


def _stop(reason: str, exit_code: int = NO_RESULT) -> NoReturn:
    _say(reason)
    raise SystemExit(exit_code)
