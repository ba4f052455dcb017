"""Finds protocols by entry point. Built-in ones register as outside ones do."""

from collections.abc import Mapping
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any

from evaluation.findings import quoted, refuse
from evaluation.limits import Limits
from evaluation.options import parse, refuse_unknown
from evaluation.protocol import AnyProtocol


@cache
def _entry_points() -> dict[str, EntryPoint]:
    return {entry.name: entry for entry in entry_points(group="rubric.protocols")}


def protocol_names() -> list[str]:
    return sorted(_entry_points())


def protocol_class(name: str) -> type[AnyProtocol]:
    if name not in _entry_points():
        message = f"there is no protocol {quoted(name)}; expected one of: {', '.join(protocol_names())}"
        refuse("", "", message)
    loaded: type[AnyProtocol] = _entry_points()[name].load()
    return loaded


def load_protocol(
    name: str,
    options: Mapping[str, Any] | None = None,
    limits: Mapping[str, Any] | None = None,
    option_encodings: Mapping[str, str] | None = None,
) -> AnyProtocol:
    """Raises Refusal for an unknown name, or a bad option or limit."""
    declared = protocol_class(name)
    protocol = declared(parse(declared.options_type, options or {}), _limits(declared.limits_type, limits or {}))
    protocol.option_encodings = option_encodings or {}
    return protocol


def _limits(declared: type[Limits], values: Mapping[str, Any]) -> Limits:
    """Those of other protocols are ignored, since a task keeps its limits when its protocol changes."""
    if unknown := values.keys() - declared.__struct_fields__:
        known = (protocol_class(name).limits_type.__struct_fields__ for name in protocol_names())
        refuse_unknown(unknown.difference(*known), declared)
    return parse(declared, values)
