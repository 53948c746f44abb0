"""The 1-way error to expect of an order, from the public schema and the noisy head count alone.

Noise costs only where rows are, so the same noise does little harm to a column with a few common values, and most to
an even one. The shapes are not public, so the interval runs from the one kind of table to the other.
"""

import math
from statistics import fmean

import numpy as np

from mechanisms.privacy.bounding import Bound
from mechanisms.privacy.budget import Budget
from mechanisms.privacy.contributions import expected_bound
from mechanisms.privacy.marginals import Axis
from mechanisms.products.synthetic_table.columns import plan_one_ways
from mechanisms.products.synthetic_table.scoring import blur, scoring_bins
from mechanisms.releases.contract import ExpectedError, percent
from mechanisms.schema.model import Schema

_USELESS_ERROR = 0.2  # where noise moves a fifth of each column, little is left of their relations
_SPREAD_OF_ONE_BIN = 1.645 * math.sqrt(math.pi / 2 - 1)  # a half-normal's deviation over its mean, for 90%


def expected_error(schema: Schema, budget: Budget, people: int, rows: int | None) -> ExpectedError:
    people = max(people, 1)
    bound = expected_bound(schema)
    planned = list(zip(*plan_one_ways(schema, budget, bound, people), strict=True))
    # At best people have one row each, or many that spread out. At worst all the rows of a few fall in one cell.
    low = fmean(_error(schema, *each, people * bound.rows, rows, worst=False) for each in planned)
    high = fmean(_error(schema, *each, people / bound.rows, rows, worst=True) for each in planned)
    value = math.sqrt(low * high)
    # Both ends are means. One run's sum of absolute errors strays from its mean, the more so over few bins.
    spread = 1 + _SPREAD_OF_ONE_BIN / math.sqrt(sum(len(set(scoring_bins(schema, axis))) for axis, _ in planned))
    low, high = low / spread, min(high * spread, 1)
    explanation = (
        f"About {percent(value)}% of a column's values may fall in the wrong category or range; "
        f"nine times in ten, between {percent(low)}% and {percent(high)}%."
    )
    interval = round(low, 6), round(high, 6)
    return ExpectedError("1-way error", round(value, 5), explanation, value >= _USELESS_ERROR, interval)


def _error(schema: Schema, axis: Axis, budget: Budget, real_rows: float, rows: int | None, worst: bool) -> float:
    noise = Bound(1).noise(schema, budget)
    cells_of_bins = np.bincount(scoring_bins(schema, axis)[:-1])
    bins = int(np.count_nonzero(cells_of_bins))
    used = 1 if worst else 1 / math.sqrt(bins)
    from_noise = used * noise.mean_error * np.sqrt(cells_of_bins).sum() / 2 / real_rows
    from_sampling = used * bins / 8 / (rows or real_rows)
    from_grid = blur(schema, axis) if worst else 0
    error = math.hypot(from_noise, from_sampling) + from_grid
    return error / (1 + error)
