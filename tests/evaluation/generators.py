"""Each protocol that has a generator, under each set of options and settings that its open demo tasks use."""

from collections import Counter
from dataclasses import dataclass, field

from evaluation.families import generator_class
from evaluation.registry import load_protocol, protocol_class, protocol_names
from portal.demo.installing import planned_tasks


@dataclass(frozen=True)
class Variant:
    protocol: str
    options: dict = field(default_factory=dict)
    settings: dict = field(default_factory=dict)

    def generator(self, seed=0):
        protocol = load_protocol(self.protocol, self.options)
        return generator_class(type(protocol))(protocol, seed, **self.settings)


def _variants():
    tasks = [task for task in planned_tasks() if not task.declared.program]
    counts = Counter(task.fields["protocol"] for task in tasks)
    found = {
        name: Variant(name) for name in protocol_names() if generator_class(protocol_class(name)) and not counts[name]
    }
    for task in tasks:
        name = task.fields["protocol"]
        variant = Variant(name, task.fields.get("options", {}), dict(task.declared.settings))
        found[name if counts[name] == 1 else f"{name} {task.fields['slug']}"] = variant
    return found


VARIANTS = _variants()
