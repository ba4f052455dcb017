"""Tells a Python object that was printed by mistake from a value that was meant."""

import re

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
    | \{{\s*+(?:{STRING}\s*+[:,}}]|{NUMBER}:)
    | <tf\.Tensor|<[\w.]++\ object\ at\ 0x|<\w++\.\w++:\ .*>$""",
    re.VERBOSE | re.DOTALL,
)
ADVICE = "write the value itself, as with .item(), [0] or .decode()"


def is_printed_object(text: str) -> bool:
    return PRINTED.match(text) is not None
