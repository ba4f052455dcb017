"""Sample names that give their labels away."""

import re
from collections.abc import Sequence

from evaluation.findings import counted, first_few

# A shorter label, such as "1" or "a", turns up in names by chance.
SHORTEST_LABEL = 3
SEPARATORS = re.compile(r"[\W_]+")


def label_leak_warnings(samples: Sequence[str], labels: Sequence[str] | None) -> list[str]:
    if labels is None:
        return []
    keys = {label: _key(label) for label in set(labels)}
    leaking = [
        name
        for name, label in zip(samples, labels, strict=True)
        if len(keys[label]) >= SHORTEST_LABEL and not keys[label].isdigit() and keys[label] in _key(name)
    ]
    if not leaking:
        return []
    return [
        f"{len(leaking):,} of {counted(len(samples), 'sample name')} contain their label: {first_few(leaking)}. "
        "Teams that upload result files see these names, so rename the samples before you release them."
    ]


def _key(text: str) -> str:
    return SEPARATORS.sub("", text.casefold())
