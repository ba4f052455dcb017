import pytest

from evaluation.findings import Refusal
from evaluation.programs.command_lines import filled, with_command_line
from evaluation.protocol import Invocation

ONE = [Invocation("run", ("{images}",))]
TRIPLETS = [Invocation("ClassifyEngHinBen", (), samples=(0,)), Invocation("ClassifyEngHinOri", (), samples=(1,))]


@pytest.mark.parametrize(
    ("line", "command", "arguments"),
    [
        (" ", "run", ("{images}",)),
        ("--in={images} 'two words' ; $(id)", "run", ("--in={images}", "two words", ";", "$(id)")),
        ("./predict {list} {result}", "predict", ("{list}", "{result}")),
        ("{command} {list}", "run", ("{list}",)),
    ],
)
def test_command_line_replaces_the_arguments(line, command, arguments):
    assert with_command_line(ONE, line) == [Invocation(command, arguments)]


def test_triplets_keep_their_names_and_samples():
    assert with_command_line(TRIPLETS, "predict {list}") == [
        Invocation("ClassifyEngHinBen", ("{list}",), samples=(0,)),
        Invocation("ClassifyEngHinOri", ("{list}",), samples=(1,)),
    ]


@pytest.mark.parametrize(("line", "reason"), [("'open", "no closing quotation"), ("{truth}", 'placeholder "truth"')])
def test_bad_command_line_is_refused(line, reason):
    with pytest.raises(Refusal, match=reason):
        with_command_line(ONE, line)


def test_other_braces_are_left_alone():
    assert filled(['{"in": "{images}"}'], {"images": "Z:\\images"}) == ['{"in": "Z:\\images"}']
