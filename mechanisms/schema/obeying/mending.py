"""Which columns of broken rows to change, and into which stretches: a search of all the rows at once.

Each trial takes a rule that it breaks, and branches into every single change that could mend that rule. A row keeps
only its most promising trials, so the search is exact where the rows are few, and quick where they are many.
"""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from mechanisms.schema.obeying.search import Row
from mechanisms.schema.obeying.tangles import Ends, Tangle
from mechanisms.schema.rules import Ordered, Places

_TRIALS_IN_ALL, _FEWEST_A_ROW, _MOST_A_ROW = 50_000, 2, 200  # more changes fewer values, and takes longer
_MOST_KINDS = 16  # that one column is tried in for one rule
_BYTES_AT_ONCE = 100_000_000


@dataclass(frozen=True)
class Trials:
    """`at` and `changed` have a line for each trial, and in it an entry for each of the tangle's columns."""

    rows: np.ndarray
    at: np.ndarray
    changed: np.ndarray
    cost: np.ndarray

    def __getitem__(self, chosen: np.ndarray | slice) -> "Trials":
        return Trials(self.rows[chosen], self.at[chosen], self.changed[chosen], self.cost[chosen])

    def put(self, others: "Trials") -> None:
        rows = others.rows
        self.at[rows], self.changed[rows], self.cost[rows] = others.at, others.changed, others.cost


