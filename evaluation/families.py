"""A family is the package that a protocol's class is in. Its generator and its starter are found there by name."""

import tomllib
from collections.abc import Sequence
from importlib import import_module, resources
from importlib.util import find_spec
from typing import Any

from evaluation.synthetic.generator import AnyGenerator


def generator_class(protocol_type: type) -> type[AnyGenerator] | None:
    """The class in the family's `synthetic` module that names this protocol as its `protocol_type`."""
    package = import_module(protocol_type.__module__).__package__
    if not package or not find_spec(f"{package}.synthetic"):
        return None
    members = vars(import_module(f"{package}.synthetic")).values()
    return next((each for each in members if getattr(each, "protocol_type", None) is protocol_type), None)


def sample_files(protocol: object, samples: Sequence[str]) -> dict[str, bytes]:
    """From the generator of this protocol, or else of the nearest one that it extends. Empty if there is none."""
    generator_type = next(filter(None, map(generator_class, type(protocol).__mro__)), None)
    return generator_type(protocol).sample_files(samples) if generator_type else {}


def starter(protocol_type: type) -> dict[str, Any]:
    """The family's `starter.toml`, which is the manifest of a bundle. Empty if it has none."""
    package = import_module(protocol_type.__module__).__package__
    if not package or not (file := resources.files(package) / "starter.toml").is_file():
        return {}
    return tomllib.loads(file.read_text(encoding="utf-8"))
