"""A Robust Reading Competition evaluation script."""

import io
import json
from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath
from typing import Annotated, Any, Literal
from zipfile import ZipFile

from msgspec import Meta

from evaluation.findings import Findings, Problem, Refusal, counted, first_few, quoted
from evaluation.formats.files import InputFile
from evaluation.formats.zips import ZIP_ERRORS
from evaluation.programs.unpacking import Member, write_files
from evaluation.protocol import ScorerFault
from evaluation.protocols.outside.scorer import OUTPUT, Columns, Files, OutsideScorer, ScorerOptions, TruthFiles
from evaluation.sandbox.folders import staging_folder

INPUT = "/app/input"
Packing = Literal["zip", "json", "txt", "xml", "csv"]
LONGEST_MESSAGE = 500
TRACEBACK_SIGNS = ("Traceback", 'File "')


class RrcOptions(ScorerOptions, frozen=True):
    columns: Columns = ("hmean:H-mean:higher", "precision:Precision:higher", "recall:Recall:higher")
    script: Annotated[
        str, Meta(title="Script", description="Its path in the zip, unless it is script.py or the only script.")
    ] = ""
    parameters: Annotated[str, Meta(title="Parameters", description="Passed to the script as -p=..., if given.")] = ""
    truth_as: Annotated[Packing, Meta(title="Truth as", description="A zip, or one file of this type.")] = "zip"
    submission_as: Annotated[Packing, Meta(title="Results as", description="A zip, or one file of this type.")] = "zip"


class RrcScript(OutsideScorer[RrcOptions]):
    title = "Your own scorer: a Robust Reading Competition script"
    options_type = RrcOptions

    def command_line(self, scorer: Mapping[str, Member]) -> list[str]:
        files = [f"-g={INPUT}/gt.{self.options.truth_as}", f"-s={INPUT}/submit.{self.options.submission_as}"]
        parameters = [f"-p={self.options.parameters}"] if self.options.parameters else []
        return ["python", f"./{self._script(scorer)}", *files, f"-o={OUTPUT}", *parameters]

    def read_truth(self, files: Sequence[InputFile], findings: Findings) -> TruthFiles:
        _require_packing(files, self.options.truth_as, findings)
        return super().read_truth(files, findings)

    def read_submission(self, files: Sequence[InputFile], truth: TruthFiles | None, findings: Findings) -> Files:
        _require_packing(files, self.options.submission_as, findings)
        return super().read_submission(files, truth, findings)

    def scores(self, truth: Files, submission: Files) -> Any:
        report = self._report(truth, submission)
        if report.get("calculated"):
            return report.get("method")
        message = str(report.get("Message", ""))
        if not self._is_safe_to_show(message, truth, submission):
            raise ScorerFault(f"The scorer stopped with a message that may give truth away: {message}")
        shown = "".join(letter if letter.isprintable() else " " for letter in message[:LONGEST_MESSAGE])
        raise Refusal([Problem("", "", f"the organizers' scorer says: {shown}")])

    def _is_safe_to_show(self, message: str, truth: Files, submission: Files) -> bool:
        """These scripts put any exception's text in the message, a line of the truth included.

        A message that comes again, word for word, when every truth file is emptied cannot have come from the truth.
        """
        if not message.strip() or any(sign in message for sign in TRACEBACK_SIGNS):
            return False
        try:
            report = self._report({name: _emptied(name, content) for name, content in truth.items()}, submission)
        except ScorerFault:
            return False
        return str(report.get("Message", "")) == message

    def _report(self, truth: Files, submission: Files) -> dict[str, Any]:
        truth_as, submission_as = self.options.truth_as, self.options.submission_as
        files = {
            f"gt.{truth_as}": _packed(truth, truth_as),
            f"submit.{submission_as}": _packed(submission, submission_as),
        }
        with staging_folder() as staging:
            output, log = self.run_scorer(staging, {INPUT: write_files(files, staging / "input")})
            try:
                with ZipFile(output / "results.zip") as archive:
                    return dict(json.loads(archive.read("method.json")))
            except (*ZIP_ERRORS, KeyError, TypeError) as error:
                raise ScorerFault(f"The scorer wrote no results.zip with a valid method.json.\n{log}") from error

    def _script(self, scorer: Mapping[str, Member]) -> str:
        scripts = sorted(path for path in scorer if path.endswith(".py"))
        wanted = self.options.script or "script.py"
        if wanted in scorer:
            return wanted
        own = [path for path in scripts if not PurePosixPath(path).name.startswith(("rrc_evaluation_funcs", "__"))]
        if len(own) == 1 and not self.options.script:
            return own[0]
        found = first_few(scripts) or "no script"
        raise ScorerFault(f"The scorer has {found} but no {quoted(wanted)}; name the one to run in option script.")


def _require_packing(files: Sequence[InputFile], packing: Packing, findings: Findings) -> None:
    if packing != "zip" and len(files) > 1:
        findings.refuse("", "", f"found {counted(len(files), 'file')}; expected one file of type .{packing}")


def _packed(files: Files, packing: Packing) -> bytes:
    if packing != "zip":
        return next(iter(files.values()))
    buffer = io.BytesIO()
    with ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def _emptied(name: str, content: bytes) -> bytes:
    if not name.lower().endswith(".json"):
        return b""
    return b"[]" if content.lstrip().startswith(b"[") else b"{}"
