"""The times of a day's records: the most even choice that has the measured hours, and the measured gaps.

A day of n records in rising slots t₁…tₙ has a chance in proportion to Π hour(tᵢ) · Π gap(turn, tᵢ₊₁ − tᵢ).
"""

import numpy as np
from scipy.optimize import minimize

from mechanisms.compiling import compiled
from mechanisms.geo.frame import HOURS
from mechanisms.geo.tallies import ranks_within
from mechanisms.products.shared.sampling import invert, quantiles
from mechanisms.products.synthetic_mobility.routines.diary import SLOTS_AN_HOUR

SLOTS = HOURS * SLOTS_AN_HOUR
_HOUR = np.arange(SLOTS) // SLOTS_AN_HOUR
_GAP = np.arange(SLOTS) - np.arange(SLOTS)[:, None]
# Where noisy hours and gaps cannot both be met, the one with more of this gives way.
_HOURS_GIVE, _GAPS_GIVE = 1e-5, 1e-3
_FARTHEST = 12  # of a factor's logarithm, so that no product of them overflows
_HUGE = 1e200  # a slot with more ways onward is never reached, and counting them would overflow
_ROUNDS = 60


class Clock:
    def __init__(self, sizes: np.ndarray, hours: np.ndarray, gap_cuts: np.ndarray, gaps: np.ndarray) -> None:
        """`sizes` has the shares of days with 1, 2, … records. `gaps` has each turn's shares, or else zeros."""
        self._sizes = np.trim_zeros(sizes, "b")
        self._bins = np.searchsorted(gap_cuts, np.arange(SLOTS), side="right")
        longer = np.cumsum(self._sizes[::-1])[::-1]
        wanted = np.r_[hours * longer.sum(), (gaps * [[longer[1::2].sum()], [longer[2::2].sum()]]).ravel()]
        give = np.r_[np.full(HOURS, _HOURS_GIVE), _GAPS_GIVE * np.minimum(10 * gaps.ravel() + 0.01, 1)] * longer.sum()
        scale = 1 / np.sqrt(wanted + 1e-3 * longer.sum())  # so that rare and common ones settle at one pace

        def cost(scaled: np.ndarray) -> tuple[float, np.ndarray]:
            logs = scaled * scale
            log_total, reached = self._weighed(logs)
            return log_total - wanted @ logs + give @ logs**2 / 2, (reached - wanted + give * logs) * scale

        reach = np.r_[np.ones(HOURS), np.full(gaps.size, gaps.any())] * _FARTHEST / scale
        start = np.r_[np.log(hours / hours.max()).clip(-_FARTHEST), np.zeros(gaps.size)] / scale
        best = minimize(cost, start, jac=True, bounds=np.c_[-reach, reach], options={"maxfun": _ROUNDS, "ftol": 1e-7})
        self._weighed(best.x * scale)

    def slots(self, sizes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Those of each day in turn. They are drawn from a day's last record back to its first."""
        starts, slots = np.cumsum(sizes) - sizes, np.empty(sizes.sum(), np.int64)
        longest_first, longer = starts[np.argsort(-sizes, kind="stable")], len(sizes) - np.cumsum(np.bincount(sizes))
        for at in range(sizes.max(initial=0) - 1, -1, -1):
            earlier, last = np.split(longest_first[: longer[at]] + at, [longer[at + 1]])
            slots[last] = invert(self._forward[at], rng.permutation(quantiles(len(last), rng)))
            slots[earlier] = _before(
                slots[earlier + 1], self._forward[at], self._kernels[at % 2], rng.random(len(earlier))
            )
        return _dealt(slots, sizes, rng)

    def _weighed(self, logs: np.ndarray) -> tuple[float, np.ndarray]:
        """The mean logarithm of the sum over all days, and the mean records in each hour and steps in each gap."""
        hour, gap = np.exp(logs[:HOURS])[_HOUR], np.exp(logs[HOURS:]).reshape(2, -1)[:, self._bins]
        self._kernels = gap.take(_GAP, axis=1) * (_GAP >= 0) * hour  # indexing would lay them out too loosely for BLAS
        most = len(self._sizes)
        self._forward, growth = np.empty((most, SLOTS)), np.empty(most)
        for at in range(most):
            weights = self._forward[at - 1] @ self._kernels[(at - 1) % 2] if at else hour
            growth[at] = weights.sum()
            self._forward[at] = weights / growth[at]
        backward = np.tile(self._sizes[:, None], SLOTS)
        for at in range(most - 2, -1, -1):
            backward[at] += np.minimum(self._kernels[at % 2] @ backward[at + 1] / growth[at + 1], _HUGE)
        hours, before, after = (
            (self._forward * backward).sum(axis=0),
            self._forward[:-1],
            (backward / growth[:, None])[1:],
        )
        steps = [before[turn::2].T @ after[turn::2] * self._kernels[turn] for turn in range(2)]
        gaps = [np.bincount(self._bins[_GAP].ravel(), each.ravel()) for each in steps]
        return float(self._sizes @ np.cumsum(np.log(growth))), np.concatenate([np.bincount(_HOUR, hours), *gaps])


@compiled
def _before(later: np.ndarray, forward: np.ndarray, kernel: np.ndarray, draws: np.ndarray) -> np.ndarray:
    """For each of the `later` slots, that of the record before it."""
    reached, is_summed = np.empty((SLOTS, SLOTS)), np.zeros(SLOTS, np.bool_)
    slots = np.empty(len(later), np.int64)
    for at, last in enumerate(later):
        if not is_summed[last]:
            total, is_summed[last] = 0.0, True
            for slot in range(last + 1):
                reached[last, slot] = total = total + forward[slot] * kernel[slot, last]
        slot, span, target = 0, last + 1, draws[at] * reached[last, last]
        while span > 1:
            slot += span // 2 * (reached[last, slot + span // 2 - 1] <= target)
            span -= span // 2
        slots[at] = slot
    return slots


def _dealt(slots: np.ndarray, sizes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Days of one size change places, so that any run of days has its share of early ones. Otherwise a few people's
    luck would decide where the small hours' records lie."""
    starts, source = np.cumsum(sizes) - sizes, np.empty(len(sizes), np.int64)
    source[np.lexsort((quantiles(len(sizes), rng), sizes))] = np.lexsort((slots[starts], sizes))
    return np.asarray(slots[np.repeat(starts[source], sizes) + ranks_within(starts, len(slots))])
