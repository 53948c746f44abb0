"""Closing in on a quantile in every group at once. Each round counts rows between a few cuts of each group's interval.

A cut with clearly too few rows below it is under the quantile, and one with clearly too many is not. The interval runs
between the nearest two such cuts. A later stage goes on from the earlier rounds, or asks the last of them again.
"""

from dataclasses import dataclass, replace

import numpy as np

from mechanisms.privacy.bounded_sums import Z, share_cut_off
from mechanisms.privacy.budget import Budget
from mechanisms.privacy.curator import Measurement
from mechanisms.privacy.noise import Noise
from mechanisms.privacy.pooling import Pool, last_rounds
from mechanisms.privacy.queries import ONE_PERSON
from mechanisms.privacy.tails import Tail
from mechanisms.products.shared.group_sums import GroupSums
from mechanisms.products.shared.outlines import Outline

_ROUNDS = (1, 1, 2)  # shares of the budget; more rounds reach finer, and each is noisier
_FEWEST_CUTS, _MOST_CUTS = 2, 23  # more reach finer, and the noise of all their cells adds up
_MOST_CUTS_IN_ALL = 40_000  # keeps a step within what an owner accepts
_EVEN_SHARE = 0.1  # of the cuts go evenly along the ladder, for groups that lie where the outline saw nobody
_CLEAR = 1.1 * Z  # deviations; above Z, since several cuts each have a chance to mislead
_SURE = 2.6  # deviations, for the rounds of an earlier search; fewer narrow more, and their mistakes add up
_UNLIKENESS = 0.5  # how far the cut-off rows' share below a cut strays from the rest's, in deviations of one row


@dataclass(frozen=True)
class _Round:
    query: GroupSums
    first: np.ndarray
    last: np.ndarray
    """The rungs between which each group was cut."""
    clear: float = _CLEAR


class Search:
    def __init__(
        self,
        query: GroupSums,
        rank: float,
        outline: Outline,
        tail: Tail,
        budget: Budget,
        named_groups: int,
        earlier: "Search | None" = None,
    ) -> None:
        self._rank, self._rungs, self._tail = rank, outline.rungs, tail
        self._paid: Budget = earlier._paid + budget if earlier else budget
        rounds = self._paid.split(*_ROUNDS)
        self.budgets = last_rounds(rounds, budget) if earlier else rounds
        noise = Noise.bought((self.budgets or rounds)[-1], ONE_PERSON)
        bound, _ = tail.best_bound(named_groups * noise.variance * 4, _UNLIKENESS**2 / named_groups**0.5, {}, 0)
        self._query = replace(query, bound=bound)
        clarity = outline.people / named_groups**0.75 / noise.deviation
        most = min(_MOST_CUTS, _MOST_CUTS_IN_ALL // query.groups)
        self._count = int(np.clip(clarity ** (1 / len(_ROUNDS)), _FEWEST_CUTS, most))
        # The way along the ladder, at the top of each rung. Cuts are spaced evenly in it.
        self._way = np.r_[0, np.cumsum((1 - _EVEN_SHARE) * outline.shares + _EVEN_SHARE / len(self._rungs))]
        self._first = np.zeros(query.groups, int)
        self._last = np.full(query.groups, len(self._rungs) - 1)
        self._best = self._first
        self._rounds: list[tuple[_Round, Measurement]] = []
        self._again: _Round | None = None
        if earlier and self.budgets:
            for asked, seen in earlier._rounds:
                self.learn(replace(asked, clear=_SURE), seen)
        elif earlier:
            self.budgets, self._again = (budget,), earlier._rounds[-1][0]
            for asked, seen in earlier._rounds[:-1]:
                self.learn(asked, seen)

    def __repr__(self) -> str:
        return f"Search({self._rank}, {self._rounds!r})"

    def next_round(self) -> _Round:
        if self._again:
            return self._again
        start, stop = self._way[self._first, None], self._way[self._last + 1, None]
        ways = start + (stop - start) * np.arange(1, self._count + 1) / (self._count + 1)
        cuts = np.searchsorted(self._way[1:], ways)
        # No two cuts fall on one rung while there is room, since many rows may share a value.
        for at in range(1, self._count):
            cuts[:, at] = np.maximum(cuts[:, at], cuts[:, at - 1] + 1)
        room = self._last[:, None] - np.arange(self._count, 0, -1)
        cuts = np.maximum(np.minimum(cuts, room), self._first[:, None])
        return _Round(replace(self._query, cuts=tuple(map(tuple, cuts.tolist()))), self._first, self._last)

    def learn(self, asked: _Round, seen: Measurement) -> None:
        self._rounds.append((asked, seen))
        cuts, bound, spread = np.array(asked.query.cuts), asked.query.bound, self._rank * (1 - self._rank)
        counts = seen.values.reshape(len(cuts), -1) * bound
        rows = counts.sum(axis=1, keepdims=True)
        surplus = np.cumsum(counts, axis=1)[:, :-1] - self._rank * rows
        below = np.arange(1, counts.shape[1])
        cells = below * (1 - self._rank) ** 2 + (counts.shape[1] - below) * self._rank**2
        cut_off = share_cut_off(self._tail, {bound: 1}, 80)
        bias = _UNLIKENESS * spread**0.5 * cut_off / (1 - cut_off)
        lumps = spread * float(np.percentile(self._tail.cut_off({bound: 1}, 2), 75))
        shares = np.abs(rows) / max(np.abs(rows).sum(), 1)
        variance = cells * seen.variance * bound**2 + (bias * rows) ** 2 + lumps * shares
        margin = asked.clear * np.sqrt(variance) + 1  # the one row by which ways of interpolating a quantile differ
        first = np.maximum(self._first, np.where(surplus < -margin, cuts + 1, 0).max(axis=1))
        last = np.minimum(self._last, np.where(surplus > margin, cuts, self._last[:, None]).min(axis=1))
        self._best = self._crossing(surplus, np.column_stack([asked.first, cuts + 1, asked.last + 1]))
        agrees = first <= last
        self._first, self._last = np.where(agrees, first, self._first), np.where(agrees, last, self._last)

    def found(self) -> np.ndarray:
        """The estimates and the ends of their intervals. A value between two rungs was counted on the upper one."""
        under, is_whole = self._rungs[np.maximum(self._first - 1, 0)], (self._rungs % 1 == 0).all()
        low = np.minimum(under + is_whole, self._rungs[self._first])
        return np.array([self._rungs[np.clip(self._best, self._first, self._last)], low, self._rungs[self._last]])

    def _crossing(self, surplus: np.ndarray, rungs: np.ndarray) -> np.ndarray:
        """The rung at which the rows below reach the rank, on a line between the cuts on either side."""
        groups, at = np.arange(len(surplus)), (surplus < 0).sum(axis=1)
        ways = self._way[rungs]
        sizes = np.abs(np.column_stack([surplus[:, :1], surplus, surplus[:, -1:]])) + 1e-9
        part = sizes[groups, at] / (sizes[groups, at] + sizes[groups, at + 1])
        return np.searchsorted(self._way[1:], ways[groups, at] + part * (ways[groups, at + 1] - ways[groups, at]))


def search_together(pool: Pool, searches: list[Search]) -> None:
    for number in range(len(_ROUNDS)):
        asked = {search: search.next_round() for search in searches if number < len(search.budgets)}
        answers = pool.measure_each([each.query for each in asked.values()], [each.budgets[number] for each in asked])
        for (search, each), seen in zip(asked.items(), answers, strict=True):
            search.learn(each, seen)
