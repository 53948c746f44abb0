"""Whether two sets of rows have more in common than two samples of different people would."""

import math

import numpy as np
import scipy

from mechanisms.ingest.likeness.marks import Marks

SURPRISE = math.log(1e9)
"""What chance does once in a billion tries counts as evidence, so thousands of comparisons raise no false alarm."""


def excess(hits: int, tries: int, chance: float) -> float:
    """The share of the tries that hit for a reason, or 0 if a Chernoff bound leaves it to `chance`."""
    if hits <= chance * tries:
        return 0.0
    rate = hits / tries
    surprise = tries * (scipy.special.rel_entr(rate, chance) + scipy.special.rel_entr(1 - rate, 1 - chance))
    return (rate - chance) / (1 - chance) if surprise >= SURPRISE else 0.0


def rate(hits: int, tries: int) -> float:
    """Laplace's estimate, which is never 0 or 1."""
    return (hits + 1) / (tries + 2)


def are_the_same_rows(hits: int, tries: int, chance: float, least: float) -> bool:
    """Where chance explains many hits, it is itself known only roughly, and so nearly all rows must hit."""
    return chance <= 0.75 and excess(hits, tries, chance) >= max(least, min(0.9, 2 * chance))


def surprise_of_containing(larger: Marks, smaller: Marks) -> float:
    """Minus the log of the chance that a sample has each row at least as often as another has. 0 if it does not.

    This knows a copy even where every row is a common one. Of a row's copies, the larger sample gets a binomial share.
    """
    rows, needed = np.unique(smaller, return_counts=True)
    ordered = np.sort(larger)
    held = np.searchsorted(ordered, rows, "right") - np.searchsorted(ordered, rows)
    if (held < needed).any():
        return 0.0
    both, share = held + needed, len(larger) / (len(larger) + len(smaller))
    chances = scipy.special.bdtrc((both - 1) // 2, both, share)
    if len(larger) == len(smaller):
        chances -= scipy.special.bdtrc(both // 2, both, share)
    return float(-np.log(chances).sum())
