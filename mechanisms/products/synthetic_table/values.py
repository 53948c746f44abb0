"""Between one column's values and its cells."""

from dataclasses import dataclass

import numpy as np

from mechanisms.privacy.marginals import cuts_passed
from mechanisms.products.shared.sampling import spread
from mechanisms.products.synthetic_table.model import ColumnModel
from mechanisms.products.synthetic_table.steps import Ruler
from mechanisms.schema.model import Schema


@dataclass(frozen=True)
class Values:
    schema: Schema
    name: str
    column: ColumnModel

    @property
    def ruler(self) -> Ruler:
        return Ruler.of(self.schema, self.schema[self.name], self.column.step)

    def within(self, coarse: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """A value in each of the coarse cells."""
        column = self.column
        membership = column.merged == np.arange(len(column.factor))[:, None]
        if self.schema[self.name].is_category:
            return _refine(coarse, membership * column.fine_shares, rng)
        ruler = self.ruler
        edges = ruler.edges(column.cuts)
        # Each spike is drawn as one more cell, of a single mark, which takes its share from the cell around it.
        homes = np.searchsorted(column.cuts, column.spikes, side="right")
        taken = np.bincount(homes, column.spike_shares, minlength=len(column.fine_shares))
        room = np.minimum(taken, column.fine_shares)
        shares = np.r_[column.fine_shares - room, column.spike_shares * room[homes] / taken[homes]]
        cells = _refine(coarse, np.c_[membership, membership[:, homes]] * shares, rng)
        codes = self.schema.codes(self.name)
        apart = np.full(len(codes) + 1, np.nan)
        starts = np.r_[np.minimum(edges[:-1], ruler.last), apart, ruler.marks_from(column.spikes)]
        widths = np.r_[np.diff(edges), apart, np.zeros(len(homes))]
        values = ruler.values(starts[cells] + np.floor(rng.random(len(cells)) * widths[cells]))
        for cell, code in enumerate(codes, len(edges) - 1):
            values[cells == cell] = code
        return values

    def alone(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """By the column's own shares."""
        return self.within(spread(np.bincount(self.column.merged, self.column.fine_shares), count, rng), rng)

    def cells(self, values: np.ndarray) -> np.ndarray:
        """The coarse cell of each value."""
        if self.schema[self.name].is_category:
            return np.asarray(self.column.merged[values])
        fine = cuts_passed(self.column.cuts, values)
        for cell, code in enumerate(self.schema.codes(self.name), len(self.column.cuts) + 1):
            fine[values == code] = cell
        fine[np.isnan(values)] = -1
        return np.asarray(self.column.merged[fine])

    def are_ordinary(self, values: np.ndarray) -> np.ndarray:
        """Neither missing, nor a far-off code, nor "other"."""
        field = self.schema[self.name]
        if field.is_category:
            return values < len(field.constraints.enum or field.categories)
        low, high = self.schema.limits(self.name)
        return np.asarray((low <= values) & (values <= high))


def filled(values: np.ndarray, wanted: np.ndarray, otherwise: float, rng: np.random.Generator) -> np.ndarray:
    """Where a value is `wanted` and missing, it becomes one of the others."""
    missing = np.isnan(values)
    present, lacking, whole = values[~missing], missing & wanted, values.copy()
    whole[lacking] = rng.choice(present, lacking.sum()) if len(present) else otherwise
    return whole


def deal(weights: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """For each row of `weights`, `count` indices in an order of their own, each within one of its expected number."""
    bounds = np.cumsum(weights, axis=1, dtype=float)
    ends = np.minimum(bounds / bounds[:, -1:] * count + rng.random((len(weights), 1)), count).astype(np.intp)
    indices = np.tile(np.arange(weights.shape[1]), len(weights))
    dealt = np.repeat(indices, np.diff(ends, prepend=0).ravel()).reshape(len(weights), count)
    return rng.permuted(dealt, axis=1, out=dealt)


def _refine(coarse: np.ndarray, weights: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A fine cell for each row, by its coarse cell's row of `weights`."""
    if not len(coarse) or (np.count_nonzero(weights, axis=1) <= 1).all():
        return np.asarray(weights.argmax(axis=1)[coarse])
    dealt = [deal(weights[[cell]], rows, rng)[0] for cell, rows in enumerate(np.bincount(coarse)) if rows]
    fine = np.empty_like(coarse)
    fine[np.argsort(coarse.astype(np.uint16), kind="stable")] = np.concatenate(dealt)  # short integers sort fastest
    return fine
