"""A cheap first look at each number column, so that its fine cells go where its rows are.

Money and counts crowd near zero and thin out over a long tail. On an even grid the crowd shares a few cells, and the
tail drowns in the noise of many.
"""

from dataclasses import dataclass

import numpy as np

from mechanisms.privacy.bounding import Bound
from mechanisms.privacy.budget import Budget
from mechanisms.privacy.curator import Measurer
from mechanisms.privacy.marginals import Axis, Marginal
from mechanisms.products.synthetic_table.steps import Ruler

_SHARE_FOR_A_COLUMN, _SHARE_FOR_ALL = 0.01, 0.05  # more places cells better, and leaves less to count them
_LEAST_CLARITY = 25  # people over a cell's noise; a fainter outline would mislead
_DOUBLINGS, _EVEN_PARTS = 15, 6  # more see a finer outline, with fewer rows in each part
_CLEAR, _CLEAR_ALONE = 2.5, 4  # in deviations. A far cell that only seems inhabited would draw rows to itself.
_IN_SIGHT, _IN_SIGHT_IF_CROWDED = 0.8, 0.5  # lower trusts an outline that misses more rows
_CROWDED = 0.1  # of the range; an even grid would put such a crowd in a cell or two
_TAIL_CELLS = 4  # kept past the last clear one: more follow a thin tail, and hold more noise


@dataclass(frozen=True)
class Outline:
    edges: np.ndarray
    """In marks."""
    shares: np.ndarray
    """Of people, between them; 0 where they do not stand out."""

    def marks(self, cells: int, least: float) -> np.ndarray:
        """About `cells` cells, shared out by rows and by width. None is cut finer than the share `least`.

        A faint stretch gets one cell, and a tail a few.
        """
        widths, clear = np.diff(self.edges), np.flatnonzero(self.shares)
        weights = sum(each / each.sum() for each in (self.shares, np.sqrt(self.shares * widths))) / 2
        counts = np.maximum(np.rint(np.minimum(cells * weights, self.shares / least)), 1).astype(int)
        parts = [np.linspace(self.edges[at], self.edges[at + 1], counts[at] + 1) for at in clear]
        inner = clear[(clear > 0) & (clear < len(widths) - 1)]  # the bounds hold what was clamped
        tails = [self.edges[max(at - 1, 0) : at + 2 + _TAIL_CELLS] for at in (inner if len(inner) else clear)]
        return np.concatenate([*parts, *tails])


def find_outlines(curator: Measurer, rulers: dict[str, Ruler], people: float, budget: Budget) -> dict[str, Outline]:
    """For those columns of `rulers` in which some range stands out. Each person counts once."""
    schema = curator.schema
    each = budget.share(min(_SHARE_FOR_A_COLUMN, _SHARE_FOR_ALL / max(len(rulers), 1)))
    if not rulers or people < _LEAST_CLARITY * Bound(1).noise(schema, each).deviation:
        return {}
    axes = [Axis(name, _doubling(ruler), codes=tuple(schema.codes(name))) for name, ruler in rulers.items()]
    answers = curator.measure_each([Marginal((axis,), bound=Bound(1)) for axis in axes], [each] * len(axes))
    outlines = {}
    for axis, seen in zip(axes, answers, strict=True):
        edges, counts = rulers[axis.column].edges(np.array(axis.cuts)), seen.values[: len(axis.cuts) + 1]
        clear = counts * _standing_out(counts, seen.noise.deviation)
        crowded = np.diff(edges) @ (clear > 0) < _CROWDED * np.ptp(edges)
        # Beside the fullest cell, which is often zero's, most people must be in sight.
        others = people - seen.values[len(counts) :].sum() - clear.max()
        needed = others * (_IN_SIGHT_IF_CROWDED if crowded else _IN_SIGHT)
        if np.count_nonzero(clear) > 1 and clear.sum() - clear.max() > needed:
            outlines[axis.column] = Outline(edges, clear / people)
    return outlines


def _standing_out(counts: np.ndarray, deviation: float) -> np.ndarray:
    likely = counts > max(_CLEAR * deviation, 0.5)
    has_neighbour = np.convolve(likely, [1, 0, 1])[1:-1] > 0
    return np.asarray(likely & (has_neighbour | (counts > _CLEAR_ALONE * deviation)))


def _doubling(ruler: Ruler) -> tuple[float, ...]:
    """Cells that double away from zero, or from the bound nearest to it, until they are as wide as the even ones."""
    first, last = ruler.first, ruler.last
    origin, even = ruler.origin, (last + 1 - first) / _EVEN_PARTS
    near = even / 2.0 ** np.arange(1, _DOUBLINGS)
    far = even * np.arange(1, _EVEN_PARTS + 1)
    away = np.ceil(np.r_[near, far])
    return ruler.cuts(np.r_[origin - away, origin + away, first + 1, origin, origin + 1, last])
