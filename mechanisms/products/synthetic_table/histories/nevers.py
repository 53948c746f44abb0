"""Values that no row ever follows, such as a death, and those that nobody has twice, such as a first diagnosis.

Few rows have them, so counts of rows would drown them. Here each person counts once, for their rarest such value.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from mechanisms.privacy.budget import Budget
from mechanisms.privacy.contributions import Contributions
from mechanisms.privacy.curator import Measurement, Measurer
from mechanisms.privacy.made_columns import Rarest, rarest
from mechanisms.privacy.marginals import Axis, Marginal
from mechanisms.privacy.noise import share_needed
from mechanisms.privacy.views import View, Viewed
from mechanisms.products.synthetic_table.cells import Coarsening
from mechanisms.products.synthetic_table.histories.successions import Changes
from mechanisms.products.synthetic_table.survey import pooled_axis

_MOST_FOR_ONE, _MOST_FOR_ALL = 0.025, 0.06  # of the budget: more sees rarer values, and in more columns
_NOISE = 0.002  # of the pairs of successive rows, which is what it pays for
_MOST_NOISE = 0.015  # the same, beyond which it is not asked
_MOST_ASKED = 8  # more look at more columns, each less closely
_MOST_CELLS, _MOST_KINSHIP = 40, 0.5  # of a column that could have such values, and values that come once
_LONG_ENOUGH = 0.25  # the share of rows in histories of three or more; below it, twice is twice running
_FAINT, _CLEAR = 2.5, 3  # in deviations


@dataclass(frozen=True)
class Never:
    made: Rarest
    ranks: np.ndarray
    """Of each coarse cell, from the rarest."""
    seen: Measurement

    def cells(self, owner: np.ndarray, drawn: np.ndarray, is_followed: np.ndarray) -> np.ndarray:
        """Whether each coarse cell lacks the people that rows `drawn` with no regard to their past give it."""
        found = rarest(owner, self.ranks[drawn], is_followed if self.made.that_is == "followed" else None)
        counts, noise = self.seen.values, self.seen.noise.deviation
        expected = np.bincount(found[~np.isnan(found)].astype(np.intp), minlength=len(self.ranks)) / len(found)
        counts, expected = counts[: len(self.ranks)], expected * counts.sum()
        return np.asarray(((counts < _FAINT * noise) & (expected > np.maximum(counts, 0) + _CLEAR * noise))[self.ranks])


def measure_nevers(
    curator: Measurer,
    people: Contributions,
    coarse: Mapping[str, Coarsening],
    changes: Mapping[str, Changes],
    order: str | None,
    budget: Budget,
) -> list[Never]:
    rows = people.by_size * np.arange(1, len(people.by_size) + 1)
    pairs = max(rows.sum() - people.by_size.sum(), 1)
    ample, least = (share_needed(budget, noise * pairs) for noise in (_NOISE, _MOST_NOISE))
    if least > _MOST_FOR_ONE:
        return []
    asked = []
    for name in sorted(changes, key=lambda name: (round(changes[name].kinship, 9), len(coarse[name].shares))):
        each = coarse[name]
        most_cells = 2 if each.axis.cuts else _MOST_CELLS  # of numbers, only flags
        if len(each.shares) <= most_cells:
            ranks = np.argsort(np.argsort(each.shares.round(12), kind="stable"))
            axis = pooled_axis(each.axis, ranks)
            asked += [(Rarest(axis, order, "followed"), ranks)] * bool(order)
            may_come_once = changes[name].kinship < _MOST_KINSHIP and rows[2:].sum() > _LONG_ENOUGH * rows.sum()
            asked += [(Rarest(axis, order, "repeated"), ranks)] * bool(may_come_once)
    asked = asked[: min(int(_MOST_FOR_ALL / least), _MOST_ASKED)]
    share = round(max(min(ample, _MOST_FOR_ONE, _MOST_FOR_ALL / max(len(asked), 1)), 1e-4), 6)
    queries = [
        Viewed(View((made,), of_people=True), Marginal((Axis(made.name, tuple(map(float, range(1, len(ranks))))),)))
        for made, ranks in asked
    ]
    for_one = budget.share(share).at_most(curator.left.share(0.5 / max(len(queries), 1)))
    answers = curator.measure_each(queries, [for_one] * len(queries)) if queries else []
    return [Never(made, ranks, seen) for (made, ranks), seen in zip(asked, answers, strict=True)]
