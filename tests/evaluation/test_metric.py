import pytest

from evaluation.protocol import Metric


@pytest.mark.parametrize(
    ("declared", "value", "rounded", "formatted"),
    [
        ({}, 0.123456, 0.1235, "0.1235"),
        ({}, -1e-9, 0, "0.0000"),
        ({"decimals": 0}, 12345.2, 12345, "12,345"),
        ({"significant": True}, 1.23456e-7, 1.235e-7, "1.235e-07"),
    ],
)
def test_a_metric_shows_only_its_declared_digits(declared, value, rounded, formatted):
    metric = Metric("key", "Label", **declared)
    assert (metric.rounded(value), metric.formatted(value)) == (rounded, formatted)
