"""The options of every outside scorer, and the columns that they declare."""

import re
from collections.abc import Mapping
from typing import Annotated, Any

from msgspec import Meta

from evaluation.findings import quoted
from evaluation.options import FileOption, Options
from evaluation.protocol import Metric
from evaluation.protocols.outside.formulas import Formulas

COLUMN = re.compile(r"([^:]+)(?::([^:]*?))??(?::\s*(higher|lower)\s*(?::\s*(\d?)\s*)?|:\s*)?", re.IGNORECASE)
EXPECTED_COLUMN = "key:Label:higher or key:Label:lower"

Columns = Annotated[
    tuple[str, ...],
    Meta(
        title="Columns",
        description=f"Each as {EXPECTED_COLUMN}, and :2 after it for two decimals. The first is ranked. "
        "Dots reach nested keys. With none, the example submission suggests some.",
    ),
]
CommandLine = Annotated[
    str,
    Meta(
        title="Command",
        description="Run in the scorer's folder, such as: python eval.py {truth} {submission} {scores}. "
        "{scores} is the JSON file that it writes, and {output} that file's folder. A preset needs none.",
    ),
]
MetricsAt = Annotated[str, Meta(title="Totals at", description="The key of the totals in the scorer's JSON.")]
SamplesAt = Annotated[str, Meta(title="Rows at", description="The key of its per-sample rows, if it has any.")]
KeepFolders = Annotated[
    bool, Meta(title="Keep wrapping folders", description="Pass on a folder that holds all of a zip's files.")
]


class ScorerOptions(Options, frozen=True):
    scorer: Annotated[FileOption, Meta(title="Scorer", description="A zip with the scorer and its own files.")] = ""
    command: CommandLine = ""
    runtime: Annotated[
        str, Meta(title="Runtime", description="The competition's own, or the site's; empty for the system's Python.")
    ] = ""
    columns: Columns = ()
    metrics_at: MetricsAt = "metrics"
    samples_at: SamplesAt = "samples"
    errors_at: Annotated[
        str, Meta(title="Errors at", description="The key of its messages that reject a submission.")
    ] = "errors"
    formulas: Annotated[
        tuple[str, ...],
        Meta(
            title="Formulas",
            description="How columns follow from the rows, such as accuracy = mean(right) or "
            "cer = sum(errors) / sum(letters). They give intervals, paired tests and private splits.",
        ),
    ] = ()
    seconds: Annotated[int, Meta(ge=1, title="Time limit (s)", description="For one run of the scorer.")] = 300
    memory_megabytes: Annotated[int, Meta(ge=16, title="Memory limit (MB)", description="For all its processes.")] = (
        2048
    )
    keep_folders: KeepFolders = True
    keep_archives: Annotated[
        bool, Meta(title="Keep tar and gzip files", description="Pass them on unopened. A zip is always opened.")
    ] = False

    def __post_init__(self) -> None:
        keys = [metric.key for metric in self.metrics()]
        if len(set(keys)) < len(keys):
            raise ValueError("columns must name each key once")
        if self.formulas and not Formulas(self.formulas).by_key.keys() & set(keys):
            raise ValueError("no formula is for a column; expected a column's key before the =")

    def stated(self) -> dict[str, Any]:
        """These options say how the scorer is run, which participants need not know."""
        return {}

    def check_change(self, stored: Mapping[str, Any]) -> None:
        for column in self.without_direction():
            if column not in stored.get("columns", ()):
                raise ValueError(f"the column {quoted(column)} must say which way is better: {EXPECTED_COLUMN}")

    def without_direction(self) -> list[str]:
        """Higher is better in these."""
        return [column for column in self.columns if not _parts(column)[2]]

    def metrics(self) -> tuple[Metric, ...]:
        return tuple(
            Metric(key, label or key, "", int(decimals or 4), direction.lower() != "lower", is_nested="." in key)
            for key, label, direction, decimals in map(_parts, self.columns)
        )


class ScriptOptions(ScorerOptions, frozen=True):
    def __post_init__(self) -> None:
        super().__post_init__()
        self.check_change({})


def _parts(column: str) -> list[str]:
    """Its key, label, direction and decimals."""
    found = COLUMN.fullmatch(column)
    if not (found and found[1].strip()):
        raise ValueError(f"found the column {quoted(column)}; expected {EXPECTED_COLUMN}")
    return [part.strip() for part in found.groups("")]
