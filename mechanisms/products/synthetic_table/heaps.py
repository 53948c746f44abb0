"""Round values, such as loans of whole thousands. Each is too rare to show as a spike, so they are counted together."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from mechanisms.privacy.bounding import Bound
from mechanisms.privacy.budget import Budget
from mechanisms.privacy.curator import Measurement, Measurer
from mechanisms.privacy.marginals import Axis, Marginal
from mechanisms.privacy.noise import share_needed
from mechanisms.products.synthetic_table.spikes import Search

_CLARITY, _LEAST_CLARITY = 150, 40  # rows over a count's noise; more sees smaller heaps, and costs more
_SHARE_FOR_ALL = 0.015  # more finds heaps among fewer people, at the rest's cost
_MOST_IN_THE_BULK, _MOST_ROUND = 80, 200  # round values; more see finer rounding, and lengthen the query
_ROUNDNESS = (10, 5, 1)  # in units: people favour tens over fives, and those over the rest
_FALSE_ALARM = 1e-5  # a count: higher finds smaller heaps, and more that are noise alone


@dataclass(frozen=True)
class RoundValues:
    search: Search
    marks: np.ndarray
    kinds: np.ndarray
    """Each one's place in `_ROUNDNESS`."""
    even: np.ndarray
    """The rows that each would have, were its fine cell evenly filled."""

    @classmethod
    def of(cls, search: Search, axis: Axis, rows: np.ndarray) -> "RoundValues | None":
        """Those that have no fine cell of their own, and are not spikes already. `rows` are by fine cell."""
        edges = search.ruler.edges(np.array(axis.cuts))
        widths = np.maximum(np.diff(edges), 1)
        rows = rows[: len(widths)] * (widths > 1)
        if not rows.any():
            return None
        low, high = np.interp([0.05, 0.95], np.r_[0, np.cumsum(rows + 1e-9)] / rows.sum(), edges)
        unit = 10 ** max(1, math.ceil(math.log10(max(high - low, 1) / _MOST_IN_THE_BULK)))
        marks = unit * (int(low // unit) - _MOST_ROUND // 10 + np.arange(_MOST_ROUND))
        marks = marks[(edges[0] <= marks) & (marks < edges[-1]) & ~np.isin(marks, list(search.found))]
        even = (rows / widths)[np.searchsorted(edges, marks, side="right") - 1]
        marks, even = marks[even > 0], even[even > 0]
        kinds = np.argmax([marks % (unit * each) == 0 for each in _ROUNDNESS], axis=0)
        return cls(search, marks, kinds, even) if len(marks) else None

    def axis(self, name: str) -> Axis:
        """A cell for each kind, and a last one for all else."""
        cuts = self.search.ruler.cuts(np.r_[self.marks, self.marks + 1])
        merged = np.full(len(cuts) + 2, len(_ROUNDNESS))
        merged[np.searchsorted(self.search.ruler.edges(np.array(cuts)), self.marks)] = self.kinds
        return Axis(name, cuts, tuple(merged.tolist()))

    def heap(self, seen: Measurement) -> None:
        """Where a kind has clearly more than twice its even share, its values become spikes."""
        for kind in np.unique(self.kinds):
            marks, even = self.marks[self.kinds == kind], self.even[self.kinds == kind]
            extra = float(seen.values[kind]) - even.sum()
            if extra > seen.noise.exceeded(_FALSE_ALARM) + even.sum():
                self.search.found |= dict(zip(marks.tolist(), (extra * even / even.sum()).tolist(), strict=True))


def find_heaps(
    curator: Measurer, columns: Mapping[str, RoundValues], bounds: Mapping[str, Bound], rows: float, budget: Budget
) -> None:
    """Adds the round values that rows crowd on to each column's spikes."""
    if not columns:
        return
    people = rows / max(bounds[name].sensitivity(curator.schema).l2 for name in columns)
    share = min(share_needed(budget, people / _CLARITY), _SHARE_FOR_ALL / len(columns))
    if share < share_needed(budget, people / _LEAST_CLARITY):
        return
    queries = [Marginal((each.axis(name),), bound=bounds[name]) for name, each in columns.items()]
    answers = curator.measure_each(queries, [budget.share(round(share, 6) + 1e-6)] * len(queries))
    for each, seen in zip(columns.values(), answers, strict=True):
        each.heap(seen)
