"""Typed options: declared once by a protocol, and read from a command line, a form or a bundle."""

from collections.abc import Collection, Mapping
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
    annotated with `Meta(title=..., description=...)`. It may also allow None, which is written as "", since TOML has
    no null. `__post_init__` may raise ValueError.
    """

    def stated(self) -> dict[str, Any]:
        """What a task's public page says of them, by name. Free text and files may be secret, so they are left out."""
        public = [field.name for field in describe(type(self)) if field.kind not in ("text", "file")]
        return {name: getattr(self, name) for name in public}

    def check_change(self, stored: Mapping[str, Any]) -> None:
        """Raise ValueError for a value that stays valid where it is stored, but that a form may not newly set."""


@dataclass(frozen=True)
class OptionField:
    name: str
    kind: Kind
    label: str
    description: str
    default: Any
    choices: tuple[Any, ...]
    optional: bool


def describe(declared: type[Struct]) -> list[OptionField]:
    info = inspect.type_info(declared)
    assert isinstance(info, inspect.StructType)
    return [_describe_field(field) for field in info.fields]


def _describe_field(field: inspect.Field) -> OptionField:
    info, optional = field.type, False
    notes: dict[str, Any] = {}
    # `| None` may stand inside `Annotated` or outside it.
    while isinstance(info, inspect.Metadata | inspect.UnionType):
        if isinstance(info, inspect.Metadata):
            notes, info = (info.extra_json_schema or {}) | (info.extra or {}) | notes, info.type
        else:
            [info], optional = [choice for choice in info.types if not isinstance(choice, inspect.NoneType)], True
    return OptionField(
        name=field.name,
        kind="file" if notes.get("file") else KINDS[type(info)],
        label=notes.get("title", field.name.replace("_", " ").capitalize()),
        description=notes.get("description", ""),
        default=field.default,
        choices=getattr(info, "values", ()),
        optional=optional,
    )


def parse(declared: type[StructT], values: Mapping[str, Any]) -> StructT:
    """Build options from values that are typed already or still text. Raises Refusal."""
    if declared.__struct_config__.forbid_unknown_fields:
        refuse_unknown(values.keys() - declared.__struct_fields__, declared)
    findings, typed = Findings(), {}
    for field, annotated in zip(describe(declared), msgspec.structs.fields(declared), strict=True):
        try:
            if field.name in values:
                typed[field.name] = msgspec.convert(_typed(field, values[field.name]), annotated.type, strict=False)
        except msgspec.ValidationError as error:
            expected = f"; expected one of: {', '.join(map(str, field.choices))}" if field.choices else ""
            findings.problem("", f"option {field.name}", f"{error}{expected}")
    findings.refuse_if_any()
    try:
        return declared(**typed)
    except (TypeError, ValueError) as error:
        findings.refuse("", "options", str(error))


def refuse_unknown(names: Collection[str], declared: type[Struct]) -> None:
    findings, known = Findings(), ", ".join(declared.__struct_fields__) or "none"
    for name in sorted(names):
        findings.problem("", f"option {name}", f"is unknown; expected one of: {known}")
    findings.refuse_if_any()


def _typed(field: OptionField, value: Any) -> Any:
    if not isinstance(value, str):
        return value
    if field.optional and not value:
        return None
    if field.kind == "list":
        return [item.strip() for item in value.split(",") if item.strip()]
    return next((choice for choice in field.choices if str(choice) == value.strip()), value)
