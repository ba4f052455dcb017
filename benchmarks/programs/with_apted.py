"""TEDS by apted, in the way of PubTabNet's script: one process, and an edit distance in Python for each pair of cells.

It computes `teds` alone, where Rubric computes three metrics. Usage: with_apted TRUTH.json RESULTS.json
"""

import json
import sys
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from apted import APTED, Config
from lxml import html


@dataclass(eq=False)
class Node:
    label: tuple[object, ...]
    tokens: list[str]
    children: list["Node"]


class Costs(Config):
    def rename(self, first: Node, second: Node) -> float:
        if first.label != second.label:
            return 1
        return levenshtein(first.tokens, second.tokens) / max(len(first.tokens), len(second.tokens), 1)


def levenshtein(first: list[str], second: list[str]) -> int:
    if first == second:
        return 0
    row = list(range(len(second) + 1))
    for done, token in enumerate(first, 1):
        diagonal, row[0] = row[0], done
        for column, other in enumerate(second, 1):
            best = min(row[column] + 1, row[column - 1] + 1, diagonal + (token != other))
            diagonal, row[column] = row[column], best
    return row[-1]


def content(element: html.HtmlElement) -> list[str]:
    tokens = list(element.text or "")
    for child in element:
        closing = [] if child.tag == "unk" else [f"</{child.tag}>"]
        tail = "" if child.tag == "td" else child.tail or ""
        tokens += [f"<{child.tag}>", *content(child), *closing, *tail]
    return tokens


def tree(element: html.HtmlElement) -> Node:
    if element.tag == "td":
        return Node(("td", int(element.get("colspan", 1)), int(element.get("rowspan", 1))), content(element), [])
    return Node((element.tag,), [], [tree(child) for child in element])


def teds(truth: str, answer: str, costs: Config) -> float:
    parser = html.HTMLParser(remove_comments=True)
    tables = [html.document_fromstring(text, parser).find(".//table") for text in (truth, answer)]
    elements = max(len(table.findall(".//*")) for table in tables)
    return 1 - APTED(*map(tree, tables), costs).compute_edit_distance() / elements


if __name__ == "__main__":
    truths, answers = (json.loads(Path(path).read_bytes()) for path in sys.argv[1:])
    print(json.dumps({"teds": fmean(teds(entry["html"], answers[name], Costs()) for name, entry in truths.items())}))
