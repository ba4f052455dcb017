"""What a generator hands to the demo. Files are given by name."""

from dataclasses import dataclass, field
from typing import Any

Files = dict[str, bytes]


@dataclass(frozen=True)
class SimulatedMethod:
    name: str
    description: str
    files: Files


@dataclass(frozen=True)
class DemoData:
    truth: Files
    images: Files
    methods: list[SimulatedMethod]
    sample: Files
    options: dict[str, Any] = field(default_factory=dict)
