"""One count that never passes another, as a family's children never reach its size.

That empties a staircase of blocks. Only the largest can be told from empty by itself, and it vouches for the rest.
"""

from collections.abc import Mapping

import numpy as np

from mechanisms.products.synthetic_table.certainties.blocks import Block, Side
from mechanisms.products.synthetic_table.certainties.sieve import Count

_MOST_RUNGS = 12  # each way: more reach further into the tails, and each is a rule to keep
_FAINT, _SHOWING = 3, 4  # in deviations


def rungs(block: Block) -> list[Block]:
    """If it crosses the top of one count with the bottom of another, the same moved along by steps of one."""
    for top, bottom in ((block.first, block.second), (block.second, block.first)):
        (low, _), (_, high) = _reach(top), _reach(bottom)
        if _between(top, low, np.inf) is top and _between(bottom, -np.inf, high) is bottom:
            moved = (
                Block.of(_between(top, low + step, np.inf), _between(bottom, -np.inf, high + step))
                for step in range(-_MOST_RUNGS, _MOST_RUNGS + 1)
            )
            return [rung for rung in dict.fromkeys(moved) if rung != block and rung.first.rows and rung.second.rows]
    return []


def standing_rungs(block: Block, counts: Mapping[Block, Count], rows: float) -> list[Block]:
    """All of them, if none has rows and one would have shown them."""
    every = rungs(block)
    is_empty = all(counts[rung].is_within(_FAINT) for rung in every)
    shows = any(rung.uncovered([block], rows) > _SHOWING * counts[rung].deviation for rung in every)
    return every if is_empty and shows else []


def _reach(side: Side) -> tuple[float, float]:
    column = side.column
    return (column.lows[side.fine].min(), column.highs[side.fine].max()) if column.is_count else (np.nan, np.nan)


def _between(side: Side, low: float, high: float) -> Side:
    column = side.column
    return column.side((low <= column.lows) & (column.highs <= high) & (np.arange(len(side.fine)) < column.ranges))
