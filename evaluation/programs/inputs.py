"""What a phase gives to programs, on a worker and in `rubric try` alike."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NotRequired, TypedDict

from evaluation.formats.files import InputFile
from evaluation.protocol import Ingestion, Invocation


class Inputs(TypedDict):
    """Arguments of `running.run_program`, which describes them."""

    invocations: Sequence[Invocation]
    images: Mapping[str, InputFile]
    beside: Mapping[str, Sequence[InputFile]]
    shared: Mapping[str, InputFile]
    prompts: Mapping[str, str]
    ingestion: Ingestion | None
    input_data: Path | None
    hidden: NotRequired[Sequence[Path]]
