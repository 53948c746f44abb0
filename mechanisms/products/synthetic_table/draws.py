"""Draws from one table's mixture: whole rows, or some columns given the others."""

import math
from collections.abc import Collection, Mapping
from functools import cache, cached_property
from itertools import accumulate

import numpy as np
from scipy.sparse import csr_array

from mechanisms.privacy.made_columns import Distance, Phase
from mechanisms.products.synthetic_table.balancing import MOST_VALUES, balanced
from mechanisms.products.synthetic_table.cycles import moved_to
from mechanisms.products.synthetic_table.model import TableModel
from mechanisms.products.synthetic_table.values import Values, deal, filled

Rows = dict[str, np.ndarray]
"""As `write_rows` takes them, and with the made columns."""

ROWS_AT_ONCE = 1_024  # with a weight for every component, they fit the processor's cache
_LEAST_CHANCE = 1e-7  # so that some component is always possible
_GROUP = 16  # of components
_BELOW_ONE = np.float32(1 - 1e-6)


class Draws:
    def __init__(self, model: TableModel, rng: np.random.Generator) -> None:
        self.model, self.rng = model, rng
        self.values = {name: Values(model.widened, name, column) for name, column in model.named.items()}
        self.components = model.columns[0].factor.shape[1]
        self.factors = {
            name: column.factor * column.tilt[:, None] if column.tilt.size else column.factor
            for name, column in model.named.items()
        }
        self._phases = [made for made in model.made if isinstance(made, Phase)]
        self._distances = [made for made in model.made if isinstance(made, Distance)]

    def rows(self, count: int) -> Rows:
        if count * len(self.values) <= MOST_VALUES:
            cells = balanced([column.factor for column in self.model.columns], count, self.rng)
            pairs = zip(self.values.items(), self.rng.permutation(cells, axis=1), strict=True)  # or rows would echo
            return self.followed({name: values.within(each, self.rng) for (name, values), each in pairs})
        # Every component deals as many rows, and the batch is a random pick of them, which leaves few over.
        hand = -(-count // self.components)
        picked = self.rng.permutation(self.components * hand)[:count]
        rows = {
            name: values.within(deal(values.column.factor.T, hand, self.rng).take(picked), self.rng)
            for name, values in self.values.items()
        }
        return self.followed(rows)

    def again(self, rows: Rows, names: Collection[str]) -> Rows:
        """With the columns `names` drawn anew, given the others."""
        names = [*names, *(each.name for each in self._distances if each.follower in names)]
        cells = {name: values.cells(rows[name]) for name, values in self.values.items() if name not in names}
        every = np.arange(len(rows[names[0]]))
        parts = np.split(every, every[ROWS_AT_ONCE::ROWS_AT_ONCE])
        components = np.concatenate([self.pick(self.log_odds(cells, part)) for part in parts])
        anew = {name: self.values[name].within(self.cells(name, components), self.rng) for name in names}
        return self.followed(rows | anew)

    def followed(self, rows: Rows) -> Rows:
        """With each time on its weekday and hour, and each column that goes with another at its distance from that."""
        for phase in self._phases:
            rows = rows | {
                phase.column: moved_to(phase, self.values[phase.column], rows[phase.column], rows[phase.name])
            }
        for each in self._distances:
            anchor, follower = self.values[each.anchor], self.values[each.follower]
            both = anchor.are_ordinary(rows[each.anchor]) & follower.are_ordinary(rows[each.follower])
            start, ruler = rows[each.anchor][both], follower.ruler
            end = start + filled(rows[each.name], both, 0, self.rng)[both]
            # At a bound, the values that pass it would pile up.
            inside = np.clip(end, ruler.low, ruler.high)
            inside += (np.clip(start, ruler.low, ruler.high) - inside) * self.rng.random(len(end)) * (inside != end)
            moved = rows[each.follower].copy()
            moved[both] = ruler.values(np.rint(inside / ruler.step))
            rows = rows | {each.follower: moved}
        return rows

    def log_odds(self, cells: Mapping[str, np.ndarray], rows: np.ndarray) -> np.ndarray:
        """Of each component, for those of the rows that have these coarse cells."""
        if not cells:
            return np.zeros((len(rows), self.components), np.float32)
        return sum_of_rows(self.logs, [self.offsets[name] + each[rows] for name, each in cells.items()])

    def pick(self, log_odds: np.ndarray) -> np.ndarray:
        """A component for each row: first a group of them, which spares most of a running sum. It uses up the odds."""
        log_odds -= log_odds.max(axis=1, keepdims=True)
        size = math.gcd(self.components, _GROUP)
        weights = np.exp(log_odds, out=log_odds).reshape(len(log_odds), size, -1)
        groups = by_weight(np.ones(size, np.float32) @ weights, self.rng)
        return np.asarray(by_weight(weights[np.arange(len(groups)), :, groups], self.rng) * weights.shape[2] + groups)

    def cells(self, name: str, components: np.ndarray) -> np.ndarray:
        """A coarse cell for each row, by its component."""
        bounds = np.cumsum(self.factors[name].T, axis=1, dtype=float)
        bounds = bounds / bounds[:, -1:] + np.arange(self.components)[:, None]
        found = np.searchsorted(bounds.ravel(), components + self.rng.random(len(components)), side="right")
        return np.asarray(np.minimum(found - components * bounds.shape[1], bounds.shape[1] - 1))

    @cached_property
    def offsets(self) -> dict[str, int]:
        """Where each column's cells begin in `logs`."""
        sizes = (len(column.factor) for column in self.model.columns)
        return dict(zip(self.model.named, accumulate(sizes, initial=0), strict=False))

    @cached_property
    def logs(self) -> np.ndarray:
        return np.vstack([logarithm(column.factor) * np.float32(column.sway) for column in self.model.columns])


def sum_of_rows(table: np.ndarray, indices: list[np.ndarray]) -> np.ndarray:
    """As a sparse product, which passes over the result half as often as taking and adding would."""
    chosen = np.column_stack(indices).astype(np.int32)
    starts = np.arange(0, chosen.size + 1, len(indices), dtype=np.int32)
    ones = csr_array((np.ones(chosen.size, np.float32), chosen.ravel(), starts), (len(chosen), len(table)))
    return np.asarray(ones @ table)


def logarithm(chances: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(chances, _LEAST_CHANCE), dtype=np.float32)


def by_weight(weights: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """An index for each row of `weights`."""
    bounds = weights @ _running_sums(weights.shape[1], weights.dtype)
    return np.asarray((bounds > bounds[:, -1:] * rng.random((len(bounds), 1), np.float32) * _BELOW_ONE).argmax(axis=1))


@cache
def _running_sums(size: int, kind: np.dtype) -> np.ndarray:
    """A product with it is many times faster than `cumsum` along short rows."""
    return np.triu(np.ones((size, size), kind))


def some(rows: Rows, which: np.ndarray) -> Rows:
    return {name: values[which] for name, values in rows.items()}
