import json
from typing import Annotated, Any, Literal

import msgspec
import pytest
from msgspec import Meta, Struct

from evaluation.findings import Findings, Refusal
from evaluation.formats import json_lists, json_problems, json_syntax
from evaluation.formats.files import InputFile
from evaluation.formats.json_entries import JsonEntries
from evaluation.formats.json_objects import read_json


class Box(Struct, rename="camel"):
    image_id: int | str
    bbox: tuple[float, float, float, float]
    score: Annotated[float, Meta(ge=0, le=1)] = 1.0
    kind: Literal["text", "table"] | None = None

    def __post_init__(self):
        if self.bbox[2] < 0:
            raise ValueError("has a negative width")


class Layout(Struct):
    boxes: list[Box]
    names: list[str] = []


BOX = {"imageId": 1, "bbox": [0, 0, 2, 2]}


def file_of(content):
    data = (content if isinstance(content, str) else json.dumps(content)).encode()
    return InputFile("a.json", len(data), lambda: data)


def read(content, declared=Layout):
    return read_json(file_of(content), declared, Findings())


def problems(content, declared=Layout):
    with pytest.raises(Refusal) as refused:
        read(content, declared)
    return str(refused.value).replace("a.json, ", "").splitlines()


def test_an_object_is_read_past_a_byte_order_mark_numbers_in_quotes_and_an_unread_nan():
    content = '\ufeff{"loss": NaN, "boxes": [{"imageId": "a", "bbox": [0, 0, "2.5", 2]}]}'
    assert read(content) == Layout([Box("a", (0, 0, 2.5, 2))])


def test_plain_and_renamed_fields_get_located_problems():
    boxes = [BOX | {"score": 2, "kind": "x"}, {"image_id": 1, "bbox": [1]}, BOX, BOX | {"bbox": [0, 0, -1, 1]}, 7]
    found = problems({"boxes": boxes, "names": "a"})
    assert [problem.partition(";")[0] for problem in found] == [
        "boxes[0].score: found 2",
        'boxes[0].kind: found the text "x"',
        'boxes[1]: has no "imageId" (its keys: "image_id", "bbox")',
        "boxes[1].bbox: found 1 number",
        "boxes[3]: has a negative width",
        "boxes[4]: found 7",
        'names: found the text "a"',
    ]
    assert "<= 1" in found[0] and found[5].endswith('expected an object with "imageId" and "bbox"')


def test_a_union_is_searched_in_the_shape_that_the_file_has():
    assert problems([BOX | {"score": None}], Layout | list[Box])[0].startswith("[0].score: found null")
    assert problems({"boxes": [{}]}, Layout | list[Box])[0].startswith('boxes[0]: has no "imageId"')


def test_the_own_check_of_an_optional_object_is_reported():
    assert problems({"a": BOX | {"bbox": [0, 0, -1, 1]}}, dict[str, Box | None]) == ['["a"]: has a negative width']


def test_a_keyed_object_has_its_keys_in_paths_and_each_only_once():
    assert problems({"gt_7": [BOX | {"score": "x"}]}, dict[str, list[Box]])[0].startswith('["gt_7"][0].score: found')
    assert problems('{"a": 1, "b": 2, "\\u0061": 3}', dict[str, int]) == ['a.json: "a" appears twice; expected it once']


def test_undeclared_numbers_keep_their_digits():
    content = '{"total": 9.00, "items": [{"count": 2, "grams": 1e3}], "tax": NaN}'
    assert read(content, dict[str, Any]) == {"total": "9.00", "items": [{"count": 2, "grams": "1e3"}], "tax": None}


def test_a_large_list_of_objects_is_searched_but_not_one_of_numbers(monkeypatch):
    monkeypatch.setattr(json_problems, "SEARCHED_BYTES", 100)
    assert problems({"boxes": [BOX] * 2_500 + [BOX | {"score": 2}]})[0].startswith("boxes[2500].score: found 2")
    assert problems({"boxes": [0] * 100})[0].startswith("boxes: found 100 numbers")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "the file is empty"),
        ("[]", 'found an empty list; expected an object with "boxes"'),
        ('{"é": 1,\n "é" 2}', "line 2, column 6: not valid JSON"),
        ('{"boxes": []}\n{"boxes": []}', "several JSON documents"),
        ('{"boxes": [], "a": tru', "cut off"),
        ('{"boxes": [], "a": "b\\', "cut off"),
        ('{"boxes": [], "a": "\\ud83d\\ude00\\udc80"}', "column 33: not valid JSON"),
        ('{"boxes": [], "a": "\\u00e9', "cut off"),
        ('{"a": ' * 100_000, "nested too deeply"),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_a_refusal_names_the_cause(content, message):
    assert message in problems(content)[0]


def test_a_file_too_large_to_search_is_refused_without_a_place(monkeypatch):
    monkeypatch.setattr(json_syntax, "SEARCHED_VALUES", 10)
    assert "too large to search" in problems("[" + "[]," * 10)[0]


@pytest.mark.parametrize("write", [json.dumps, lambda entries: "\n".join(map(json.dumps, entries))])
def test_among_very_many_entries_the_first_without_its_keys_is_named(write, monkeypatch):
    monkeypatch.setattr(json_lists, "MANY_ENTRIES", 5)
    with pytest.raises(Refusal, match=r'^a.json, \[9\]: found something else; expected an object with "imageId"'):
        list(JsonEntries(Box, Findings()).batches([file_of(write([BOX] * 9 + [{}] * 9))]))


def test_renamed_records_are_found_under_a_key():
    batches = JsonEntries(Box, Findings()).batches([file_of({"version": 1, "data": [BOX]})])
    assert list(batches) == [[Box(1, (0, 0, 2, 2))]]


def test_an_entry_that_only_a_replaced_decoder_refuses_is_reported():
    entries = JsonEntries(Box, Findings(), decode=msgspec.json.Decoder(list[int]).decode)
    with pytest.raises(Refusal, match=r"\[0\]: cannot be read"):
        list(entries.batches([file_of([BOX])]))
