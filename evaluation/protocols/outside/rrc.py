"""A Robust Reading Competition evaluation script."""

import io
import json
import re
import shlex
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, Literal
from zipfile import ZipFile

from msgspec import Meta

from evaluation.findings import Findings, counted, first_few, quoted
from evaluation.formats.files import InputFile
from evaluation.formats.zips import ZIP_ERRORS
from evaluation.programs.unpacking import Member
from evaluation.protocol import ScorerFault
from evaluation.protocols.outside.failures import Ending, ScorerFailed, last_words
from evaluation.protocols.outside.files import Files, ScorerTruth, names_after
from evaluation.protocols.outside.options import Columns, KeepFolders, MetricsAt, SamplesAt, ScorerOptions
from evaluation.protocols.outside.scorer import OutsideScorer, Results

Packing = Literal["zip", "json", "txt", "xml", "csv"]
TRACEBACK_SIGNS = ("Traceback", 'File "')
LAST_NUMBER = re.compile(r"\d+$")


class RrcOptions(ScorerOptions, frozen=True):
    columns: Columns = ("hmean:H-mean:higher", "precision:Precision:higher", "recall:Recall:higher")
    metrics_at: MetricsAt = "method"
    samples_at: SamplesAt = "per_sample"
    # These scripts read only the top of a zip.
    keep_folders: KeepFolders = False
    script: Annotated[
        str, Meta(title="Script", description="Its path in the zip, unless it is script.py or the only script.")
    ] = ""
    parameters: Annotated[str, Meta(title="Parameters", description="Passed to the script as -p=..., if given.")] = ""
    truth_as: Annotated[Packing, Meta(title="Truth as", description="A zip, or one file of this type.")] = "zip"
    submission_as: Annotated[Packing, Meta(title="Results as", description="A zip, or one file of this type.")] = "zip"


class RrcScript(OutsideScorer[RrcOptions]):
    title = "Your own scorer: a Robust Reading Competition script"
    options_type = RrcOptions

    def usual_command(self, scorer: Mapping[str, Member]) -> str:
        script = shlex.quote(f"./{self._script(scorer)}")
        parameters = shlex.quote(f"-p={self.options.parameters}") if self.options.parameters else ""
        return f"python {script} -g={{truth}} -s={{submission}} -o={{output}} {parameters}"

    def lay_out(self, side: str, files: Files) -> tuple[str, Files]:
        stem, packing = ("gt", self.options.truth_as) if side == "truth" else ("submit", self.options.submission_as)
        return f"{stem}.{packing}", {f"{stem}.{packing}": _packed(files, packing)}

    def read_truth(self, files: Sequence[InputFile], findings: Findings) -> ScorerTruth:
        _require_packing(files, self.options.truth_as, findings)
        return super().read_truth(files, findings)

    def read_submission(self, files: Sequence[InputFile], truth: ScorerTruth | None, findings: Findings) -> Results:
        _require_packing(files, self.options.submission_as, findings)
        return super().read_submission(files, truth, findings)

    def read_scores(self, folder: Path, truth: Files) -> Any:
        try:
            with ZipFile(folder / "results.zip") as archive:
                report = dict(json.loads(archive.read("method.json")))
                rows = _rows(archive, truth)
        except (*ZIP_ERRORS, KeyError, TypeError) as error:
            raise ValueError("it wrote no results.zip with a valid method.json") from error
        if not report.get("calculated"):
            message = str(report.get("Message", ""))
            if any(sign in message for sign in TRACEBACK_SIGNS):
                raise ScorerFailed(Ending.CRASH, [last_words(message)], message)
            raise ScorerFailed(Ending.EXCEPTION, [message])
        return report | ({"per_sample": rows} if rows else {})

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


def _rows(archive: ZipFile, truth: Files) -> dict[str, Any]:
    """Most scripts call the row of `gt_img_7.txt` just `7.json`. It is named `img_7`, as its image is."""
    by_number = defaultdict(list)
    for name in names_after("gt_", list(truth)):
        if number := LAST_NUMBER.search(name):
            by_number[number[0]].append(name)
    rows = {}
    for key in (name.removesuffix(".json") for name in archive.namelist() if name.endswith(".json")):
        try:
            row = json.loads(archive.read(f"{key}.json"))
        except ValueError:
            # A script may add any file of its own.
            continue
        if key != "method" and isinstance(row, dict):
            # Each row repeats the script's parameters, which participants are not told.
            row.pop("evaluationParams", None)
            rows[by_number[key][0] if len(by_number[key]) == 1 else key] = row
    return rows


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
