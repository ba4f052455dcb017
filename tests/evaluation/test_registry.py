import pytest

from evaluation.findings import Refusal
from evaluation.registry import load_protocol


def test_a_protocol_is_loaded_with_its_options_and_limits():
    protocol = load_protocol("icdar2015-end-to-end", {"confidences": "true"}, {"outline_points": "7"})
    assert (protocol.options.confidences, protocol.limits.outline_points) == (True, 7)


def test_an_unknown_name_is_refused_with_the_known_ones():
    with pytest.raises(Refusal, match=r'no protocol "oov".*oov-cropped-words, oov-end-to-end'):
        load_protocol("oov")


def test_a_limit_below_its_minimum_is_refused():
    with pytest.raises(Refusal, match="outline_points"):
        load_protocol("oov-end-to-end", limits={"outline_points": 2})
