"""An evaluation's stored tallies and details."""

from typing import Any, Generic

from msgspec import Struct

from competitions.catalog.storage import stored_chunks
from competitions.submissions.models import Evaluation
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
    return unpack(b"".join(stored_chunks(evaluation.scored)), StoredResult[scored_type])  # type: ignore[valid-type]
