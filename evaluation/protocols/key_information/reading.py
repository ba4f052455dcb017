"""A document's JSON object, as the values of each field."""

import json
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import msgspec

from evaluation.findings import Findings, quoted
from evaluation.formats.files import InputFile
from evaluation.formats.json_syntax import syntax_problem, with_numbers_for_nan
from evaluation.formats.names import SampleIndex
from evaluation.formats.per_image import bare_name
from evaluation.formats.table import whole_number_plain
from evaluation.formats.table_pairs import PairFormat, Pairs
from evaluation.formats.text import cleaned, collapsed

Fields = dict[str, list[str]]
# A document's name, its place in the file, and its fields.
Document = tuple[str, str, Fields]
# A nested value repeats the names above it, so long ones would multiply a file's size.
LONGEST_NAME = 200
EXPECTED = 'an object of fields, such as {"total": "9.00"}'
# Numbers stay as they are written, and an object is a tuple of its members, so that a repeated key is seen.
PARSER = json.JSONDecoder(object_pairs_hook=tuple, parse_float=str, parse_int=str)


class KeyedDocuments(PairFormat):
    """One object with a member for each document."""

    def read(
        self, files: Sequence[InputFile], index: SampleIndex | None, findings: Findings, *, as_truth: bool = False
    ) -> Pairs:
        pairs = Pairs(layout="one object keyed by document")
        for file in files:
            members = read_object(file, findings)
            if members and not index and not any(isinstance(value, tuple) for _, value in members):
                # With no samples to look its name up among, only its content tells a lone document's own file.
                pairs.layout = "one document's file"
                documents = [document(file, bare_name(file), "", members, findings)]
            else:
                documents = [document(file, key, f"[{quoted(key)}]", value, findings) for key, value in members]
            pairs.add_values(file.name, documents)
        if not pairs.names:
            findings.refuse_if_any()
            findings.refuse(files[0].name, "", f"names no document; expected {self.expected}")
        return pairs


def read_object(file: InputFile, findings: Findings) -> tuple[tuple[str, Any], ...]:
    """Its members, or none after reporting a problem."""
    text = file.text()
    findings.add_to_total("total_values", sum(map(text.count, ",[{")), file.name)
    findings.add_to_total("total_characters", len(text), file.name)
    try:
        # The standard parser would let half of a character pass.
        msgspec.json.decode(with_numbers_for_nan(text.encode()), type=msgspec.Raw)
        if isinstance(members := PARSER.decode(text), tuple):
            return members
        place, message = "", f"found {quoted(text.lstrip())}; expected {EXPECTED}, or an object of these by document"
    except (msgspec.DecodeError, RecursionError):
        place, message = syntax_problem(text) if text.strip() else ("", "the file is empty; write {} for no fields")
    findings.problem(file.name, place, message)
    return ()


def document(file: InputFile, name: str, place: str, members: Any, findings: Findings) -> Document:
    fields: Fields = {}
    try:
        if not isinstance(members, tuple):
            found = "a list" if isinstance(members, list) else quoted(json.dumps(members, ensure_ascii=False))
            raise ValueError(f"found {found}; expected {EXPECTED}. One document's own file must be named after it")
        _add_values(members, "", fields)
    except ValueError as error:
        findings.problem(file.name, place, str(error))
    except RecursionError:
        findings.problem(file.name, place, "its brackets are nested too deeply")
    return whole_number_plain(cleaned(name)), place, fields


def _add_values(value: Any, field: str, fields: Fields) -> None:
    if isinstance(value, str):
        if text := collapsed(value if value.isascii() else cleaned(value)):
            fields.setdefault(field, []).append(text)
    elif isinstance(value, tuple):
        if len(dict(value)) < len(value):
            [(key, _)] = Counter(key for key, _ in value).most_common(1)
            raise ValueError(f"{quoted(key)} appears twice in one object; expected it once, with a list of its values")
        for key, member in value:
            _add_values(member, _dotted_name(field, key), fields)
    elif isinstance(value, list):
        for item in value:
            _add_values(item, field, fields)
    elif isinstance(value, float):
        raise ValueError(f"{quoted(field)} is NaN or infinity; expected a text, a number, or null for no value")
    elif value is not None:
        _add_values(json.dumps(value), field, fields)


@lru_cache(maxsize=1_000)
def _dotted_name(parent: str, key: str) -> str:
    name = (f"{parent}." if parent else "") + collapsed(cleaned(key))
    if len(name) > LONGEST_NAME:
        raise ValueError(f"the field's name {quoted(name)} is too long; the limit is {LONGEST_NAME} characters")
    return name
