"""An evaluation's stored tallies and details."""

from competitions.catalog.storage import local_path
from competitions.submissions.models import Evaluation
from evaluation.packing import unpack
from evaluation.protocol import Scored
from evaluation.registry import protocol_class


def load_scored(evaluation: Evaluation) -> Scored:
    assert evaluation.scored, "Only a scored evaluation has tallies."
    return unpack(local_path(evaluation.scored.key).read_bytes(), protocol_class(evaluation.setup.protocol).scored_type)
