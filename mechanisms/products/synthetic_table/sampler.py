"""Draws rows from a fitted model."""

import math
from collections.abc import Iterator
from contextlib import nullcontext

import numpy as np
from threadpoolctl import threadpool_limits

from mechanisms.products.shared.sampling import spread
from mechanisms.products.synthetic_table.draws import Draws, Rows
from mechanisms.products.synthetic_table.histories.drawing import draw_histories
from mechanisms.products.synthetic_table.mending import mend
from mechanisms.products.synthetic_table.model import TableModel
from mechanisms.releases.output import Columns
from mechanisms.schema.rules import declared_rules
from mechanisms.threads import worked_ahead

_CELLS_A_BATCH = 5_000_000  # more is a little faster, and takes more memory


def sample(model: TableModel, rows: int, rng: np.random.Generator) -> Iterator[Columns]:
    schema, people = model.schema, 0
    batches = math.ceil(rows / max(1, _CELLS_A_BATCH // len(model.widened.fields)))
    counts = np.diff(np.arange(batches + 1) * rows // batches).tolist()
    work = list(zip(counts, rng.spawn(batches), strict=True))
    # Threads of BLAS's own would only fight with those of the batches.
    with threadpool_limits(1, "blas") if batches > 1 else nullcontext():
        for sizes, columns in worked_ahead(lambda each: _batch(model, *each), work):
            if schema.person:
                count = len(columns[schema.columns[0].name])
                columns[schema.person] = people + 1 + np.repeat(np.arange(len(sizes)), sizes)[:count]
                people = int(columns[schema.person][-1])
            yield {field.name: columns[field.name] for field in schema.fields}


def _batch(model: TableModel, count: int, rng: np.random.Generator) -> tuple[np.ndarray, Rows]:
    draws, declared = Draws(model, rng), declared_rules(model.schema)
    if model.history:
        return draw_histories(draws, count, declared)
    mend(draws, rows := draws.rows(count), declared)
    return _sizes(model.group_shares, count, rng), rows


def _sizes(group_shares: np.ndarray, rows: int, rng: np.random.Generator) -> np.ndarray:
    """Of people who have at least so many rows together."""
    people, sizes = math.ceil(rows / (group_shares @ np.arange(1, len(group_shares) + 1))), np.zeros(0, np.int64)
    while sizes.sum() < rows:
        sizes = np.r_[sizes, spread(group_shares, people, rng) + 1]
    return sizes
