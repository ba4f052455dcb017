"""Synthetic delivery notes, and questions about them."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import count as count_up
from itertools import islice
from typing import NamedTuple

from PIL import Image, ImageDraw

from evaluation.protocols.question_answering.protocol import QuestionAnswering
from evaluation.synthetic.drawing import INK, MARGIN, blank_page, write
from evaluation.synthetic.files import Files, json_file
from evaluation.synthetic.generator import Benchmark, DataGenerator, DemoTask, Method
from evaluation.synthetic.words import invented_name, misread

GOODS = ("wheat", "barley", "linen", "candles", "timber", "salt", "paper", "rope", "flour", "nails", "cider", "wool")
MONTHS = ("January", "March", "April", "June", "August", "October", "November")
WIDTH, HEIGHT = 380, 460
# So many pages have a single question, one of each kind. The others have several.
KINDS, QUESTIONS_A_PAGE = 6, 4


class Note(NamedTuple):
    sender: str
    town: str
    date: str
    crates: dict[str, int]


class Question(NamedTuple):
    text: str
    answers: list[str]
    type: str
    page: Note
    is_first_on_page: bool = True


class QuestionGenerator(DataGenerator[QuestionAnswering, Question, list[str]]):
    protocol_type = QuestionAnswering
    name_pattern = "{number}"
    demo_tasks = (DemoTask(samples=90),)
    # All of DocVQA has as many.
    benchmarks = (Benchmark(50_000, "questions", shuffled=True),)

    def truths(self, count: int) -> list[Question]:
        return list(islice(self._questions(), count))

    def answers(self, truths: Sequence[Question], method: Method) -> list[list[str]]:
        slips = (self.random.random(len(truths)) / method.error_rate).tolist()
        return list(map(self._answer, truths, slips))

    def truth_files(self, truths: Mapping[str, Question]) -> Files:
        """A page is named after its first question."""
        records, page, document = [], None, ""
        for name, question in truths.items():
            if question.is_first_on_page or question.page != page:
                page, document = question.page, name
            record = {"questionId": name, "question": question.text, "answers": question.answers}
            records.append(record | {"answer_type": question.type, "docId": document, "image": f"{document}.jpg"})
        return {"truth.json": b'{"data": %b}\n' % json_file(records).rstrip()}

    def result_files(self, answers: Mapping[str, list[str]]) -> Files:
        records = (
            {"questionId": name, "answer": texts if len(texts) > 1 else texts[0]} for name, texts in answers.items()
        )
        return {"answers.json": json_file(records)}

    def picture(self, truth: Question) -> Image.Image | None:
        if not truth.is_first_on_page:
            return None
        note, page = truth.page, blank_page(WIDTH, HEIGHT)
        write(page, f"{note.sender} & Sons".upper(), (MARGIN, 26), 22)
        write(page, "Delivery note", (MARGIN, 58), 14)
        for row, (label, text) in enumerate({"Date:": note.date, "Deliver to:": note.town}.items()):
            write(page, label, (MARGIN, 110 + 24 * row), 15)
            write(page, text, (120, 110 + 24 * row), 15)
        rows = [("Goods", "Crates"), *note.crates.items()]
        for row, (goods, crates) in enumerate(rows):
            top = 185 + 30 * row
            ImageDraw.Draw(page).rectangle((MARGIN, top, WIDTH - MARGIN, top + 30), None if row else "#e4dcc6", INK)
            write(page, goods, (MARGIN + 10, top + 5), 15)
            write(page, str(crates), (WIDTH - 100, top + 5), 15)
        write(page, "Received in good order: ______________", (MARGIN, HEIGHT - 70), 13)
        return page

    def _questions(self) -> Iterator[Question]:
        for number in count_up():
            questions = _questions_about(self._note())
            kinds = [number] if number < KINDS else self.random.permutation(KINDS)[:QUESTIONS_A_PAGE].tolist()
            for position, kind in enumerate(kinds):
                yield questions[kind]._replace(is_first_on_page=not position)

    def _note(self) -> Note:
        day, month, year, size, *crates = self.random.integers(1, 29, 8).tolist()
        goods = [GOODS[index] for index in self.random.permutation(len(GOODS))[: 2 + size % 3]]
        date = f"{day} {MONTHS[month % len(MONTHS)]} {1900 + year}"
        sender, town = (invented_name(self.random).title() for _ in range(2))
        return Note(sender, town, date, dict(zip(goods, crates, strict=False)))

    def _answer(self, question: Question, slip: float) -> list[str]:
        """Below 1, `slip` picks the kind of error."""
        is_list = "list" in question.type
        answers = question.answers[: None if is_list else 1] or [""]
        if slip >= 1:
            return answers
        if slip < 0.5 or not question.answers:
            return answers[1:] or [question.page.date.split()[1]]
        return [misread(answers[0], self.random), *answers[1:]]


def _questions_about(note: Note) -> list[Question]:
    goods, crates = next(iter(note.crates.items()))
    return [
        Question("Which firm sent the goods?", [f"{note.sender} & Sons", note.sender], "extractive", note),
        Question("What is the date of this note?", [note.date], "extractive", note),
        Question("Which goods were delivered?", list(note.crates), "list/extractive", note),
        Question(f"How many crates of {goods} were sent?", [str(crates), f"{crates} crates"], "extractive", note),
        Question("How many crates are there in all?", [str(sum(note.crates.values()))], "abstractive", note),
        Question("What did the delivery cost?", [], "not-answerable", note),
    ]
