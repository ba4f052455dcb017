import json

from tests.evaluation import running

NAME = "table-structure"
# Five nodes below `table`.
TRUTH = "<table><tr><td>a</td><td>bc</td></tr><tr><td colspan=2>d</td></tr></table>"


def keyed(*tables, name="results.json"):
    return {name: json.dumps({f"t{number}.png": html for number, html in enumerate(tables, 1)})}


def scores(answer, truth=TRUTH):
    """Capped TEDS, TEDS, and TEDS of structure."""
    found = running.metrics(NAME, keyed(truth), keyed(answer))
    return found["teds_capped"], found["teds"], found["teds_structure"]


def cell(content):
    return f"<table><tr><td>{content}</td></tr></table>"
