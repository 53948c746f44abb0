"""On which days made-up people are seen, and how often on each."""

import numpy as np
from scipy.special import gammaln

from mechanisms.geo.frame import is_weekend
from mechanisms.products.shared.sampling import spread


def days_seen(typical: np.ndarray, period: int, window: int, people: int, rng: np.random.Generator) -> np.ndarray:
    """Rows of each person's days in the `period` and in a `window` of days, in which all of them are seen."""
    if window >= period:
        in_period = typical[spread(np.ones(len(typical)), people, rng)]
        return np.c_[in_period, (in_period * window / period + rng.random(people)).astype(np.int64).clip(1, window)]
    values, repeats = np.unique(typical, return_counts=True)
    chances = _hypergeometric(np.arange(1, window + 1), period, values[:, None], window) * repeats[:, None]
    value, count = np.divmod(spread(chances.ravel(), people, rng), window)
    return np.c_[values[value], count + 1]


def _hypergeometric(hits: np.ndarray, days: int, seen: np.ndarray, drawn: int) -> np.ndarray:
    """As in `scipy.stats`, which is slow to load and large."""

    def log_ways(among: np.ndarray | int, chosen: np.ndarray | int) -> np.ndarray:
        return gammaln(among + 1) - gammaln(chosen + 1) - gammaln(among - chosen + 1)

    return np.exp(log_ways(seen, hits) + log_ways(days - seen, drawn - hits) - log_ways(days, drawn))


def dates(counts: np.ndarray, days: range, bustle: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
    """Each person-day's person and date. `bustle` is how busy a weekday is, and a day of the weekend."""
    shuffled = rng.permuted(np.tile(np.array(days), (len(counts), 1)), axis=1)
    weights = bustle[is_weekend(shuffled).astype(int)]
    chances = np.minimum(weights * (counts / weights.sum(axis=1))[:, None], 1)
    # Someone who is seen on all the busier days makes up their number on the others.
    chances += (1 - chances) * ((counts - chances.sum(axis=1)) / np.maximum((1 - chances).sum(axis=1), 1e-9))[:, None]
    reached = np.floor(np.cumsum(chances, axis=1) + rng.uniform(0.001, 0.999, (len(counts), 1)))
    person, column = np.nonzero(np.diff(reached, axis=1, prepend=0))
    order = np.lexsort((shuffled[person, column], person))
    return person, shuffled[person, column][order]
