"""Imports all that scoring may need before the worker forks, so that no job waits for an import."""

import gc
import logging
from importlib import import_module
from pkgutil import iter_modules

from django.conf import settings
from django.utils.module_loading import import_string

from competitions.workers import handlers
from evaluation.registry import protocol_class, protocol_names

logger = logging.getLogger(__name__)
# The scoring library imports these on first use, which in a forked scorer would be every time.
LATE_IMPORTS = [
    "numpy.random",
    "PIL.Image",
    "PIL.PngImagePlugin",
    "pyarrow.compute",
    "pyarrow.csv",
    "rapidfuzz.distance",
    "rapidfuzz.process",
    "scipy.sparse.csgraph",
    "shapely",
]


def warm_up() -> None:
    own = [module.name for module in iter_modules(handlers.__path__, f"{handlers.__name__}.")]
    for name in [*own, *LATE_IMPORTS]:
        import_module(name)
    import_string(settings.STORAGES["default"]["BACKEND"])
    for name in protocol_names():
        try:
            protocol_class(name)
        except Exception:
            logger.exception("The protocol %s cannot be loaded", name)
    # The collector would otherwise write to every object, and so copy the whole heap in each fork.
    gc.freeze()
