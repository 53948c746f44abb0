"""Draws the cells of each row given its person and the row before, one step of all histories at a time."""

from dataclasses import dataclass, replace

import numpy as np

from mechanisms.products.synthetic_table.draws import ROWS_AT_ONCE, Draws, Rows, by_weight, logarithm, some, sum_of_rows
from mechanisms.products.synthetic_table.model import ColumnModel

_NEVER = np.float32(1e-8)  # not 0, since a long history may have had every value


@dataclass(frozen=True)
class Frames:
    """All that rows are drawn for. Rows lie person after person, in their order."""

    sizes: np.ndarray
    people: Rows
    rows: Rows
    tied: np.ndarray
    """Whether each row has the time of the one before."""

    @property
    def starts(self) -> np.ndarray:
        return np.cumsum(self.sizes) - self.sizes

    @property
    def later(self) -> np.ndarray:
        """The rows that have one before them."""
        return np.delete(np.arange(self.sizes.sum()), self.starts)

    def free(self, column: ColumnModel) -> np.ndarray:
        """The rows that have one before them, and need not have its value."""
        later = self.later
        return later[~self.tied[later]] if column.of_visit else later

    def by_row(self) -> Rows:
        return {name: np.repeat(values, self.sizes) for name, values in self.people.items()} | self.rows

    def shortened(self, most: int) -> "Frames":
        """With a run of at most so many rows of each person. Some runs come early in a history, and some late."""
        sizes = np.minimum(self.sizes, most)
        skipped = ((self.sizes - sizes) * (np.arange(len(sizes)) * 0.618 % 1)).astype(np.intp)
        rows = np.repeat(self.starts + skipped - (np.cumsum(sizes) - sizes), sizes) + np.arange(sizes.sum())
        return replace(self, sizes=sizes, rows=some(self.rows, rows), tied=self.tied[rows])


def walk(draws: Draws, frames: Frames) -> tuple[np.ndarray, Rows]:
    """Each row's component, and its cells in the columns that `frames` leaves open. Odds lean on the row before."""
    assert draws.model.history
    of_people, of_rows = (
        {name: draws.values[name].cells(values) for name, values in given.items() if name in draws.values}
        for given in (frames.people, frames.rows)
    )
    open_names = [name for name in draws.values if name not in of_people and name not in of_rows]
    odds = {name: _odds(column) for name, column in draws.model.named.items() if column.odds.size}
    components, starts = np.zeros(frames.sizes.sum(), np.intp), frames.starts
    cells = {name: np.empty(len(components), np.intp) for name in odds}
    chances = {name: np.ascontiguousarray(draws.factors[name].T, np.float32) + 1e-12 for name in odds}
    leanings = [logarithm(odds[name] @ chances[name].T / chances[name].sum(axis=1)) for name in odds]
    logs, offsets = np.vstack([draws.logs, *leanings]), np.cumsum([len(draws.logs), *map(len, leanings)])
    of_visit = [name for name in odds if draws.model.named[name].of_visit]
    once = {name: column.once for name, column in draws.model.named.items() if column.once.any()}
    weights = logarithm(draws.model.history.weights)
    longest_first = np.argsort(-frames.sizes, kind="stable")
    for people in np.split(longest_first, range(ROWS_AT_ONCE, len(starts), ROWS_AT_ONCE)) if open_names else ():
        sizes, own = frames.sizes[people], draws.log_odds(of_people, people) + weights
        had = {name: np.zeros((len(people), len(each)), bool) for name, each in once.items()}
        for step, active in enumerate(np.searchsorted(-sizes, -np.arange(sizes[0]))):
            rows, goes_on = starts[people[:active]] + step, sizes[:active] > step + 1
            states = {name: 2 * (cells[name][rows - 1] + 1 if step else 0) + goes_on for name in odds}
            for name in of_visit if step else ():
                states[name] = np.where(frames.tied[rows], -1 - cells[name][rows - 1] + len(odds[name]), states[name])
            known = [draws.offsets[name] + each[rows] for name, each in of_rows.items()]
            known += [offset + states[name] for offset, name in zip(offsets, odds, strict=False) if name not in once]
            log_odds = sum_of_rows(logs, known) if known else np.zeros_like(own[:active])
            log_odds += own[:active]
            now = {name: odds[name][state] for name, state in states.items()}
            for name, seen in had.items():
                now[name][seen[:active]] *= _NEVER
                log_odds += logarithm(now[name] @ chances[name].T / chances[name].sum(axis=1))
            components[rows] = picked = draws.pick(log_odds)
            for name in odds:
                cells[name][rows] = by_weight(chances[name][picked] * now[name], draws.rng)
            for name, seen in had.items():
                seen[np.arange(active), cells[name][rows]] |= once[name][cells[name][rows]]
    return components, {name: cells[name] if name in cells else draws.cells(name, components) for name in open_names}


def _odds(column: ColumnModel) -> np.ndarray:
    """Of each cell in a first row, and then after each cell: for a last row, and for one that has a next.

    Counted from the end follow those in a row that must have the cell of the one before.
    """
    after = np.vstack([np.ones(len(column.odds)), column.odds])
    free = np.stack([after, after * column.onward], axis=1).reshape(-1, len(column.odds))
    return np.vstack([free, np.eye(len(column.odds))[::-1]], dtype=np.float32)
