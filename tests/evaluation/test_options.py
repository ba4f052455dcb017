from typing import Annotated, Literal

import pytest
from msgspec import Meta

from evaluation.findings import Refusal
from evaluation.options import FileOption, Options, describe, parse


class Example(Options, frozen=True):
    strict: Annotated[bool, Meta(title="Be strict", description="Refuses more.")] = False
    points: Literal[2, 4] = 2
    least_share: Annotated[float, Meta(le=1)] = 0.5
    classes: tuple[str, ...] = ()
    words: FileOption = ""


def test_text_and_typed_values_give_the_same_options():
    expected = Example(True, 4, 0.25, ("a b", "c"))
    assert parse(Example, {"strict": "true", "points": "4", "least_share": "0.25", "classes": "a b, c,"}) == expected
    assert parse(Example, {"strict": True, "points": 4, "least_share": 0.25, "classes": ["a b", "c"]}) == expected


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"stict": "1"}, "option stict: is unknown; expected one of: strict, points"),
        ({"points": "3"}, "option points: .*expected one of: 2, 4"),
        ({"least_share": "2"}, "option least_share: .*<= 1"),
    ],
)
def test_a_bad_option_is_refused_by_name(values, message):
    with pytest.raises(Refusal, match=message):
        parse(Example, values)


def test_fields_are_described_for_forms():
    assert [(field.kind, field.label, field.choices) for field in describe(Example)] == [
        ("bool", "Be strict", ()),
        ("choice", "Points", (2, 4)),
        ("float", "Least share", ()),
        ("list", "Classes", ()),
        ("file", "Words", ()),
    ]
