"""Class counts under a tree. Nodes are numbered as in a heap: the root is 1, and n has the children 2n and 2n + 1."""

from dataclasses import dataclass

import numpy as np

from mechanisms.compiling import compiled, ones
from mechanisms.privacy.bounding import WHOLE, Bound, RowCounts
from mechanisms.privacy.marginals import Axis
from mechanisms.privacy.queries import Query, Sensitivity
from mechanisms.schema.model import Schema
from mechanisms.storage.partition import Partition

Shape = tuple[tuple[int, int], ...]
"""Each inner node with the index of its split, in order of node."""


@dataclass(frozen=True)
class Split:
    axis: int
    left: tuple[int, ...]
    """The cells of that axis that go left."""


@dataclass(frozen=True)
class TreeSpace:
    """What trees can be made of. Rows whose label is not among the first `classes` cells are left out."""

    axes: tuple[Axis, ...]
    splits: tuple[Split, ...]
    label: Axis
    classes: int

    def goes_left(self, partition: Partition) -> np.ndarray:
        """For each split, whether each row goes left."""

        def sides() -> np.ndarray:
            found = np.empty((len(self.splits), partition.rows), bool)
            for side, split in zip(found, self.splits, strict=True):
                axis = self.axes[split.axis]
                side[:] = np.isin(np.arange(axis.size(partition.schema)), split.left).take(axis.cells(partition))
            return found

        return partition.remember(self, sides)

    def nodes(self, partition: Partition, shape: Shape) -> np.ndarray:
        """The leaf that each row reaches. A row reaches one, so leaves never overlap."""
        node, sides = np.ones(partition.rows, dtype=np.int32), self.goes_left(partition)
        for inner, split in shape:
            node = np.where(node == inner, 2 * inner + 1 - sides[split], node)
        return node


def leaves(shape: Shape) -> list[int]:
    inner = {node for node, _ in shape}
    return sorted(({1} | {2 * node + side for node in inner for side in (0, 1)}) - inner)


@dataclass(frozen=True)
class LeafCounts(RowCounts, name="mechanisms.privacy.tree_counts.LeafCounts"):
    """Rows of each class in each leaf."""

    space: TreeSpace
    tree: Shape
    label = "class counts in the leaves"

    def shape(self, schema: Schema) -> tuple[int, ...]:
        return (len(leaves(self.tree)), self.space.classes)

    def cells(self, partition: Partition) -> np.ndarray:
        ends, classes, labels = leaves(self.tree), self.space.classes, self.space.label.cells(partition)
        cells = np.searchsorted(ends, self.space.nodes(partition, self.tree)) * classes + labels
        return np.where(labels < classes, cells, len(ends) * classes)


@dataclass(frozen=True)
class Conjunctions(Query, name="mechanisms.privacy.tree_counts.Conjunctions"):
    """In each of the tree's leaves at `depth`, the rows of each class that go left at all of `height` splits.

    Index 0 of a split axis is a split at which every row goes left. These counts fix the score of every subtree of that
    height. They are for `choose_tree`; as a sum, a row could add one to every cell of its leaf and class.
    Rows are counted as bits, so a person's are bounded by `Bound.sample`.
    """

    space: TreeSpace
    tree: Shape
    depth: int
    height: int
    bound: Bound = WHOLE
    label = "choice of splits"

    def most_rows(self, schema: Schema) -> int:
        return min(self.bound.rows, schema.max_rows)

    @property
    def roots(self) -> list[int]:
        return [leaf for leaf in leaves(self.tree) if leaf >> self.depth == 1]

    def shape(self, schema: Schema) -> tuple[int, ...]:
        return (len(self.roots), self.space.classes, *[len(self.space.splits) + 1] * self.height)

    def sensitivity(self, schema: Schema) -> Sensitivity:
        cells = (len(self.space.splits) + 1) ** self.height
        return Sensitivity(l1=self.most_rows(schema) * cells, l2=self.most_rows(schema) * cells**0.5)

    def answer(self, partition: Partition) -> np.ndarray:
        nodes = self.space.nodes(partition, self.tree) * self.bound.sample(partition)  # no node is numbered 0
        labels = self.space.label.cells(partition)
        counts = np.zeros(self.shape(partition.schema), dtype=np.int32)
        for block, root in zip(counts, self.roots, strict=True):
            for label, cells in enumerate(block):
                sides = self.space.goes_left(partition).compress((nodes == root) & (labels == label), axis=1)
                if sides.size:
                    bits = packed(sides)
                    _count(bits, bits[0], cells)
        return counts


def packed(sides: np.ndarray) -> np.ndarray:
    """A bit for each row, under a first split that every row passes."""
    rows = sides.shape[1]
    bits = np.zeros((len(sides) + 1, -(-rows // 64) * 8), dtype=np.uint8)
    bits[0, : -(-rows // 8)], bits[1:, : -(-rows // 8)] = np.packbits(np.ones(rows, bool)), np.packbits(sides, axis=1)
    return bits.view(np.uint64)


def _count(bits: np.ndarray, rows: np.ndarray, out: np.ndarray) -> None:
    if out.ndim == 1:
        out[:] = np.bitwise_count(bits & rows).sum(axis=1)
    elif out.ndim == 2:
        _count_pairs(bits & rows, out)
    else:
        for passing, cells in zip(bits, out, strict=True):
            _count(bits, rows & passing, cells)


@compiled
def _count_pairs(bits: np.ndarray, out: np.ndarray) -> None:
    for first in range(len(bits)):
        for second in range(first + 1):
            total = 0
            for word in range(bits.shape[1]):
                total += ones(bits[first, word] & bits[second, word])
            out[first, second] = out[second, first] = total
