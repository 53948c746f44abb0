"""Class counts under a tree. Nodes are numbered as in a heap: the root is 1, and n has the children 2n and 2n + 1."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from mechanisms.compiling import compiled, ones
from mechanisms.privacy.bounding import WHOLE, Bound, RowCounts
from mechanisms.privacy.marginals import Axis
from mechanisms.privacy.queries import Query, Sensitivity
from mechanisms.schema.model import Schema
from mechanisms.storage.partition import Partition

Shape = tuple[tuple[int, int], ...]
"""Each inner node with the index of its split, in order of node."""
_WORD, _ALL = 64, np.uint64(2**64 - 1)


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

    def rows_in_leaves(
        self, partition: Partition, shape: Shape, among: np.ndarray | None = None
    ) -> dict[int, np.ndarray]:
        """Of the rows that have a class, and are `among` those marked. A row reaches one, so leaves never overlap.

        A leaf's rows are in order of class.
        """
        labels, cells = self.label.cells(partition), self._cells(partition)
        rows = np.flatnonzero(labels < self.classes if among is None else (labels < self.classes) & among)
        reached = {1: rows[np.argsort(labels[rows], kind="stable")]}
        for inner, split in shape:
            axis, rows = self.splits[split].axis, reached.pop(inner)
            is_left = np.zeros(self.axes[axis].size(partition.schema), bool)
            is_left[list(self.splits[split].left)] = True
            goes_left = is_left.take(cells[axis].take(rows))
            reached[2 * inner], reached[2 * inner + 1] = rows.compress(goes_left), rows.compress(~goes_left)
        return reached

    def packed(self, partition: Partition, leaves: Iterable[np.ndarray]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For each leaf's rows, a bit a row for whether it goes left at each split, under a first split that all pass.

        Each class has whole words of its own. With the bits come the words at which classes start and end.
        """
        labels, cells = self.label.cells(partition), self._cells(partition)
        sizes = {axis: self.axes[axis].size(partition.schema) for axis in cells}
        lefts: dict[int, list[tuple[int, int]]] = {axis: [] for axis in cells}
        for number, split in enumerate(self.splits, 1):
            lefts[split.axis] += [(number, cell) for cell in split.left if 0 <= cell < sizes[split.axis]]
        pairs = {axis: np.array(each, np.intp).reshape(-1, 2) for axis, each in lefts.items()}
        for rows in leaves:
            bounds, ends = _words(np.bincount(labels.take(rows), minlength=self.classes))
            bits = np.zeros((len(self.splits) + 1, ends[-1]), np.uint64)
            bits[0] = _ALL >> (_WORD - np.diff(bounds)).astype(np.uint64)
            for axis, of_rows in cells.items():
                _pack(of_rows.take(rows), sizes[axis], bounds, pairs[axis], bits)
            yield bits, ends

    def _cells(self, partition: Partition) -> dict[int, np.ndarray]:
        """Of the axes that have a split."""
        return {axis: self.axes[axis].cells(partition) for axis in {split.axis for split in self.splits}}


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
        classes, labels = self.space.classes, self.space.label.cells(partition)
        reached = self.space.rows_in_leaves(partition, self.tree)
        cells = np.full(partition.rows, len(reached) * classes)
        for at, leaf in enumerate(leaves(self.tree)):
            cells[reached[leaf]] = labels.take(reached[leaf]).astype(np.intp) + at * classes
        return cells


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
        reached = self.space.rows_in_leaves(partition, self.tree, self.bound.sample(partition))
        counts = np.zeros(self.shape(partition.schema), dtype=np.int32)
        packed = self.space.packed(partition, (reached[root] for root in self.roots))
        for block, (bits, ends) in zip(counts, packed, strict=True):
            for cells, (start, stop) in zip(block, pairwise(ends.tolist()), strict=True):
                if stop > start:
                    of_class = np.ascontiguousarray(bits[:, start:stop])
                    _count(of_class, of_class[0], cells)
        return counts


def _words(sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For classes of so many rows: the rows at which words start and end, and the words at which classes do."""
    words = -(-sizes // _WORD)
    ends, firsts = np.append(0, words.cumsum()), sizes.cumsum() - sizes
    starts = np.repeat(firsts - _WORD * ends[:-1], words) + _WORD * np.arange(ends[-1])
    return np.append(starts, sizes.sum()), ends


@compiled
def _pack(cells: np.ndarray, size: int, bounds: np.ndarray, lefts: np.ndarray, bits: np.ndarray) -> None:
    """`lefts` pairs each split of one axis with each of its cells that go left. Rows are visited once for them all."""
    in_cell = np.zeros(size, np.uint64)
    for word in range(len(bounds) - 1):
        rows = cells[bounds[word] : bounds[word + 1]]
        for at in range(len(rows)):
            in_cell[rows[at]] |= np.uint64(1) << np.uint64(at)
        for pair in range(len(lefts)):
            bits[lefts[pair, 0], word] |= in_cell[lefts[pair, 1]]
        for at in range(len(rows)):
            in_cell[rows[at]] = 0


def _count(bits: np.ndarray, rows: np.ndarray, out: np.ndarray) -> None:
    if out.ndim == 1:
        out[:] = np.bitwise_count(bits & rows).sum(axis=1)
    elif out.ndim == 2:
        _count_pairs(bits & rows, out)
    else:
        for passing, cells in zip(bits, out, strict=True):
            if (left := rows & passing).any():
                _count(bits, left, cells)


@compiled
def _count_pairs(bits: np.ndarray, out: np.ndarray) -> None:
    for first in range(len(bits)):
        for second in range(first + 1):
            total = 0
            for word in range(bits.shape[1]):
                total += ones(bits[first, word] & bits[second, word])
            out[first, second] = out[second, first] = total
