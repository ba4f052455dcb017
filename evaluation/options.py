"""Typed options: declared once by a protocol, and read from a command line, a form or a bundle."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from msgspec import Meta, Struct, inspect

from evaluation.findings import Findings

# The value is a local path, or "" for none. The portal stores the file and supplies the path.
FileOption = Annotated[str, Meta(extra={"file": True})]

Kind = Literal["bool", "int", "float", "text", "choice", "list", "file"]
StructT = TypeVar("StructT", bound=Struct)

KINDS: dict[type, Kind] = {
    inspect.BoolType: "bool",
    inspect.IntType: "int",
    inspect.FloatType: "float",
    inspect.StrType: "text",
    inspect.LiteralType: "choice",
    inspect.VarTupleType: "list",
}


class Options(Struct, frozen=True, forbid_unknown_fields=True):
    """Base of a protocol's options.

    Each field has a default, and is a bool, int, float, str, Literal, tuple[str, ...] or FileOption,
    annotated with `Meta(title=..., description=...)`. `__post_init__` may raise ValueError.
    """

    def stated(self) -> dict[str, Any]:
        """What a task's public page says of them, by name. Free text and files may be secret, so they are left out."""
        public = [field.name for field in describe(type(self)) if field.kind not in ("text", "file")]
        return {name: getattr(self, name) for name in public}


@dataclass(frozen=True)
class OptionField:
    name: str
    kind: Kind
    label: str
    description: str
    default: Any
    choices: tuple[Any, ...]


def describe(declared: type[Struct]) -> list[OptionField]:
    info = inspect.type_info(declared)
    assert isinstance(info, inspect.StructType)
    return [_describe_field(field) for field in info.fields]


def _describe_field(field: inspect.Field) -> OptionField:
    notes = field.type if isinstance(field.type, inspect.Metadata) else inspect.Metadata(field.type)
    schema = notes.extra_json_schema or {}
    return OptionField(
        name=field.name,
        kind="file" if (notes.extra or {}).get("file") else KINDS[type(notes.type)],
        label=schema.get("title", field.name.replace("_", " ").capitalize()),
        description=schema.get("description", ""),
        default=field.default,
        choices=getattr(notes.type, "values", ()),
    )


def parse(declared: type[StructT], values: Mapping[str, Any]) -> StructT:
    """Build options from values that are typed already or still text. Raises Refusal."""
    fields = {field.name: field for field in describe(declared)}
    findings = Findings()
    for name in sorted(values.keys() - fields.keys()):
        findings.problem("", f"option {name}", f"is unknown; expected one of: {', '.join(fields) or 'none'}")
    findings.refuse_if_any()
    try:
        return msgspec.convert({name: _typed(fields[name], values[name]) for name in values}, declared, strict=False)
    except msgspec.ValidationError as error:
        reason, _, path = str(error).partition(" - at `$.")
        field = fields.get(path.rstrip("`"))
        expected = f"; expected one of: {', '.join(map(str, field.choices))}" if field and field.choices else ""
        findings.refuse("", f"option {field.name}" if field else "options", reason + expected)


def _typed(field: OptionField, value: Any) -> Any:
    if not isinstance(value, str):
        return value
    if field.kind == "list":
        return [item.strip() for item in value.split(",") if item.strip()]
    return next((choice for choice in field.choices if str(choice) == value.strip()), value)
