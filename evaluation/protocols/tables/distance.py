"""The exact edit distance of two tables' trees, by Zhang and Shasha's recurrence, a row at a time in NumPy.

It maximizes a gain instead of minimizing a cost. Matching two nodes saves a deletion and an insertion, so it gains 2
less the cost of the change. Skipping a node gains nothing, which makes each row a running maximum.
"""

from collections import deque
from collections.abc import Iterator, Sequence

import numpy as np
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist

from evaluation.arrays import Floats, Ints
from evaluation.protocols.tables.trees import Node


class Forests:
    """The descendants of some of the answer's nodes, side by side as the columns of one row.

    Each forest has a first column that stands for no node, and then a column for each of its nodes.
    """

    def __init__(self, sizes: Ints, parents: Ints) -> None:
        widths = sizes[parents]
        self.last = np.cumsum(widths) - 1
        columns = np.arange(widths.sum())
        first = np.repeat(self.last - widths + 1, widths)
        # First columns take the root, which gains nothing.
        self.nodes = np.where(columns == first, len(sizes) - 1, columns + np.repeat(parents - self.last - 1, widths))
        # The column just before each node's subtree.
        self.before = np.maximum(columns - sizes[self.nodes], first)
        # Each forest starts above all that those before it can gain, so one running maximum serves them all.
        self.floor = 2.0 * first


class Comparison:
    """Nodes are in the order of `Tree.nodes`. The roots are both `table`, so matching them is always best."""

    def __init__(self, truth: Sequence[Node], answer: Sequence[Node], *, with_content: bool = True) -> None:
        self.true_sizes = [node.size for node in truth]
        self.sizes = np.array([node.size for node in answer])
        # What matching two nodes gains, with the best matching of their descendants.
        self.gains = _node_gains(truth, answer, with_content=with_content)
        self.gains[:, -1] = 0
        parents = np.flatnonzero(self.sizes[:-1] > 1)
        forests = Forests(self.sizes, parents)
        for node, size in enumerate(self.true_sizes[:-1]):
            if size > 1:
                self.gains[node, parents] += (self._last_row(node, forests) - forests.floor)[forests.last]
        self.roots = len(truth) - 1, len(answer) - 1

    def distance(self) -> float:
        gain = self._last_row(self.roots[0], Forests(self.sizes, np.array(self.roots[1:])))[-1]
        return sum(self.roots) - float(gain)

    def matches(self) -> dict[int, int]:
        """The answer's node for each true node that a cheapest edit keeps."""
        matches, waiting = dict([self.roots]), [self.roots]
        while waiting:
            true_parent, parent = waiting.pop()
            forest = Forests(self.sizes, np.array([parent]))
            rows = list(self._rows(true_parent, forest))
            row, column = len(rows) - 1, len(forest.nodes) - 1
            while row and column:
                if rows[row][column] == rows[row - 1][column]:
                    row -= 1
                elif rows[row][column] == rows[row][column - 1]:
                    column -= 1
                else:
                    true_node, node = true_parent - len(rows) + row, int(forest.nodes[column])
                    matches[true_node] = node
                    waiting.append((true_node, node))
                    row, column = row - self.true_sizes[true_node], forest.before[column]
        return matches

    def _last_row(self, parent: int, forests: Forests) -> Floats:
        return deque(self._rows(parent, forests), maxlen=1)[0]

    def _rows(self, parent: int, forests: Forests) -> Iterator[Floats]:
        """The best gain up to each column, with none of a true node's descendants and then with one more at a time."""
        sizes = self.true_sizes
        nodes = range(parent - sizes[parent] + 1, parent)
        # A row is kept from the first node of the subtrees that start there to the root of the largest.
        largest = {node - sizes[node] + 1: node for node in nodes}
        kept: dict[int, Floats] = {}
        yield (row := forests.floor)
        for node in nodes:
            first = node - sizes[node] + 1
            earlier = kept.pop(first, row)
            if node < largest[first]:
                kept[first] = earlier
            matched = earlier[forests.before] + self.gains[node][forests.nodes]
            yield (row := np.maximum.accumulate(np.maximum(row, matched)))


def _node_gains(truth: Sequence[Node], answer: Sequence[Node], *, with_content: bool) -> Floats:
    codes: dict[object, int] = {}
    true_labels, labels = ([codes.setdefault(node.label, len(codes)) for node in nodes] for nodes in (truth, answer))
    if with_content:
        contents = ([node.tokens for node in nodes] for nodes in (truth, answer))
        gains = cdist(*contents, scorer=Levenshtein.normalized_similarity, dtype=np.float64)
    else:
        gains = np.ones((len(truth), len(answer)))
    gains *= np.equal.outer(true_labels, labels)
    gains += 1
    return gains
