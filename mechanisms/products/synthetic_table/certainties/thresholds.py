"""A value that goes with one tail of a number, as "too young to marry" does with ages up to 14.

Equal counts suggest it. The model's cells seldom end where the tail does, so the fine cells around there are measured.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from mechanisms.products.synthetic_table.certainties.blocks import Block, Column, Side
from mechanisms.products.synthetic_table.certainties.sieve import Count

_FEW_VALUES = 4  # more tries the values of wider columns too, and crowds the measurement
_DOUBT = 3  # in deviations


@dataclass(frozen=True)
class Threshold:
    """The rows of `value` may be those of `tail` and of the first few of `doubtful`, and none of `beyond`."""

    value: Side
    tail: Side
    doubtful: tuple[Side, ...]
    beyond: Side

    @property
    def ends(self) -> list[Block]:
        """The blocks that are empty wherever it lies."""
        return [Block.of(self.value, self.beyond), Block.of(self.value.rest, self.tail)][: 1 + (self.tail.rows > 0)]

    @property
    def strips(self) -> list[Block]:
        return [Block.of(side, cell) for side in (self.value, self.value.rest) for cell in self.doubtful]

    def settled(self, counts: Mapping[Block, Count]) -> list[Block]:
        """The two empty blocks, if the fine cells show a clean step."""
        with_it, without = np.reshape([counts[strip].rows for strip in self.strips], (2, -1))
        cut = int(np.cumsum([0, *(with_it - without)]).argmax())
        inside, outside = self.doubtful[:cut], self.doubtful[cut:]
        for side, cells in ((self.value.rest, inside[::-1]), (self.value, outside)):
            wrong = [counts[Block.of(side, cell)] for cell in cells]
            for near in (wrong[:1], wrong):
                count = reduce(Count.plus, near, Count(0, 0))
                if count.rows > min(_DOUBT * count.deviation, self.value.rows / 2):
                    return []
        tail, beyond = (
            end.column.side(np.any([side.fine for side in (end, *cells)], axis=0))
            for end, cells in ((self.tail, inside), (self.beyond, outside))
        )
        return [Block.of(self.value, beyond), Block.of(self.value.rest, tail)] if tail.rows else []


def shared_strips(thresholds: Sequence[Threshold]) -> dict[Block, int]:
    """For each strip, how many of the thresholds have its fine cell."""
    times = Counter(cell for each in thresholds for cell in each.doubtful)
    return {
        strip: times[cell] for each in thresholds for strip, cell in zip(each.strips, each.doubtful * 2, strict=True)
    }


def possible_thresholds(marked: Column, number: Column, least: float) -> Iterator[Threshold]:
    values = marked.cells if not marked.ranges and len(marked.cells) <= _FEW_VALUES else [marked.missing]
    every, rising = np.arange(len(number.rows)), np.flatnonzero(number.occurs[: number.ranges])
    for value in values:
        if not (value.is_single and least <= value.rows <= value.rest.rows):
            continue
        for cells in (rising, rising[::-1]):
            passed = np.cumsum(number.rows[cells])
            doubt = _DOUBT * np.sqrt(marked.deviation**2 + number.deviation**2 * np.arange(1, len(cells) + 1))
            near = np.flatnonzero((passed - number.rows[cells] - doubt < value.rows) & (value.rows < passed + doubt))
            if len(near) and near[-1] + 1 < len(cells) and doubt[near[0]] < value.rows:
                tail, doubtful, beyond = np.split(cells, [near[0], near[-1] + 1])
                ends = number.side(np.isin(every, tail)), number.side(np.isin(every, beyond) | (every >= number.ranges))
                yield Threshold(value, ends[0], tuple(number.span(at, at + 1) for at in doubtful), ends[1])
