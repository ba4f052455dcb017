import pytest

from evaluation.findings import Findings, Refusal, first_few, quoted


def test_warnings_alone_refuse_nothing():
    findings = Findings()
    findings.warn("careful")
    findings.refuse_if_any()
    assert findings.warnings == ["careful"]


def test_a_refusal_lists_twenty_problems_and_counts_the_rest():
    findings = Findings()
    for line in range(25):
        findings.problem("a.csv", f"line {line}", "bad")
    findings.count_unlisted(1000)
    with pytest.raises(Refusal) as raised:
        findings.refuse("", "", "hopeless")
    assert str(raised.value).splitlines()[19:] == ["a.csv, line 19: bad", "and 1,006 more problems"]


def test_quoted_values_are_short_and_hold_no_control_characters():
    assert quoted("a\n\x1b[0m") == '"a\\n\\x1b[0m"'
    assert quoted("x" * 500) == '"' + "x" * 80 + '…"'
    assert first_few([1, 2, 3, 4]) == '"1", "2", "3", …'
