"""Scoring with an organizer's own command. Its presets differ in how they start it and what they read back."""

import json
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, TypeVar
from zipfile import is_zipfile

from msgspec import Struct, structs

from evaluation.arrays import Bools, Floats
from evaluation.findings import Findings, Refusal, first_few, printable, quoted
from evaluation.formats.files import InputFile, Source
from evaluation.limits import MEGABYTE, Limits
from evaluation.programs.command_lines import filled
from evaluation.programs.scripts import fix_line_ends
from evaluation.programs.unpacking import Member, open_members, unpack, write_files
from evaluation.protocol import CapPassed, ExampleReport, Part, Protocol, Ranking, SandboxNeeds, Scored, ScorerFault
from evaluation.protocols.outside import files as scorer_files
from evaluation.protocols.outside.failures import Ending, ScorerFailed, blame, last_words
from evaluation.protocols.outside.files import Files, ScorerTruth
from evaluation.protocols.outside.formulas import ROWS, Formulas
from evaluation.protocols.outside.options import EXPECTED_COLUMN, ScorerOptions, ScriptOptions
from evaluation.protocols.outside.output import Output, Scalar, scalars
from evaluation.sample_truths import SampleTruth
from evaluation.sandbox.copies import with_writable_copy
from evaluation.sandbox.folders import staging_folder
from evaluation.sandbox.running import run
from evaluation.sandbox.types import Caps, Cause, Command, RunResult, SandboxFault
from evaluation.tallies import Tallies, Totals

PROGRAM, INPUT, OUTPUT = "/app/program", "/app/input", "/app/output"
SCORES, DETAILED_RESULTS, EXIT_STATUS = "scores.json", "detailed_results.html", "rubric-exit-status"
# The sandbox keeps no output of a command that fails, and a scorer may write its errors and then exit with 1.
KEEPING_OUTPUT = f'sh -c "$0"; echo $? > {OUTPUT}/{EXIT_STATUS}'
SHELL_CHARACTER = re.compile(r"[^\w./-]")
DETAILED_RESULTS_MEGABYTES = 16
MOST_FIELDS = 100
LONGEST_FIELD = 200
MOST_SUGGESTED = 40


class Results(Struct):
    """A submission's files and, once it is scored, the scorer's own totals."""

    files: Files
    totals: dict[str, float] = {}


class ScoredRows(Scored):
    """`rows` follow the truth's samples, with None where the scorer gave none."""

    rows: list[dict[str, Scalar] | None] = []
    detailed_results: bytes = b""


OptionsT = TypeVar("OptionsT", bound=ScorerOptions)


