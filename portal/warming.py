"""What a server or a worker loads before it forks, so that no page and no job waits for it."""

import gc
import logging
from pkgutil import resolve_name

# NumPy would import it at the first `unique`.
import numpy.ma  # noqa: F401

from evaluation.registry import protocol_class, protocol_names

logger = logging.getLogger(__name__)


def load_protocols() -> None:
    """Call it last."""
    for name in protocol_names():
        try:
            resolve_name(protocol_class(name).explanation)
        except Exception:
            logger.exception("The protocol %s cannot be loaded", name)
    # The collector would otherwise write to every object, and so copy the whole heap in each fork.
    gc.freeze()
