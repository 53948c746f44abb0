"""Measures blocks round after round, and keeps what all rounds together say of each."""

import json
import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from mechanisms.privacy.budget import Budget, Currency
from mechanisms.privacy.curator import Measurer
from mechanisms.privacy.marginals import Axis
from mechanisms.privacy.noise import Noise
from mechanisms.privacy.queries import ONE_PERSON
from mechanisms.products.synthetic_table.certainties.blocks import Block, Column, Side
from mechanisms.products.synthetic_table.certainties.query import MAX_WEIGHT, RowsInBlocks

# The owners of a joint order refuse much more in one step.
_PASSES_A_QUERY, _BLOCKS_A_QUERY, _BYTES_A_QUERY = 460, 10_000, 800_000
_FAVOUR = 2  # more loses fewer of the likelier guesses, and more of the others
_BESIDE = 0.85  # about what the suspects leave of a row in a filled block
_SUSPECT_WEIGHT, _REFINEMENTS = 2, 8


@dataclass(frozen=True)
class Count:
    rows: float = 0
    deviation: float = math.inf

    def is_within(self, deviations: float) -> bool:
        return self.rows < deviations * self.deviation

    def plus(self, other: "Count") -> "Count":
        return Count(self.rows + other.rows, round(math.hypot(self.deviation, other.deviation), 3))

    def averaged(self, other: "Count") -> "Count":
        mine, theirs = self.deviation**-2, other.deviation**-2
        rows = (self.rows * mine + other.rows * theirs) / (mine + theirs)
        return Count(round(rows, 3), round((mine + theirs) ** -0.5, 3) or 1e-3)  # so that a retry decides the same


class Sieve:
    def __init__(self, curator: Measurer, rows: float, people: float) -> None:
        self.counts: dict[Block, Count] = defaultdict(Count)
        self._curator, self.rows, self._rows_a_person = curator, rows, rows / max(people, 1)
        self._order: Literal[1, 2] = 2 if curator.left.currency is Currency.RHO else 1

    def deviation(self, budget: Budget) -> float:
        """Of a block that shares its rows with no other."""
        return Noise.bought(budget, ONE_PERSON).deviation * self._rows_a_person

    def legible(self, blocks: Sequence[Block], budget: Budget, clarity: float) -> list[Block]:
        """The likeliest, or else the largest: as many as can be measured with each `clarity` deviations from empty."""
        ordered = sorted(blocks, key=lambda block: (self._doubt(block), -block.unrelated(self.rows)))
        sizes = np.array([block.unrelated(self.rows) for block in ordered])
        crowding = np.cumsum(sizes ** (1 - self._order)) / self.rows + np.minimum.accumulate(sizes) ** -self._order
        return ordered[: np.count_nonzero(crowding.round(15) <= (clarity * self.deviation(budget)) ** -self._order)]

    def _doubt(self, block: Block) -> float:
        """The log of how much likelier its count is if its columns are unrelated than if it is empty."""
        count, unrelated = self.counts[block], block.unrelated(self.rows)
        return round(unrelated * (count.rows - unrelated / 2) / count.deviation**2, 6)

    def sift(self, guessed: Sequence[Block], favoured: Collection[Block], budget: Budget) -> None:
        """A large block shows at a low weight, and then thins its many rows less in the small ones."""
        sizes = {block: block.unrelated(self.rows) / (_FAVOUR if block in favoured else 1) for block in guessed}
        small = float(np.quantile(list(sizes.values()), 0.1, method="lower")) / _FAVOUR
        self._measure(
            {block: math.ceil(MAX_WEIGHT * min(small / size, 1)) for block, size in sizes.items()}, {}, budget
        )

    def check(self, suspects: Iterable[Block], filled: Mapping[Block, int], budget: Budget) -> None:
        """`filled` are meant to have rows, and it tells in how many of them such a row lies.

        They weigh less, so as not to hide those rows from the `suspects`.
        """
        if weights := dict.fromkeys(filled, 1) | dict.fromkeys(suspects, _SUSPECT_WEIGHT):
            self._measure(weights, filled, budget)

    def _measure(self, weights: Mapping[Block, int], filled: Mapping[Block, int], budget: Budget) -> None:
        parts, queries = zip(*self._in_parts(list(weights), weights), strict=True)
        answers = self._curator.measure_each(queries, budget.split(*map(len, parts)))
        for blocks, query, answer in zip(parts, queries, answers, strict=True):
            kept = self._kept(query, blocks, answer.values * self._rows_a_person)
            kept = np.array(
                [
                    _BESIDE / filled[b] ** (1 / self._order) if b in filled else k
                    for b, k in zip(blocks, kept, strict=True)
                ]
            )
            kept /= self._rows_a_person
            for block, rows, share in zip(blocks, answer.values.tolist(), kept.tolist(), strict=True):
                self.counts[block] = self.counts[block].averaged(Count(rows / share, answer.noise.deviation / share))

    def _in_parts(
        self, blocks: list[Block], weights: Mapping[Block, int]
    ) -> Iterator[tuple[list[Block], RowsInBlocks]]:
        """Each part takes every other pair of columns, so that rows lie in about as many blocks of each."""
        pairs = {pair: at for at, pair in enumerate(dict.fromkeys(block.columns for block in blocks))}
        passes = len(pairs) + len({column for pair in pairs for column in pair})
        if len(pairs) == 1 or (passes <= _PASSES_A_QUERY and len(blocks) <= _BLOCKS_A_QUERY):
            query = self._query(blocks, weights)
            if len(pairs) == 1 or len(json.dumps(query.to_json())) <= _BYTES_A_QUERY:
                yield blocks, query
                return
        for half in (0, 1):
            yield from self._in_parts([block for block in blocks if pairs[block.columns] % 2 == half], weights)

    def _query(self, blocks: Sequence[Block], weights: Mapping[Block, int]) -> RowsInBlocks:
        sides = list(dict.fromkeys(side for block in blocks for side in (block.first, block.second)))
        by_column: dict[Column, list[Side]] = defaultdict(list)
        for side in sides:
            by_column[side.column].append(side)
        axes: list[Axis] = []
        held: dict[Side, tuple[int, tuple[int, ...]]] = {}
        for column, own in by_column.items():
            merged = np.unique([side.fine for side in own], axis=1, return_inverse=True)[1].ravel()
            held |= {side: (len(axes), tuple(np.unique(merged[side.fine]).tolist())) for side in own}
            axes.append(replace(column.axis, merged=tuple(merged.tolist())))
        number = {side: at for at, side in enumerate(sides)}
        numbered = ((number[block.first], number[block.second], weights[block]) for block in blocks)
        return RowsInBlocks(tuple(axes), tuple(held[side] for side in sides), tuple(numbered), self._order)

    def _kept(self, query: RowsInBlocks, blocks: Sequence[Block], answers: np.ndarray) -> np.ndarray:
        """About what a row of each block counts for there, as it also lies in others: those of its sides above all."""
        first, second, weights = np.array(query.blocks).T
        sizes = np.array([[block.first.rows, block.second.rows] for block in blocks]).T
        own, kept = weights.astype(float) ** self._order, np.ones(len(blocks))
        for _ in range(_REFINEMENTS):
            loads = own * np.clip(answers / kept, 0, sizes.min(axis=0))
            beside = np.bincount(np.r_[first, second], np.r_[loads, loads])[[first, second]] - loads
            others = (loads.sum() - loads - beside.sum(axis=0)) / self.rows + (beside / sizes).sum(axis=0)
            kept = weights / (own + others) ** (1 / self._order)
        return kept
