"""Tells a Python object that was printed by mistake from a value that was meant."""

import re
from collections.abc import Collection

from evaluation.findings import quoted

NUMBER = r"[-+]?+(?:\d++\.?+\d*+|\.\d++)(?:[eE][-+]?\d++)?+"
STRING = r"""(?:'[^']*+'|"[^"]*+")"""
CALL = r"""(?:np|numpy|torch|jnp|tf)\.\w++\(|(?:[tT]ensor|[aA]rray)\((?:[-\d\[\'"]|True|False|nan|shape=)"""
ITEM = rf"(?:{NUMBER}(?=[,\s\])])|b?{STRING}|{CALL}|(?:True|False|None|true|false|null)\b|\{{|\()"
# Labels such as "[UNK]", "(other)", "[0-9]", "(0, 10]" and "array(s)" are none of these.
PRINTED = re.compile(
    rf"""{CALL}
    | b{STRING}$
    | \[[\[\s]*+(?:{ITEM}.*)?\]$
    | \((?:{NUMBER},\)|b?{STRING},.*\)|(?:{CALL}).*\))$
    | \{{\s*+(?:{STRING}\s*+[:,}}]|{NUMBER}:)|\{{}}$
    | <tf\.Tensor|<[\w.]++\ object\ at\ 0x|<\w++\.\w++:\ .*>$""",
    re.VERBOSE | re.DOTALL,
)


def is_printed_object(text: str) -> bool:
    return PRINTED.match(text) is not None


def complaint(text: str) -> str:
    return f"found {quoted(text)} (a printed Python object); write the value itself, as with .item(), [0] or .decode()"


def printed_objects(texts: Collection[str]) -> set[str]:
    """One label may have single quotes around it, as 'n' does. If all have, they come from `repr`."""
    if all(len(text) > 2 and text[0] == text[-1] == "'" for text in texts):
        return set(texts)
    return set(filter(is_printed_object, texts))
