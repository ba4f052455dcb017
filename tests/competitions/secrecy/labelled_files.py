"""For each protocol that has a generator, files in which a label from 0 to 5 stands for all that a sample hides."""

from functools import cached_property

from tests.evaluation.generators import VARIANTS

LABELS = 6


class Case:
    """A label picks one of six invented truths, or the best method's answer to it. Labels are given by sample name."""

    def __init__(self, variant):
        self.variant, self.protocol, self.options = variant, variant.protocol, variant.options

    def truth(self, labels):
        return self.variant.generator().truth_files({name: self._invented[0][label] for name, label in labels.items()})

    def answers(self, labels):
        return self.variant.generator().result_files({name: self._invented[1][label] for name, label in labels.items()})

    @cached_property
    def _invented(self):
        generator = self.variant.generator()
        truths = generator.truths(LABELS)
        return truths, generator.answers(truths, generator.methods[0])


CASES = {key: Case(variant) for key, variant in VARIANTS.items()}
