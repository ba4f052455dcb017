"""Synthetic shop receipts."""

from collections.abc import Mapping, Sequence
from typing import Any

import msgspec
from PIL import Image, ImageDraw

from evaluation.protocols.key_information.protocol import KeyInformation
from evaluation.synthetic.drawing import INK, MARGIN, blank_page, line_box, write
from evaluation.synthetic.files import Files
from evaluation.synthetic.generator import Benchmark, DataGenerator, DemoTask, Method
from evaluation.synthetic.words import invented_name, misread

SHOPS = ("BAKERY", "CAFE", "STORES", "MARKET", "KITCHEN")
STREETS = ("Harbour Street", "Mill Lane", "Station Road", "Bridge Avenue", "Garden Row")
GOODS = ("Tea", "Coffee", "Bun", "Rye bread", "Milk", "Apples", "Soup", "Cheese roll", "Lemonade", "Butter", "Honey")
WIDTH = 280

Receipt = dict[str, Any]


class ReceiptGenerator(DataGenerator[KeyInformation, Receipt, Receipt]):
    protocol_type = KeyInformation
    name_pattern = "receipt_{number}"
    demo_tasks = (DemoTask(samples=36),)
    # Ten times all of SROIE, with line items as well.
    benchmarks = (Benchmark(10_000, "documents", shuffled=True),)

    def truths(self, count: int) -> list[Receipt]:
        return [self._receipt() for _ in range(count)]

    def answers(self, truths: Sequence[Receipt], method: Method) -> list[Receipt]:
        return [self._read(receipt, method.error_rate) for receipt in truths]

    def truth_files(self, truths: Mapping[str, Receipt]) -> Files:
        return {"truth.json": _keyed(truths)}

    def result_files(self, answers: Mapping[str, Receipt]) -> Files:
        return {"fields.json": _keyed(answers)}

    def picture(self, truth: Receipt) -> Image.Image:
        lines = [*((item["name"], item["price"]) for item in truth["items"]), ("TOTAL", truth["total"])]
        end = 130 + 22 * len(lines)
        page = blank_page(WIDTH, end + 80, "#faf8f2")
        heading = [(truth["company"], 24, 18), (truth["address"], 54, 13), (truth["date"], 76, 13)]
        for text, top, size in [*heading, ("Thank you, come again", end + 28, 12)]:
            write(page, text, ((WIDTH - line_box(text, (0, 0), size)[2]) // 2, top), size)
        for row, (name, price) in enumerate(lines):
            top = 118 + 22 * row + 12 * (name == "TOTAL")
            write(page, name, (MARGIN, top), 14)
            write(page, price, (WIDTH - MARGIN - line_box(price, (0, 0), 14)[2], top), 14)
        for height in (106, end - 28):
            ImageDraw.Draw(page).line((MARGIN, height, WIDTH - MARGIN, height), INK)
        return page

    def _receipt(self) -> Receipt:
        shop, street, number, day, month, size = self.random.integers(1, 29, 6).tolist()
        # Some goods are bought twice, and some receipts have no date.
        goods = self.random.integers(len(GOODS), size=1 + size % 6).tolist()
        cents = [85 + 35 * index for index in goods]
        return {
            "company": f"{invented_name(self.random).upper()} {SHOPS[shop % len(SHOPS)]}",
            "address": f"{number} {STREETS[street % len(STREETS)]}, {invented_name(self.random).title()}",
            "date": f"{day:02}/{1 + month % 12:02}/2024" if day > 3 else "",
            "items": [
                {"name": GOODS[index], "price": f"{price / 100:.2f}"} for index, price in zip(goods, cents, strict=True)
            ],
            "total": f"{sum(cents) / 100:.2f}",
        }

    def _read(self, value: Any, error_rate: float) -> Any:
        if isinstance(value, dict):
            return {name: self._read(member, error_rate) for name, member in value.items()}
        if isinstance(value, list):
            return [self._read(item, error_rate) for item in value]
        slip = self.random.random() / error_rate
        return value if slip >= 1 else "" if slip < 0.3 else misread(value, self.random)


def _keyed(receipts: Mapping[str, Receipt]) -> bytes:
    """A document on each line."""
    lines = (msgspec.json.format(msgspec.json.encode({name: fields}), indent=0) for name, fields in receipts.items())
    return b"{\n" + b",\n".join(line[1:-1] for line in lines) + b"\n}\n"
