"""Draws rows from a fitted model."""

import math
from collections.abc import Iterator

import numpy as np

from mechanisms.products.shared.sampling import spread
from mechanisms.products.synthetic_table.model import ColumnModel, TableModel
from mechanisms.products.synthetic_table.steps import Ruler
from mechanisms.releases.output import Columns
from mechanisms.schema.fields import Field
from mechanisms.schema.model import Schema

_CELLS_A_BATCH = 5_000_000  # more is a little faster, and takes more memory


def sample(model: TableModel, rows: int, rng: np.random.Generator) -> Iterator[Columns]:
    schema = model.schema
    batch = max(1, _CELLS_A_BATCH // len(schema.fields))
    components = model.columns[0].factor.shape[1]
    people = 0
    for start in range(0, rows, batch):
        count = min(batch, rows - start)
        # Every component deals as many rows, and the batch is a random pick of them, which leaves few over.
        hand = -(-count // components)
        picked = rng.permutation(components * hand)[:count]
        columns = {}
        for field, column in zip(schema.columns, model.columns, strict=True):
            coarse = _deal(column.factor.T, hand, rng).take(picked)
            columns[field.name] = _values(schema, field, column, coarse, rng)
        if schema.person:
            columns[schema.person] = people + 1 + _owners(model.group_shares, count, rng)
            people = int(columns[schema.person][-1])
        yield columns


def _owners(group_shares: np.ndarray, rows: int, rng: np.random.Generator) -> np.ndarray:
    """Each row's person, from 0. The last one may be cut short."""
    people = math.ceil(rows / (group_shares @ np.arange(1, len(group_shares) + 1)))
    ends = np.zeros(1, np.int64)
    while ends[-1] < rows:
        ends = np.r_[ends, ends[-1] + np.cumsum(spread(group_shares, people, rng) + 1)]
    return np.searchsorted(ends[1:], np.arange(rows), side="right")


def _deal(weights: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """For each row of `weights`, `count` indices in an order of their own, each within one of its expected number."""
    bounds = np.cumsum(weights, axis=1, dtype=float)
    ends = np.minimum(bounds / bounds[:, -1:] * count + rng.random((len(weights), 1)), count).astype(np.intp)
    indices = np.tile(np.arange(weights.shape[1]), len(weights))
    dealt = np.repeat(indices, np.diff(ends, prepend=0).ravel()).reshape(len(weights), count)
    return rng.permuted(dealt, axis=1, out=dealt)


def _refine(coarse: np.ndarray, weights: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A fine cell for each row, by its coarse cell's row of `weights`."""
    if (np.count_nonzero(weights, axis=1) <= 1).all():
        return np.asarray(weights.argmax(axis=1)[coarse])
    dealt = [_deal(weights[[cell]], rows, rng)[0] for cell, rows in enumerate(np.bincount(coarse)) if rows]
    fine = np.empty_like(coarse)
    fine[np.argsort(coarse.astype(np.uint16), kind="stable")] = np.concatenate(dealt)  # short integers sort fastest
    return fine


def _values(
    schema: Schema, field: Field, column: ColumnModel, coarse: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    membership = column.merged == np.arange(len(column.factor))[:, None]
    if field.is_category:
        return _refine(coarse, membership * column.fine_shares, rng)
    ruler = Ruler.of(schema, field, column.step)
    edges = ruler.edges(column.cuts)
    # Each spike is drawn as one more cell, of a single mark, which takes its share from the cell around it.
    homes = np.searchsorted(column.cuts, column.spikes, side="right")
    taken = np.bincount(homes, column.spike_shares, minlength=len(column.fine_shares))
    room = np.minimum(taken, column.fine_shares)
    shares = np.r_[column.fine_shares - room, column.spike_shares * room[homes] / taken[homes]]
    cells = _refine(coarse, np.c_[membership, membership[:, homes]] * shares, rng)
    codes = schema.codes(field.name)
    apart = np.full(len(codes) + 1, np.nan)
    starts = np.r_[np.minimum(edges[:-1], ruler.last), apart, ruler.marks_from(column.spikes)]
    widths = np.r_[np.diff(edges), apart, np.zeros(len(homes))]
    values = ruler.values(starts[cells] + np.floor(rng.random(len(cells)) * widths[cells]))
    for cell, code in enumerate(codes, len(edges) - 1):
        values[cells == cell] = code
    return values
