"""Draws rows from a fitted model."""

import math
from collections.abc import Iterator

import numpy as np

from mechanisms.products.shared.sampling import spread
from mechanisms.products.synthetic_table.draws import Draws
from mechanisms.products.synthetic_table.histories.drawing import draw_histories
from mechanisms.products.synthetic_table.mending import mend
from mechanisms.products.synthetic_table.model import TableModel
from mechanisms.releases.output import Columns
from mechanisms.schema.rules import declared_rules

_CELLS_A_BATCH = 5_000_000  # more is a little faster, and takes more memory


def sample(model: TableModel, rows: int, rng: np.random.Generator) -> Iterator[Columns]:
    schema, draws, declared = model.schema, Draws(model, rng), declared_rules(model.schema)
    batches = math.ceil(rows / max(1, _CELLS_A_BATCH // len(model.widened.fields)))
    people = 0
    for count in np.diff(np.arange(batches + 1) * rows // batches).tolist():
        if model.history:
            sizes, columns = draw_histories(draws, count, declared)
        else:
            sizes, columns = _sizes(model.group_shares, count, rng), draws.rows(count)
            mend(draws, columns, declared)
        if schema.person:
            columns[schema.person] = people + 1 + np.repeat(np.arange(len(sizes)), sizes)[:count]
            people = int(columns[schema.person][-1])
        yield {field.name: columns[field.name] for field in schema.fields}


def _sizes(group_shares: np.ndarray, rows: int, rng: np.random.Generator) -> np.ndarray:
    """Of people who have at least so many rows together."""
    people, sizes = math.ceil(rows / (group_shares @ np.arange(1, len(group_shares) + 1))), np.zeros(0, np.int64)
    while sizes.sum() < rows:
        sizes = np.r_[sizes, spread(group_shares, people, rng) + 1]
    return sizes
