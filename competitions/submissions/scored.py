"""An evaluation's stored tallies and details."""

from functools import partial
from typing import Any, Generic

from msgspec import Struct

from competitions.catalog.prepared import configured_protocol, files_by_name
from competitions.catalog.storage import stored_chunks
from competitions.submissions.kinds import kind_of
from competitions.submissions.models import Evaluation
from evaluation.formats.files import InputFile
from evaluation.packing import unpack
from evaluation.protocol import ScoredT
from evaluation.registry import protocol_class


class StoredResult(Struct, Generic[ScoredT]):
    """`breakdowns` are by subset. Some need the submission itself, so result pages could not work them out."""

    scored: ScoredT
    breakdowns: dict[str, dict[str, dict[str, float]]]


def load_result(evaluation: Evaluation) -> StoredResult[Any]:
    assert evaluation.scored, "Only a scored evaluation has tallies."
    scored_type = protocol_class(evaluation.setup.protocol).scored_type
    content = b"".join(stored_chunks(evaluation.scored))
    return unpack(content, StoredResult[scored_type], partial(_answer_file, evaluation))  # type: ignore[valid-type]


def _answer_file(evaluation: Evaluation, name: str) -> InputFile:
    setup, submission = evaluation.setup, evaluation.submission
    protocol = configured_protocol(setup.protocol, setup.options, setup.limits)
    return files_by_name(protocol, protocol.parts, list(kind_of(submission).files_to_score(submission)))[name]
