"""The likeliest map behind noisy counts by zone, if the logarithm of crowding changes little between near places."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from scipy.linalg import cho_factor, cho_solve
from scipy.spatial.distance import cdist

from mechanisms.geo import zones
from mechanisms.privacy.budget import Currency

# How far crowding varies over the box, and how much of that within short distances. More of either keeps more noise.
SPREAD, _ROUGHNESS, _REACH = 6.0, 1.3, 0.3
_STEPS, _LONGEST_STEP, _SETTLED = 25, 1.5, 0.01
_DOUBT_OF_TOTAL = 0.15
_BIAS = 0.2  # about how far a group of faint zones is overfilled
_SLACK = 0.03  # of a zone's count, which the map may miss however little noise there is, so that the steps settle


@dataclass(frozen=True)
class Round:
    starts: np.ndarray
    shares: np.ndarray
    """Of a foreseen total, so they sum to about 1."""
    variances: np.ndarray
    currency: Currency

    def given(self, earlier: "Round") -> "Round":
        """With the evidence of a round whose zones are these, or are made of them."""
        parent = zones.containing(earlier.starts, self.starts)
        trust = self.variances / (np.bincount(parent, self.variances) + earlier.variances)[parent]
        surprise = (earlier.shares - np.bincount(parent, self.shares))[parent]
        return replace(self, shares=self.shares + trust * surprise, variances=self.variances * (1 - trust))


def likeliest(
    rounds: Sequence[Round], sites: np.ndarray, room: np.ndarray, spread: float = SPREAD
) -> tuple[np.ndarray, float]:
    """Each site's share, which without evidence follows its `room`; and how well `spread` explains the rounds.

    It takes Gauss-Newton steps toward the mode of a Gaussian process.
    """
    corners = zones.rectangles(sites)
    centres = (corners[:, :2] + corners[:, 2:]) / 2
    alike = spread**2 * np.exp(-((cdist(centres, centres) / _REACH) ** _ROUGHNESS))
    parents = [zones.containing(each.starts, sites) for each in rounds]
    sums = sparse.vstack(
        [sparse.csr_array((np.ones(len(sites)), (each, np.arange(len(sites))))) for each in parents]
    ).tocsr()
    seen, variances = (np.concatenate([getattr(each, name) for each in rounds]) for name in ("shares", "variances"))
    round_of = np.repeat(np.arange(len(rounds)), [len(each.starts) for each in rounds])
    room, last = room / room.sum(), rounds[-1]
    first_guess = np.maximum(last.shares, np.sqrt(last.variances) / 2) / np.bincount(parents[-1], room)
    logs = np.log(first_guess)[parents[-1]].clip(-3 * spread, 3 * spread)
    for number in range(_STEPS):
        shares = room * np.exp(logs)
        slopes, counts = sums * shares, sums @ shares
        shared = slopes @ alike
        if last.currency is Currency.EPSILON:  # Laplace noise has long tails, so a far count is trusted less
            doubts = np.diag(np.sqrt(variances * ((seen - counts) ** 2 / 2 + variances / 8)))
        else:  # an L2 bound takes more from some rounds than from others
            doubts = np.diag(variances) + _DOUBT_OF_TOTAL**2 * np.outer(counts, counts) * (
                round_of[:, None] == round_of
            )
        factor = cho_factor(slopes @ shared.T + doubts + np.diag((_SLACK * counts) ** 2), check_finite=False)
        surprise = seen - counts + slopes @ logs
        pull = cho_solve(factor, surprise, check_finite=False)
        step = (pull @ shared - logs).clip(-_LONGEST_STEP, _LONGEST_STEP)
        logs += step * (1 if number < 3 else 0.5)
        if np.abs(step) @ shares < _SETTLED:
            break
    shares = _unbiased(room * np.exp(logs), last, parents[-1])
    return shares / shares.sum(), float(-surprise @ pull / 2 - np.log(np.diag(factor[0])).sum())


def _unbiased(shares: np.ndarray, last: Round, parent: np.ndarray) -> np.ndarray:
    """A map can follow noise upward but not below zero, so it overfills the countryside. Zones of a like size were
    chosen before their noise was drawn, so their sum has no such bias."""
    group = np.unique(np.log2(zones.lengths(last.starts)) // 2, return_inverse=True)[1]
    fitted, seen, noise = (
        np.bincount(group[parent], shares),
        np.bincount(group, last.shares),
        np.bincount(group, last.variances),
    )
    trust = 1 / (1 + noise / (_BIAS * fitted) ** 2)
    return np.asarray(shares * np.maximum(1 + trust * (seen / fitted - 1), 0.1)[group[parent]])
