"""Shows each text aligned with its truth, and the errors that a method makes most."""

from functools import cached_property

import numpy as np

from evaluation.arrays import Bools, Floats, Ints, ratio
from evaluation.findings import counted
from evaluation.matching.words import shortened
from evaluation.protocols.transcription.protocol import Transcription, TranscriptionScored, TranscriptionTruth
from evaluation.reports.explanation import Explanation
from evaluation.reports.pictures import Crop
from evaluation.reports.summaries import Count, confused_characters, count_table
from evaluation.reports.views import Look, Selection, TextDifference, Verdict, View
from evaluation.votes import Votes

# Up to this character error rate, a text is still easy to read.
FEW_ERRORS = 0.1
# An answer is shown up to twice the truth's length and this many characters. Aligning a giant one is slow.
SHOWN_EXTRA_CHARACTERS = 200


class TranscriptionExplanation(Explanation[TranscriptionTruth, TranscriptionScored]):
    protocol: Transcription
    loss_note = "Samples are compared by their numbers of character errors."
    solved_loss = 0

    def summary(self) -> list[View]:
        outcomes = count_table("Outcomes", ("Outcome", "Samples"), self._outcomes, self.chosen)
        confused = confused_characters(self._texts, self._answers, self.chosen & self._wrong, gaps=True)
        return [outcomes, *confused, *super().summary()]

    def losses(self) -> Floats:
        """CER is pooled, so a sample costs its errors and not its own rate."""
        return self.columns["character_errors"]

    def votes(self) -> Votes:
        return Votes.of_texts(self.truth.values, self.scored.answers, ~self._wrong, self._wrong)

    def orders(self) -> dict[str, Floats]:
        return {"Highest error rate first": -ratio(self.losses(), self.columns["characters"])}

    def selections(self) -> list[Selection]:
        return [self.where("Misread", self._wrong)]

    def verdict(self, sample: int) -> Verdict:
        errors, length = int(self.losses()[sample]), int(self.columns["characters"][sample])
        outcome = next(outcome for outcome in self._outcomes if outcome.by_sample[sample])
        text = f"{counted(errors, 'error')} in {counted(length, 'character')}" if errors else outcome.label
        return Verdict(text, outcome.look)

    def preview(self, sample: int) -> TextDifference:
        return TextDifference(self._texts[sample], self._answers[sample])

    def crop(self, sample: int) -> Crop | None:
        box = self.truth.boxes[sample] if self.truth.boxes else ()
        return Crop(*box) if box else None

    @cached_property
    def _texts(self) -> list[str]:
        return self.protocol.normalized(self.truth.values, self.truth.equivalences)

    @cached_property
    def _answers(self) -> list[str]:
        answers = list(self.scored.answers)
        for row in np.flatnonzero(self._answer_lengths > SHOWN_EXTRA_CHARACTERS).tolist():
            answers[row] = shortened(answers[row], 2 * len(self._texts[row]) + SHOWN_EXTRA_CHARACTERS)
        return answers

    @cached_property
    def _answer_lengths(self) -> Ints:
        return np.fromiter(map(len, self.scored.answers), np.int64)

    @cached_property
    def _wrong(self) -> Bools:
        return np.logical_not(self.columns["correct"])

    @cached_property
    def _outcomes(self) -> list[Count]:
        """Each sample has one."""
        empty = self._wrong & (self._answer_lengths == 0)
        many = ~empty & (self.losses() > FEW_ERRORS * self.columns["characters"])
        return [
            Count("Exact", ~self._wrong, Look.RIGHT),
            Count(f"CER up to {FEW_ERRORS}", self._wrong & ~empty & ~many, Look.FLAWED),
            Count(f"CER over {FEW_ERRORS}", many, Look.WRONG),
            Count("No answer", empty, Look.MISSED),
        ]