class Mender:
    def __init__(self, tangle: Tangle, example: Row, donors: Places, kept: Collection[str]) -> None:
        """`example` obeys the rules. Changes lean toward the stretches in which `donors` lie."""
        self._tangle, self._names = tangle, list(tangle.columns)
        self._example = np.array([example[name] for name in self._names], np.int32)
        self._is_kept = np.array([name in kept for name in self._names])
        self._ordered = [name for name in self._names if any(name in rule.columns for rule in tangle.orderings)]
        boxes = sorted((box for rule in tangle.rules for box in tangle.forbidden(rule)), key=len)
        self._in_box = {
            name: np.array([box.get(name, np.ones(len(column.lows))) for box in boxes], bool)
            .reshape(len(boxes), len(column.lows))
            .T.copy()
            for name, column in tangle.columns.items()
        }
        self.kinds = {name: self._kinds(name) for name in self._names}
        """For each stretch, the first one that the rules cannot tell from it."""
        shares = {name: self._shares(name, donors[name]) for name in self._names}
        ways = [{name: ~marked for name, marked in box.items()} for box in boxes]
        ways += [dict.fromkeys(_behind(rule, tangle), np.array(True)) for rule in tangle.orderings]
        self._concerns = np.array([[name in way for name in self._names] for way in ways])
        moves = [[move for name in way for move in self._moves(name, way[name], shares[name])] for way in ways]
        self._starts = np.cumsum([0, *map(len, moves)])
        columns, targets, self._move_shares = np.reshape([move for each in moves for move in each], (-1, 3)).T
        self._move_columns, self._move_targets = columns.astype(np.intp), targets.astype(np.int32)

    def mended(self, places: Places, rng: np.random.Generator) -> Trials:
        """For each row, a trial that can obey every rule."""
        at = np.stack([self._tangle.columns[name].locate(places[name]) for name in self._names], 1, dtype=np.int32)
        count = len(at)
        start = Trials(np.arange(count), at, np.zeros(at.shape, bool), np.zeros(count))
        best = Trials(start.rows, at.copy(), start.changed.copy(), np.full(count, np.inf))
        width = int(np.clip(_TRIALS_IN_ALL // count, _FEWEST_A_ROW, _MOST_A_ROW))
        bytes_a_trial = 2 * len(self._concerns) + 10 * len(self._names) + 30 * len(self._ordered) + 100
        step = max(1, _BYTES_AT_ONCE // (bytes_a_trial * width * max(1, np.diff(self._starts).max())))
        for first in range(0, count, step):
            self._search(start[first : first + step], best, places, width, rng)
        best.put(self._toward_the_example(start[np.isinf(best.cost)], places))
        return best

    def ends(self, trials: Trials, places: Places) -> tuple[Ends, Ends]:
        """Of the ordered columns. A changed one may lie anywhere in its stretch."""
        lows, highs = {}, {}
        for name in self._ordered:
            index, column, values = self._names.index(name), self._tangle.columns[name], places[name][trials.rows]
            at, changed = trials.at[:, index], trials.changed[:, index]
            lows[name], highs[name] = (np.where(changed, ends[at], values) for ends in (column.lows, column.highs))
        return lows, highs

    def _search(self, trials: Trials, best: Trials, places: Places, width: int, rng: np.random.Generator) -> None:
        while len(trials.rows):
            broken = self._broken(trials, places)
            breaches = np.count_nonzero(broken, axis=1)
            done = np.flatnonzero((breaches == 0) & (trials.cost < best.cost[trials.rows]))
            best.put(trials[done[_least(trials.rows[done], trials.cost[done], 1)]])
            going = np.flatnonzero((breaches > 0) & (trials.cost + 1 < best.cost[trials.rows]))
            going = going[_least(trials.rows[going], trials.cost[going] + breaches[going], width)]
            trials = self._branches(trials[going], broken[going].argmax(axis=1), rng)

    def _broken(self, trials: Trials, places: Places) -> np.ndarray:
        """For each trial, the boxes in which it lies, and then the orderings that it cannot obey."""
        broken = self._in_box[self._names[0]].take(trials.at[:, 0], axis=0)
        for index, name in enumerate(self._names[1:], 1):
            broken &= self._in_box[name].take(trials.at[:, index], axis=0)
        return np.c_[broken, self._tangle.raise_lows(*self.ends(trials, places)).T] if self._ordered else broken

    def _branches(self, trials: Trials, breaches: np.ndarray, rng: np.random.Generator) -> Trials:
        counts = np.diff(self._starts)[breaches]
        parents = np.repeat(np.arange(len(counts)), counts)
        moves = np.arange(len(parents)) + (self._starts[breaches] - np.cumsum(counts) + counts)[parents]
        is_new = ~trials.changed[parents, self._move_columns[moves]]
        branches, moves = trials[parents[is_new]], moves[is_new]
        each, columns, shares = np.arange(len(moves)), self._move_columns[moves], self._move_shares[moves]
        branches.at[each, columns], branches.changed[each, columns] = self._move_targets[moves], True
        # A race that each move wins as often as donors lie in its stretch. All of a trial's add up to less than 1.
        race = rng.exponential(size=len(moves))
        luck = (race / (race + shares) + (shares == 0)) / (2 * len(self._names) + 1)
        branches.cost[:] += 1 + luck + self._is_kept[columns] * (len(self._names) + 1)
        return branches

    def _toward_the_example(self, trials: Trials, places: Places) -> Trials:
        """This cannot fail: each round takes another column of a broken rule from the example, which breaks none."""
        while len(trials.rows) and (broken := self._broken(trials, places)).any():
            left = self._concerns[broken.argmax(axis=1)] & ~trials.changed
            rows = np.flatnonzero(broken.any(axis=1))
            columns = (left[rows] * (2 - self._is_kept)).argmax(axis=1)
            trials.at[rows, columns], trials.changed[rows, columns] = self._example[columns], True
        return trials

    def _kinds(self, name: str) -> np.ndarray:
        column = self._tangle.columns[name]
        if name in self._ordered:
            return np.arange(len(column.lows))
        signs = np.packbits(np.c_[self._in_box[name], column.allowed], axis=1)
        _, firsts, kinds = np.unique(signs, axis=0, return_index=True, return_inverse=True)
        return np.asarray(firsts[kinds.ravel()])

    def _shares(self, name: str, donors: np.ndarray) -> np.ndarray:
        kinds = self.kinds[name]
        return np.bincount(kinds[self._tangle.columns[name].locate(donors)], minlength=len(kinds)) / len(donors)

    def _moves(self, name: str, marked: np.ndarray, shares: np.ndarray) -> list[tuple[int, int, float]]:
        kinds = np.unique(self.kinds[name][marked & self._tangle.columns[name].allowed])
        commonest = kinds[np.argsort(-shares[kinds], kind="stable")[:_MOST_KINDS]]
        return [(self._names.index(name), kind, shares[kind]) for kind in commonest]


def _behind(rule: Ordered, tangle: Tangle) -> list[str]:
    """Its columns, and those that can lift its first."""
    names = [rule.first]
    for name in names:
        names += dict.fromkeys(o.first for o in tangle.orderings if o.second == name and o.first not in names)
    return [*names, rule.second]


def _least(rows: np.ndarray, scores: np.ndarray, most: int) -> np.ndarray:
    """The indices of each row's lowest scores."""
    order = np.argsort(rows * (scores.max(initial=0) + 1) + scores)
    ranks = np.arange(len(rows)) - np.searchsorted(rows[order], rows[order])
    return np.asarray(order[ranks < most])