class OutsideScorer(Protocol[OptionsT, ScorerTruth, Results, ScoredRows]):
    truth_type = ScorerTruth
    scored_type = ScoredRows
    explanation = "evaluation.protocols.outside.explanation:RowExplanation"
    parts = (Part("Results", ()),)
    submission_help = "Upload your results in the format that the organizers describe, as files or as one archive."
    truth_help = "The files that your scorer reads as truth, bare or in one archive. They reach it unchanged."
    takes_example = True
    checks_format = False
    # A scorer of that time got tar and gzip files unopened, no wrapping folder, and no say in rejections.
    format_1_defaults = {"keep_archives": True, "keep_folders": False, "errors_at": ""}

    def __init__(self, options: OptionsT, limits: Limits) -> None:
        super().__init__(options, limits)
        self.opens_zips_only = options.keep_archives
        self.sandbox_needs = SandboxNeeds(options.seconds, options.memory_megabytes, options.runtime)
        self.metrics = options.metrics()
        self.rankings = tuple(Ranking(metric.key, metric.label) for metric in self.metrics[:1])
        self.formulas = Formulas(options.formulas)

    def usual_command(self, scorer: Mapping[str, Member]) -> str:
        """For a shell, if the options have none. Raises ScorerFault if the scorer does not follow the convention."""
        raise ScorerFault("There is no command; expected one such as: python eval.py {truth} {submission} {scores}")

    def lay_out(self, side: str, files: Files) -> tuple[str, Files]:
        """For "truth" or "submission", the path that its placeholder stands for, and its files. Both are in INPUT."""
        if len(files) > 1:
            return side, {f"{side}/{name}": content for name, content in files.items()}
        [(name, content)] = files.items()
        # A participant chose this name, and it goes into a command.
        path = f"{side}/{SHELL_CHARACTER.sub('_', name)}"
        return path, {path: content}

    def read_scores(self, folder: Path, truth: Files) -> Any:
        """The document that a run left in its output folder. Raises ValueError or ScorerFailed."""
        if not (folder / SCORES).is_file():
            raise ValueError(f"it wrote no {SCORES} in {OUTPUT}")
        return json.loads((folder / SCORES).read_bytes())

    def run_command(self, command: Command, caps: Caps, destination: Path) -> RunResult:
        return run(command, caps, destination)

    def read_truth(self, files: Sequence[InputFile], findings: Findings) -> ScorerTruth:
        try:
            with self._scorer() as scorer:
                self._command(scorer)
        except ScorerFault as fault:
            findings.refuse("", "option scorer", str(fault))
        for column in self.options.without_direction():
            findings.warn(f"The column {quoted(column)} has no direction, so higher ranks first: {EXPECTED_COLUMN}.")
        contents = scorer_files.contents(files, findings, keep_folders=self.options.keep_folders)
        return ScorerTruth(samples=[], files=contents)

    def read_submission(self, files: Sequence[InputFile], truth: ScorerTruth | None, findings: Findings) -> Results:
        dropped, example = (set(truth.dropped_samples), truth.example) if truth else (set(), {})
        kept = [file for file in files if dropped.isdisjoint(scorer_files.names_after("res_", [file.name]))]
        if not kept:
            findings.refuse("", "", "every file is for a sample that the truth no longer has")
        contents = scorer_files.contents(kept, findings, keep_folders=self.options.keep_folders)
        contents = scorer_files.without_extra_folders(contents, example)
        for mismatch in scorer_files.type_mismatch(contents, example):
            if scorer_files.is_executable(contents):
                findings.refuse("", "", f"found a program; expected results. {mismatch}")
            findings.warn(mismatch)
        if truth and truth.samples != truth.report.samples:
            contents = scorer_files.with_real_names(contents, truth, findings)
        return Results(contents)

    def try_example(self, truth: ScorerTruth, files: Sequence[InputFile], findings: Findings) -> ExampleReport:
        example = self.read_submission(files, truth, findings).files
        try:
            output = self._run(truth.files, example)
            report = ExampleReport(sorted(output.rows()), output.totals())
            self._tally(report.samples, output)
        except SandboxFault:
            raise
        except ScorerFault as fault:
            findings.refuse("", "example submission", f"the scorer fails on it: {fault}")
        if not self.metrics:
            findings.refuse("", "option columns", _suggestion(output))
        self._totals(output, findings)
        return structs.replace(report, warnings=findings.warnings)

    def with_example(self, truth: ScorerTruth, files: Sequence[InputFile], report: ExampleReport) -> ScorerTruth:
        example = self.read_submission(files, truth, Findings()).files
        return structs.replace(truth, samples=report.samples, example=example, report=report)

    def read_and_score(
        self, files: Sequence[InputFile], truth: ScorerTruth, findings: Findings
    ) -> tuple[Results, ScoredRows]:
        answers = self.read_submission(files, truth, findings)
        findings.refuse_if_any()
        output = self._judge(truth, answers.files)
        # With an example, the organizer has heard of the columns that the scorer leaves out.
        totals = self._totals(output, Findings() if truth.example else findings)
        return Results(answers.files, totals), self._tally(truth.report.samples, output)

    def score(self, truth: ScorerTruth, answers: Results) -> ScoredRows:
        return self._tally(truth.report.samples, self._judge(truth, answers.files))

    def compute(self, totals: Totals) -> dict[str, Floats]:
        if ROWS not in totals:
            return {}
        # A formula that is a bare number needs a value for each resample too.
        return {key: value + 0 * totals[ROWS] for key, value in self.formulas.values(totals.__getitem__).items()}

    def compute_whole(self, truth: ScorerTruth, answers: Results, chosen: Bools) -> dict[str, float]:
        """The scorer's own figures, to their last digit. They cover all samples, so no split may show them."""
        return answers.totals if chosen.all() else {}

    def why_no_split(self) -> str:
        if lacking := [metric.key for metric in self.metrics if metric.key not in self.formulas.by_key]:
            return f"the scorer's totals cover all samples, so each column needs a formula: {first_few(lacking)}"
        return ""

    def summarize(self, truth: ScorerTruth) -> dict[str, int | str]:
        summary: dict[str, int | str] = {
            "Files": len(truth.files),
            "As the scorer sees them": first_few(sorted(truth.files)),
        }
        if not truth.example:
            return summary
        summary["Samples"] = f"{len(truth.samples):,}: {first_few(truth.samples)}" if truth.samples else "no rows"
        totals = dict(truth.report.totals)
        for metric in self.metrics:
            if metric.key in totals:
                summary[f"The example's {metric.label}"] = metric.formatted(totals.pop(metric.key))
        return summary | ({"Further columns to choose from": _listed(totals)} if totals else {})

    def sample_truths(self, truth: ScorerTruth) -> Sequence[SampleTruth]:
        return ()

    def detailed_results(self, scored: ScoredRows) -> bytes:
        return scored.detailed_results

    def _judge(self, truth: ScorerTruth, submission: Files) -> Output:
        """Raises ScorerRefusal or ScorerFault."""
        # A scorer that was proven on a folder gets one, even from an entry that answers a single sample.
        in_folder = len(truth.example) > 1 and not scorer_files.type_mismatch(submission, truth.example)
        run_scorer = partial(self._run, in_folder=in_folder)
        try:
            output = run_scorer(truth.files, submission)
        except ScorerFailed as failure:
            raise blame(failure, run_scorer, truth, submission, self._source()) from None
        if not self.metrics:
            raise ScorerFault(_suggestion(output))
        return output

    def _totals(self, output: Output, findings: Findings) -> dict[str, float]:
        totals = {metric.key: output.total(metric.key) for metric in self.metrics}
        if lacking := [key for key, value in totals.items() if math.isnan(value)]:
            findings.warn(f"The scorer reported no number for {first_few(lacking)}.")
        return totals

    def _tally(self, samples: Sequence[str], output: Output) -> ScoredRows:
        """With no samples, the formulas are checked on all the rows, and none is kept. Raises ScorerFault."""
        given = output.rows() if samples or self.options.formulas else {}
        rows = {name: given.get(name) for name in samples or given}
        columns = self.formulas.tallies(rows) if self.options.formulas else {}
        if columns:
            self.formulas.check(columns, self.metrics, output, unknown=sorted(given.keys() - rows.keys()))
        if not samples:
            return ScoredRows(Tallies({}), [], output.detailed_results)
        shown = [None if row is None else _shown_fields(row) for row in rows.values()]
        return ScoredRows(Tallies(columns), shown, output.detailed_results)

    def _run(self, truth: Files, submission: Files, *, in_folder: bool = False) -> Output:
        """Raises ScorerFailed, or another ScorerFault if a cap is passed or the scorer cannot start."""
        with staging_folder() as staging:
            log = self._start(staging, truth, submission, in_folder=in_folder)
            folder = staging / "output"
            status = (folder / EXIT_STATUS).read_text().strip()
            has_crashed = status != "0"
            crash = ScorerFailed(Ending.CRASH, [last_words(log)], f"It ended with the exit status {status}.\n{log}")
            try:
                document = self.read_scores(folder, truth)
            except (ValueError, RecursionError) as error:
                unread = ScorerFailed(Ending.CRASH, [last_words(log)], f"The scores cannot be read: {error}\n{log}")
                raise (crash if has_crashed else unread) from error
            output = Output(document, self.options.metrics_at, self.options.samples_at, _detailed_results(folder))
        if errors := output.errors(self.options.errors_at):
            raise ScorerFailed(Ending.ERRORS, errors, log)
        if has_crashed:
            raise crash
        if self.metrics and math.isnan(output.total(ranked := self.metrics[0].key)):
            numbers = f"It reported {_listed(output.totals())}.\n{log}"
            raise ScorerFailed(Ending.CRASH, [f"There is no finite number for {quoted(ranked)}."], numbers)
        return output

    def _start(self, staging: Path, truth: Files, submission: Files, *, in_folder: bool) -> str:
        """Run the command to its end, with its output in `staging`, and give its log."""
        truth_path, truth_files = self.lay_out("truth", truth)
        submission_path, submission_files = self.lay_out("submission", submission)
        places = {
            "truth": f"{INPUT}/{truth_path}",
            "submission": f"{INPUT}/{submission_path.partition('/')[0] if in_folder else submission_path}",
            "output": OUTPUT,
            "scores": f"{OUTPUT}/{SCORES}",
        }
        with self._scorer() as scorer:
            command = Command(
                arguments=["sh", "-c", KEEPING_OUTPUT, *filled([self._command(scorer)], places)],
                inputs={
                    INPUT: write_files(truth_files | submission_files, staging / "input"),
                    PROGRAM: fix_line_ends(unpack(scorer, staging / "scorer")),
                },
                output=OUTPUT,
                folder=PROGRAM,
                # Or else what it printed earlier would follow its traceback in the log.
                environment={"PYTHONUNBUFFERED": "1"},
                runtime=self.options.runtime,
            )
        caps = Caps(
            seconds=self.options.seconds,
            memory_megabytes=self.options.memory_megabytes,
            disk_megabytes=self.limits.unpacked_megabytes,
            output_megabytes=self.limits.unpacked_megabytes,
            output_files=self.limits.unpacked_files,
        )
        writable = with_writable_copy(with_writable_copy(command, INPUT), PROGRAM)
        outcome = self.run_command(writable, caps, staging / "output")
        if outcome.cause is Cause.TIME:
            raise CapPassed(f"The scorer passed the time limit of {caps.seconds:,} s.")
        if outcome.cause is Cause.MEMORY:
            raise CapPassed(f"The scorer passed the memory limit of {caps.memory_megabytes:,} MB.")
        if outcome.cause is not Cause.FINISHED:
            raise ScorerFailed(Ending.CRASH, [outcome.cause.sentence], outcome.log)
        return outcome.log

    def _command(self, scorer: Mapping[str, Member]) -> str:
        return self.options.command.strip() or self.usual_command(scorer)

    def _source(self) -> str:
        with self._scorer() as scorer:
            code = [chunk for path in scorer if path.endswith(".py") for chunk in scorer[path].chunks()]
        return b"".join(code).decode(errors="replace")

    @contextmanager
    def _scorer(self) -> Iterator[dict[str, Member]]:
        path = Path(self.options.scorer)
        if not path.is_file():
            raise ScorerFault("There is no scorer; expected a zip that holds it.")
        # The portal may store the file under any name.
        name = path.name if path.suffix == ".py" else "scorer.zip"
        if name == "scorer.zip" and not is_zipfile(path):
            raise ScorerFault("The scorer is not a zip. Put it in one, even if it is a single file.")
        try:
            with open_members(Source(name, path), self.limits) as members:
                yield members
        except Refusal as refusal:
            raise ScorerFault(f"The scorer cannot be unpacked: {refusal}") from refusal


