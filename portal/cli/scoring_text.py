"""What the scoring commands say, as lines of plain text."""

from collections.abc import Collection, Mapping, Sequence

from evaluation.findings import Problem
from evaluation.options import OptionField, describe
from evaluation.pipeline import Measures
from evaluation.protocol import AnyProtocol


def scores(protocol: AnyProtocol, measures: Measures) -> list[str]:
    ranked = {ranking.metric for ranking in protocol.rankings}
    rows = [
        (
            metric.full_label,
            metric.formatted(measures.metrics[metric.key]) if metric.key in measures.metrics else "no value",
            f"{metric.key} (ranked)" if metric.key in ranked else metric.key,
        )
        for metric in protocol.metrics
        if metric.key in measures.metrics or metric.key in ranked
    ]
    lines = [protocol.title, *_aligned(rows)]
    for name, entries in measures.breakdowns.items():
        pattern = _breakdown_format(entries.values())
        rows = [(key, format(value, pattern), "") for key, value in entries.items()]
        lines += ["", name, *_aligned(rows)]
    return lines


def warnings(messages: Sequence[str]) -> list[str]:
    return [f"Warning: {message}" for message in messages]


def problems(found: Sequence[Problem]) -> list[str]:
    lines = []
    for problem in found:
        lines += [f"  {line}" for line in str(problem).splitlines()]
        lines += [f"    --encoding {encoding:<12}  {line}" for encoding, line in problem.decodings.items()]
    return lines


def truth_notes(summary: Mapping[str, int | str], messages: Sequence[str]) -> list[str]:
    sizes = [f"{label} {value:,}" if isinstance(value, int) else f"{label} {value}" for label, value in summary.items()]
    return [f"Truth: {'; '.join(sizes)}", *(f"Truth warning: {message}" for message in messages)]


def overview(name: str, declared: type[AnyProtocol]) -> list[str]:
    lines = [f"{name}: {declared.title}"]
    for field in describe(declared.options_type):
        lines += [f"  {field.name}={_placeholder(field)}  (default: {_as_typed(field.default) or 'none'})"]
        lines += [f"      {field.description}"] if field.description else []
    return lines


def facts(name: str, declared: type[AnyProtocol]) -> dict[str, object]:
    return {"name": name, "title": declared.title, "parts": declared.parts, "options": describe(declared.options_type)}


def _breakdown_format(values: Collection[float]) -> str:
    """Counts get no decimals, and values too small for four of them get an exponent."""
    if all(float(value).is_integer() for value in values):
        return ",.0f"
    return ".3e" if max(map(abs, values)) < 0.01 else ",.4f"


def _aligned(rows: Sequence[tuple[str, str, str]]) -> list[str]:
    label_width = max((len(label) for label, _, _ in rows), default=0)
    value_width = max((len(value) for _, value, _ in rows), default=0)
    return [f"  {label:<{label_width}}  {value:>{value_width}}  {note}".rstrip() for label, value, note in rows]


def _placeholder(field: OptionField) -> str:
    choices = (True, False) if field.kind == "bool" else field.choices
    return "|".join(map(_as_typed, choices)) or field.kind.upper()


def _as_typed(value: object) -> str:
    if value is None or isinstance(value, tuple):
        return ",".join(value or ())
    return str(value).lower() if isinstance(value, bool) else str(value)
