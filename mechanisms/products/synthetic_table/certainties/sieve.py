"""Measures blocks round after round, and keeps what all rounds together say of each."""

import json
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from mechanisms.privacy.bounding import Bound
from mechanisms.privacy.budget import Budget, Currency
from mechanisms.privacy.curator import Measurer
from mechanisms.products.synthetic_table.certainties.blocks import Block, Column, Side
from mechanisms.products.synthetic_table.certainties.query import MAX_WEIGHT, RowsInBlocks

# The owners of a joint order refuse much more in one step.
_PAIRS_A_QUERY, _BLOCKS_A_QUERY, _BYTES_A_QUERY = 160, 10_000, 800_000
_REFINEMENTS = 8


@dataclass(frozen=True)
class Count:
    rows: float = 0
    deviation: float = math.inf

    def is_within(self, deviations: float) -> bool:
        return self.rows < deviations * self.deviation

    def averaged(self, other: "Count") -> "Count":
        mine, theirs = self.deviation**-2, other.deviation**-2
        rows = (self.rows * mine + other.rows * theirs) / (mine + theirs)
        return Count(round(rows, 3), round((mine + theirs) ** -0.5, 3) or 1e-3)  # so that a retry decides the same


class Sieve:
    def __init__(self, curator: Measurer, bound: Bound, rows: float) -> None:
        self.counts: dict[Block, Count] = defaultdict(Count)
        self._curator, self._bound, self._rows = curator, Bound(bound.rows), rows
        self._order: Literal[1, 2] = 2 if curator.left.currency is Currency.RHO else 1

    def deviation(self, budget: Budget) -> float:
        """Of a block that shares its rows with no other."""
        return self._bound.noise(self._curator.schema, budget).deviation

    def legible(self, blocks: Sequence[Block], budget: Budget, clarity: float) -> list[Block]:
        """The largest blocks, as many as can be measured together with each `clarity` deviations from empty."""
        ordered = sorted(blocks, key=lambda block: -block.unrelated(self._rows))
        sizes = np.array([block.unrelated(self._rows) for block in ordered])
        crowding = np.cumsum(sizes ** (1 - self._order)) / self._rows + sizes**-self._order
        return ordered[: np.count_nonzero(crowding.round(15) <= (clarity * self.deviation(budget)) ** -self._order)]

    def measure(self, asked: Iterable[Block], budget: Budget, by_size: bool = False) -> None:
        """`by_size` weighs large blocks less. They still show, and thin their many rows less in the small ones."""
        if not (distinct := list(dict.fromkeys(asked))):
            return
        parts, queries = zip(*self._in_parts(distinct, by_size), strict=True)
        answers = self._curator.measure_each(queries, budget.split(*map(len, parts)))
        for blocks, query, answer in zip(parts, queries, answers, strict=True):
            kept = self._kept(query, blocks, answer.values)
            for block, rows, share in zip(blocks, answer.values.tolist(), kept.tolist(), strict=True):
                self.counts[block] = self.counts[block].averaged(Count(rows / share, answer.noise.deviation / share))

    def _in_parts(self, blocks: list[Block], by_size: bool) -> Iterator[tuple[list[Block], RowsInBlocks]]:
        """Each part takes every other pair of columns, so that rows lie in about as many blocks of each."""
        pairs = {pair: at for at, pair in enumerate(dict.fromkeys(block.columns for block in blocks))}
        if len(pairs) <= _PAIRS_A_QUERY and (len(pairs) == 1 or len(blocks) <= _BLOCKS_A_QUERY):
            query = self._query(blocks, by_size)
            if len(pairs) == 1 or len(json.dumps(query.to_json())) <= _BYTES_A_QUERY:
                yield blocks, query
                return
        for half in (0, 1):
            yield from self._in_parts([block for block in blocks if pairs[block.columns] % 2 == half], by_size)

    def _query(self, blocks: Sequence[Block], by_size: bool) -> RowsInBlocks:
        sides = list(dict.fromkeys(side for block in blocks for side in (block.first, block.second)))
        by_column: dict[Column, list[Side]] = defaultdict(list)
        for side in sides:
            by_column[side.column].append(side)
        axes, held = [], {}
        for column, own in by_column.items():
            merged = np.unique([side.fine for side in own], axis=1, return_inverse=True)[1].ravel()
            held |= {side: (len(axes), tuple(np.unique(merged[side.fine]).tolist())) for side in own}
            axes.append(replace(column.axis, merged=tuple(merged.tolist())))
        sizes = np.array([block.unrelated(self._rows) for block in blocks]) + 1
        small = np.quantile(sizes, 0.1, method="lower")
        weights = np.ceil(MAX_WEIGHT * np.minimum(small / sizes, 1) if by_size else np.ones(len(sizes))).astype(int)
        number = {side: at for at, side in enumerate(sides)}
        numbered = ((number[b.first], number[b.second], w) for b, w in zip(blocks, weights.tolist(), strict=True))
        return RowsInBlocks(
            tuple(axes), tuple(held[side] for side in sides), tuple(numbered), self._order, self._bound.rows
        )

    def _kept(self, query: RowsInBlocks, blocks: Sequence[Block], answers: np.ndarray) -> np.ndarray:
        """About what a row of each block counts for there, as it also lies in others: those of its sides above all."""
        first, second, weights = np.array(query.blocks).T
        sizes = np.array([[block.first.rows, block.second.rows] for block in blocks]).T
        own, kept = weights.astype(float) ** self._order, np.ones(len(blocks))
        for _ in range(_REFINEMENTS):
            loads = own * np.clip(answers / kept, 0, sizes.min(axis=0))
            beside = np.bincount(np.r_[first, second], np.r_[loads, loads])[[first, second]] - loads
            others = (loads.sum() - loads - beside.sum(axis=0)) / self._rows + (beside / sizes).sum(axis=0)
            kept = weights / (own + others) ** (1 / self._order)
        return kept
