"""The distance equals apted's, on trees of any shape that HTML can give."""

from itertools import combinations
from random import Random

import pytest
from pytest import approx
from rapidfuzz.distance import Levenshtein

from benchmarks.programs import with_apted
from evaluation.protocols.tables.distance import Comparison
from evaluation.protocols.tables.trees import read_tree
from tests.evaluation.protocols.tables.files import NAME, keyed
from tests.evaluation.running import evaluate

PAIRS = 40
ELEMENTS = ("thead", "tbody", "tr", "tr", "div", "form", "caption", "table")
CONTENTS = ("", "a", "b", "ab", " ", "é", "𝑥", "<b>a</b>", "<i></i>", "<br>", "<unk>", "<table><td>a</td>b</table>")
SPANS = ("", "", "", " colspan=2", " rowspan=2")
LOOSE_TAGS = (*ELEMENTS, "td", "td", "td", "td colspan=2", "/td", "/tr", "/div", "/tbody", "b", "/b", "col", "p")


class StructureCosts(with_apted.Config):
    def rename(self, first, second):
        return first.label != second.label


def random_cell(random):
    return f"<td{random.choice(SPANS)}>{''.join(random.choices(CONTENTS, k=random.randrange(3)))}</td>"


def tidy(random):
    def rows():
        cells = ("".join(random_cell(random) for _ in range(random.randrange(4))) for _ in range(random.randrange(4)))
        return "".join(f"<tr>{row}</tr>" for row in cells)

    return f"<thead>{rows()}</thead>{rows()}<tbody>{rows()}</tbody>"


def nested(random, depth=0):
    if depth and random.random() < depth / 6:
        return random_cell(random)
    tags = random.choices(ELEMENTS, k=random.randrange(3))
    return "".join(f"<{tag}>{nested(random, depth + 1)}</{tag}>" for tag in tags)


def unbalanced(random):
    return "".join(
        f"<{tag}>{random.choice(CONTENTS[:4])}" for tag in random.choices(LOOSE_TAGS, k=random.randrange(30))
    )


def random_pairs(seed):
    random = Random(seed)

    def table(start):
        return f"<table>{start}{random.choice((tidy, nested, unbalanced))(random)}</table>"

    return [(table(random_cell(random)), table("")) for _ in range(PAIRS)]


@pytest.mark.parametrize("seed", range(4))
def test_official_scores_equal_those_of_apted(seed):
    pairs = random_pairs(seed)
    truths, answers = zip(*pairs, strict=True)
    columns = evaluate(NAME, keyed(*truths), keyed(*answers)).scored.tallies.columns
    by_name = [pairs[row] for row in sorted(range(PAIRS), key=lambda row: f"t{row + 1}.png")]
    for key, costs in {"teds": with_apted.Costs(), "teds_structure": StructureCosts()}.items():
        assert columns[key].tolist() == approx([with_apted.teds(*pair, costs) for pair in by_name], abs=1e-12)


@pytest.mark.parametrize("seed", range(4))
def test_the_matches_on_a_result_page_are_a_cheapest_edit(seed):
    for pair in random_pairs(seed):
        truth, answer = (read_tree(html).nodes for html in pair)
        comparison = Comparison(truth, answer)
        matches = sorted(comparison.matches().items())
        for (true, given), (later_true, later) in combinations(matches, 2):
            assert given < later
            assert (later_true - true < truth[later_true].size) == (later - given < answer[later].size)
        cost = len(truth) + len(answer) - 2 * len(matches)
        for true, given in ((truth[true], answer[given]) for true, given in matches):
            cost += Levenshtein.normalized_distance(true.tokens, given.tokens) if true.label == given.label else 1
        assert cost == approx(comparison.distance(), abs=1e-12)
