"""DocVQA, ST-VQA, InfographicVQA and DUDE."""

from collections import Counter
from typing import Annotated, Any

import numpy as np
from msgspec import Meta

from evaluation.arrays import Floats, ratio
from evaluation.bases.values import ValueProtocol, ValueTruth, clusters_of
from evaluation.findings import Findings
from evaluation.formats.table_pairs import Pairs
from evaluation.formats.text import cleaned
from evaluation.limits import Limits
from evaluation.options import Options
from evaluation.protocol import Metric, Ranking, Scored
from evaluation.protocols.question_answering.reading import IMAGE_HEADINGS, PREDICTION_HEADINGS, AnswerFormat
from evaluation.protocols.question_answering.similarity import comparable, question_score
from evaluation.tallies import Grouping, Tallies, Totals

MOST_SUMMARY_TYPES = 20
# A decimal number is read as a text.
TEXT_TYPES = {str, int, bool}
# None for a question that is left out. Otherwise there is at least one text, and "" says that there is no answer.
Answers = list[str] | None


class QuestionLimits(Limits, frozen=True):
    list_items: Annotated[int, Meta(ge=1, title="Answers a question")] = 1_000


class QuestionTruth(ValueTruth[list[str]], kw_only=True):
    """An entry of these lists is empty where the truth does not say."""

    questions: list[str]
    types: list[str]
    image_names: list[str]


class ScoredAnswers(Scored):
    answers: list[Answers]


class QuestionAnswering(ValueProtocol[Options, QuestionTruth, Answers, ScoredAnswers]):
    title = "Question answering"
    submission_help = """\
A JSON list with a record for each question, in any order. A table with these two columns will do as well.

```json
[
  {"questionId": 1, "answer": "12 March 1921"},
  {"questionId": 2, "answer": ["wheat", "barley"]},
  {"questionId": 3, "answer": ""}
]
```

Letter case and extra white space do not count. Give a list where the question asks for one: elsewhere only its first
item counts. An empty answer says that the question cannot be answered. A question that you leave out scores 0.

Where the task takes programs, each image comes with its question, in a `.txt` file of the same name. That name is the
`questionId`.
"""
    truth_help = """\
The JSON file of DocVQA, ST-VQA, InfographicVQA or DUDE, or your own records of `questionId` and `answers`.

```json
{"data": [{"questionId": 1, "question": "Who signed it?", "answers": ["the clerk", "clerk"], "image": "p7.png"}]}
```

`question`, `image`, `answer_type` and `docId` are optional. The questions of one document, or else of one image, are
split and resampled together. Where `answer_type` holds `list`, the answers are the items of one list.
"""
    value_format = AnswerFormat(
        value_headings=("answer", *PREDICTION_HEADINGS, "answers"),
        name_headings=("questionId", "id"),
        extra_headings=("answers", "question"),
        expected="a questionId and an answer",
        blanks=True,
        nested=True,
        nulls=True,
    )
    missing_value, missing_answers = None, "score 0"
    truth_type = QuestionTruth
    scored_type = ScoredAnswers
    limits_type = QuestionLimits
    limits: QuestionLimits
    explanation = "evaluation.protocols.question_answering.explanation:QuestionExplanation"
    metrics = (Metric("anls", "ANLS"), Metric("accuracy", "Accuracy (%)", decimals=2))
    rankings = (Ranking("anls", "ANLS"),)

    def parse(self, given: Any) -> list[str]:
        if isinstance(given, str):
            return [given]
        if given is None:
            raise ValueError('the answer is null, NaN or missing; expected one, or "" where there is none')
        if not (isinstance(given, list) and TEXT_TYPES.issuperset(map(type, given))):
            raise ValueError("expected a text or a list of texts as the answer")
        if len(given) > self.limits.list_items:
            raise ValueError(f"it has {len(given):,} answers, and the limit is {self.limits.list_items:,} (list_items)")
        return [cleaned(str(item)) for item in given] or [""]

    def make_truth(self, pairs: Pairs, findings: Findings) -> QuestionTruth:
        if not any(map(any, pairs.values)):
            findings.warn("No question has an answer, so all count as unanswerable. Is this the file without them?")
        documents, images = _texts(pairs, "docId"), _texts(pairs, *IMAGE_HEADINGS)
        return QuestionTruth(
            samples=pairs.names,
            values=pairs.values,
            layout=pairs.layout,
            clusters=clusters_of([document or image for document, image in zip(documents, images, strict=True)]),
            questions=_texts(pairs, "question"),
            types=_texts(pairs, "answer_type"),
            image_names=[image or document for document, image in zip(documents, images, strict=True)],
        )

    def score(self, truth: QuestionTruth, answers: list[Answers]) -> ScoredAnswers:
        scores = np.fromiter(map(question_score, truth.values, answers, map(is_list, truth.types)), np.float64)
        columns = {"score": scores, "exact": (scores == 1).astype(np.float64), "questions": np.ones(len(scores))}
        codes = {name: code for code, name in enumerate(sorted(set(truth.types)))}
        types = Grouping(list(codes), np.array([codes[name] for name in truth.types]))
        return ScoredAnswers(Tallies(columns, {"type": types}), answers)

    def compute(self, totals: Totals) -> dict[str, Floats]:
        questions = totals["questions"]
        return {"anls": ratio(totals["score"], questions), "accuracy": ratio(100 * totals["exact"], questions)}

    def breakdowns(self, totals: Totals) -> dict[str, dict[str, float]]:
        types = zip(totals.names("type"), totals.by("type", "score"), totals.by("type", "questions"), strict=True)
        scores = {name: float(score / count) for name, score, count in types if name and count}
        return {"anls_by_type": scores} if scores else {}

    def summarize(self, truth: QuestionTruth) -> dict[str, int | str]:
        count = len(truth.samples)
        types = Counter(filter(None, truth.types)).most_common(MOST_SUMMARY_TYPES)
        return {
            "Questions": count,
            "Questions with their text": sum(map(bool, truth.questions)),
            "Documents": count if truth.clusters is None else int(truth.clusters.max()) + 1,
            "Unanswerable": truth.values.count([""]),
            "Scored as lists": sum(map(is_list, truth.types)),
            **{f"Type {name}": size for name, size in types},
        }

    def labels(self, truth: QuestionTruth) -> list[str]:
        return ["\n".join(sorted(map(comparable, answers))) for answers in truth.values]

    def correct(self, truth: QuestionTruth, sample: int, word: int, value: str) -> None:
        """It joins the true answers, since a question may have several."""
        truth.values[sample] = [*filter(None, truth.values[sample]), value]

    def prompts(self, truth: QuestionTruth) -> list[str]:
        return truth.questions


def is_list(answer_type: str) -> bool:
    return "list" in answer_type.lower()


def _texts(pairs: Pairs, *headings: str) -> list[str]:
    """The first of these columns that is filled. InfographicVQA gives a list of types, which is joined."""
    cells = next(filter(any, map(pairs.extras.__getitem__, headings)), [""] * len(pairs.names))
    return [cell if isinstance(cell, str) else ", ".join(sorted(map(str, cell or ()))) for cell in cells]
