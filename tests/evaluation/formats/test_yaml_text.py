import pytest

from evaluation.formats.yaml_text import load_yaml


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ("!!bool maybe", "no bool.*line 2"),
        ("!!int ''", "no int.*line 2"),
        ("!!timestamp soon", "no timestamp.*line 2"),
        ("2020-13-45", "no timestamp.*line 2"),
        (r'"\ud800"', "half of a character.*line 2"),
        (r'"\UFFFFFFFF"', None),
        pytest.param("[" * 2_000, "nested too deeply", id="deep"),
    ],
)
def test_a_value_that_cannot_be_built_is_a_value_error(value, message):
    with pytest.raises(ValueError, match=message):
        load_yaml(f"a: 1\nb: {value}")


def test_a_character_may_be_escaped_in_two_halves_as_in_json():
    assert load_yaml(r'["\ud83d\ude00", "\ufeffé"]') == ["😀", "\ufeffé"]
