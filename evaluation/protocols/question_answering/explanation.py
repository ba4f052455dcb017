"""Each question with its true and given answers."""

import numpy as np

from evaluation.geometry.runs import groups
from evaluation.matching.words import shortened
from evaluation.protocols.question_answering.protocol import QuestionTruth, ScoredAnswers, is_list
from evaluation.protocols.question_answering.similarity import comparable, matched_items, similarities
from evaluation.reports.explanation import Explanation
from evaluation.reports.summaries import MOST_TABLE_ROWS, Count, count_table
from evaluation.reports.views import Cell, Grid, LabelPair, Look, Selection, Table, Verdict, View
from evaluation.votes import Votes

HEADINGS = ("Truth", "Answer", "Similarity")
LEFT_OUT = "(left out)"
LONGEST_SHOWN = 2_000


class QuestionExplanation(Explanation[QuestionTruth, ScoredAnswers]):
    noun = "question"
    loss_note = "By each question's score."
    solved_loss = -1

    def summary(self) -> list[View]:
        scores = self.columns["score"]
        left_out = np.array([answers is None for answers in self.scored.answers])
        counts = [
            Count("Right", scores == 1, Look.RIGHT),
            Count("Partly right", (scores > 0) & (scores < 1), Look.FLAWED),
            Count("Wrong", (scores == 0) & ~left_out, Look.WRONG),
            Count("Left out", left_out, Look.MISSED),
        ]
        tables = count_table("Answers", ("Outcome", "Questions"), counts, self.chosen), self._by_type()
        return [table for table in tables if table.rows]

    def votes(self) -> Votes:
        """A question that asks for a list gets none."""
        right, lists = self.columns["score"] == 1, np.array(list(map(is_list, self.truth.types)))
        pairs = zip(self.scored.answers, right.tolist(), strict=True)
        answers = [comparable(given[0]) if given and not is_right else "" for given, is_right in pairs]
        return Votes.of_texts(list(map(" or ".join, self.truth.values)), answers, right, ~right & ~lists)

    def verdict(self, sample: int) -> Verdict:
        if self.scored.answers[sample] is None:
            return Verdict("Left out", Look.MISSED)
        score = self.columns["score"][sample]
        return Verdict(f"Score {_rounded(score)}", _look(score))

    def preview(self, sample: int) -> LabelPair:
        true, given = self.truth.values[sample], self.scored.answers[sample] or [LEFT_OUT]
        joiner, counted = ("; ", given) if is_list(self.truth.types[sample]) else (" or ", given[:1])
        truth, answer = (shortened(joiner.join(map(_shown, answers))) for answers in (true, counted))
        return LabelPair(truth, answer, self.columns["score"][sample] == 1, shortened(self.truth.questions[sample]))

    def details(self, sample: int) -> list[View]:
        true, given = self.truth.values[sample], self.scored.answers[sample]
        if given is None:
            rows, note = [_row(text, None) for text in true], "The submission leaves this question out."
        elif is_list(self.truth.types[sample]):
            rows = _list_rows(true, given)
            note = f"A list: the sum is divided by {max(len(true), len(given))}, the length of the longer one."
        else:
            rows = [_row(text, given[0], score) for text, score in zip(true, similarities(true, given[0]), strict=True)]
            note = "The most similar true answer counts. " * (len(true) > 1) + "A similarity below 0.5 is 0."
            note += f" Only the first of the {len(given)} given answers counts." * (len(given) > 1)
        return [Grid(self.truth.questions[sample] or "Answers", HEADINGS, rows, note)]

    def _by_type(self) -> Table:
        typed = np.flatnonzero(self.chosen & np.array(list(map(bool, self.truth.types))))
        members = groups(self.scored.tallies.groupings["type"].codes[typed])
        rows = []
        for questions in sorted((typed[group] for group in members), key=len, reverse=True):
            name, score = self.truth.types[questions[0]], float(self.columns["score"][questions].mean())
            heading = Cell(name, selection=Selection(f"Type: {name}", questions))
            rows.append((heading, Cell(f"{len(questions):,}"), Cell(f"{score:.4f}", score)))
        note = f"The {MOST_TABLE_ROWS} commonest of {len(rows):,}." * (len(rows) > MOST_TABLE_ROWS)
        return Table("ANLS by type of answer", ("Type", "Questions", "ANLS"), rows[:MOST_TABLE_ROWS], note)


def _list_rows(true: list[str], given: list[str]) -> list[list[Cell]]:
    partners = {row: (column, score) for row, column, score in matched_items(true, given)}
    taken = {column for column, _ in partners.values()}
    rows = [_row(true[row], given[column], score) for row, (column, score) in partners.items()]
    rows += [_row(text, None) for row, text in enumerate(true) if row not in partners]
    return rows + [_row(None, text) for column, text in enumerate(given) if column not in taken]


def _row(true: str | None, given: str | None, score: float = 0) -> list[Cell]:
    answer = Cell(LEFT_OUT, look=Look.MISSED) if given is None else Cell(_shown(given), look=_look(score))
    return [Cell("" if true is None else _shown(true)), answer, Cell(_rounded(score))]


def _shown(text: str) -> str:
    return shortened(text, LONGEST_SHOWN) or "(not answerable)"


def _rounded(score: float) -> str:
    """A score that is not quite 1 is never shown as 1."""
    return f"{score if score == 1 else min(score, 0.99):.2f}"


def _look(score: float) -> Look:
    return Look.RIGHT if score == 1 else Look.FLAWED if score else Look.WRONG