class Script(OutsideScorer[ScriptOptions]):
    title = "Your own scorer: any command"
    options_type = ScriptOptions


def _suggestion(output: Output) -> str:
    return f"There are no columns yet. Choose among {_listed(output.totals())}, and give each as {EXPECTED_COLUMN}."


def _listed(totals: Mapping[str, float]) -> str:
    # Until `samples_at` is right, the rows' numbers would crowd out the totals.
    keys = sorted(totals, key=lambda key: key.count("."))[:MOST_SUGGESTED]
    pairs = [f"{printable(key)} = {totals[key]:.6g}" for key in keys]
    return ", ".join(pairs) + ", …" * (len(totals) > MOST_SUGGESTED) or "no number"


def _shown_fields(row: Mapping[str, Any]) -> dict[str, Scalar]:
    short = [(key, value) for key, value in scalars(row) if not isinstance(value, str) or len(value) <= LONGEST_FIELD]
    return {printable(key): printable(value) if isinstance(value, str) else value for key, value in short[:MOST_FIELDS]}


def _detailed_results(folder: Path) -> bytes:
    page = folder / DETAILED_RESULTS
    if not page.is_file():
        return b""
    if page.stat().st_size > DETAILED_RESULTS_MEGABYTES * MEGABYTE:
        return f"<p>The scorer's page is over {DETAILED_RESULTS_MEGABYTES} MB, and was not kept.</p>".encode()
    return page.read_bytes()
