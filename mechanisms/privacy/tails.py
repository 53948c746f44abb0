"""What a noisy histogram of people's norms says of the heaviest people, of whom noise hides the last few.

It reads no data. Each octave is taken to hold a fraction of the people in the one below, and many tails are drawn that
fit both that and the noisy counts. Their spread is the doubt about what a bound cuts off.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import Self

import numpy as np

from mechanisms.privacy.budget import Currency
from mechanisms.privacy.noise import Noise
from mechanisms.privacy.vectors import OCTAVES

_DRAWS = 200  # more steadies the percentiles, and takes longer
_PEOPLE = np.r_[0, 2 ** np.arange(0, 33, 0.5)]
_FALSE_PEAK = 1e-5  # lower needs more people to see anything; higher may take noise for the commonest norm
_CLEAR = 5  # deviations, above which a count is taken as it stands
_FALSE_STRAYS = 1e-6  # as `_FALSE_PEAK`, for people beyond an octave that is not clear
_FALLS = (-4, -2)  # of the people from one hidden octave to the next, in powers of two; gentler widens intervals
_STEEPENING = 0.5
_GENTLEST, _STEEPER = -0.6, 0.45  # a faint peak hides the tail's shape; each doubling of it allows a steeper fall
_REVIVAL = 1e-4  # the chance of people beyond an empty octave; higher lets noise far out blow up an interval
_AT_THE_TOP = 0.15  # the chance that an octave's people all lie at its end, as top-coded values do
_CAUTION = 70  # the percentile of harm by which a bound is judged; higher buys less bias with more noise
_WEIGHTS = np.linspace(0, 1, 65)  # that earlier sums may have beside a new one

Blend = Mapping[float, float]
"""The bounds of sums that were averaged, each with its weight. A person loses that average of what each cuts off."""


def blended(earlier: Blend, weight: float, bound: float) -> Blend:
    """`weight` is that of all the earlier bounds together."""
    blend = {each: weight * part for each, part in earlier.items() if weight}
    return blend | {bound: blend.get(bound, 0) + 1 - weight}


def mean_bound(bounds: Blend) -> float:
    return sum(bound * weight for bound, weight in bounds.items())


@dataclass(frozen=True)
class Tail:
    people: np.ndarray
    """For each draw, the people in each octave."""
    norms: np.ndarray
    """And their norm."""
    ends: np.ndarray
    peak: int
    """The fullest octave. No bound lies below its end."""
    is_seen: bool = True

    @classmethod
    def drawn(
        cls, counts: np.ndarray, noise: Noise, anchor: float, most: float, unseen: int, rng: np.random.Generator
    ) -> Self:
        """`anchor` is the histogram's bound, and `most` the largest norm that the public domain allows.

        If nobody stands out, a few people are taken to lie within `unseen` octaves of the anchor.
        """
        ends, deviation = anchor * 2.0**OCTAVES, max(noise.deviation, 0.3)
        within = np.where(rng.random((_DRAWS, len(ends))) < _AT_THE_TOP, 0, rng.random((_DRAWS, len(ends))) ** 0.7)
        norms = np.minimum(ends * 2.0**-within, np.where(ends / 2 < most, most, np.inf))
        bar, people = max(noise.exceeded(_FALSE_PEAK), 0.5), np.zeros(norms.shape)
        together = np.convolve(counts, np.ones(3), "same") / math.sqrt(3)
        if max(counts.max(), together.max()) <= bar:
            peak = int(-OCTAVES[0])
            reach = int(np.sum(ends[peak : peak + unseen] / 2 < most))
            people[np.arange(_DRAWS), peak + rng.integers(max(reach, 1), size=_DRAWS)] = bar
            return cls(people, norms, ends, peak, is_seen=False)
        peak = int(np.argmax(counts if counts.max() > bar else together))
        is_laplace = noise.currency is Currency.EPSILON
        people[:, peak:] = _chain(counts[peak:], deviation, is_laplace, ends[peak:] / 2 >= most, rng)
        clear = counts > _CLEAR * deviation
        # Laplace noise passes that bar in one of 2,000 empty octaves, and a bound that reached it would drown the sums.
        is_apart = np.r_[np.zeros(peak + 1, bool), np.logical_or.accumulate(~clear[peak:-1])]
        clear &= ~is_apart | (counts > noise.exceeded(_FALSE_STRAYS))
        people[:, clear] = counts[clear]
        return cls(people, norms, ends, peak)

    def of_so_many(self, people: float) -> Self:
        return replace(self, people=self.people * np.minimum(1, people / self.people.sum(axis=1, keepdims=True)))

    def of_counts(self, order: int) -> Self:
        """Where vectors hold whole numbers, so do their L1 norms and their squared L2 norms."""
        return replace(self, norms=np.ceil(self.norms**order) ** (1 / order))

    def cut_off(self, bounds: Blend, power: int = 1) -> np.ndarray:
        """For each draw, the sum of a power of what people have beyond the bounds."""
        return np.asarray((self.people * self._beyond(bounds) ** power).sum(axis=1))

    def kept(self, bounds: Blend) -> float:
        within = sum(weight * np.minimum(self.norms, bound) for bound, weight in bounds.items())
        return float(np.median((self.people * within).sum(axis=1)))

    def _beyond(self, bounds: Blend) -> np.ndarray:
        parts = (weight * np.maximum(self.norms - bound, 0) for bound, weight in bounds.items())
        return sum(parts, np.zeros(self.norms.shape))

    def people_above(self, end: float) -> float:
        return float(np.median(self.people[:, self.ends > end].sum(axis=1)))

    def best_bound(self, noise: float, harm: float, earlier: Blend, earlier_noise: float) -> tuple[float, float]:
        """The bound that least adds to the squared error, and the weight to give any `earlier` sums beside its own.

        That is `noise` times the bound's square, and `harm` times the square of all that is cut off, and the squares of
        what each person loses, who is as likely to lie in one cell as in another. Averaging lowers the noise alone.
        """
        bounds = self.ends[self.peak] * 2 ** np.arange(0, len(self.ends) - self.peak, 0.25)
        old = _WEIGHTS[:, None] if earlier else np.zeros((1, 1))
        new, before, costs = 1 - old, self._beyond(earlier), []
        everyone, seen = self.people, self.people * (np.ptp(self.people, axis=0) == 0)

        def summed(people: np.ndarray, each: np.ndarray) -> np.ndarray:
            return np.asarray(np.einsum("ij,ij->i", people, each))

        for bound in bounds:
            now = np.maximum(self.norms - bound, 0)
            cut, cut_in_sight = (old * summed(each, before) + new * summed(each, now) for each in (everyone, seen))
            squares = old**2 * summed(everyone, before**2) + new**2 * summed(everyone, now**2)
            squares += 2 * old * new * summed(everyone, before * now)
            # Of hidden people, only a likely harm counts. Those in plain sight may all lie at the end of their octave.
            hidden = np.percentile(harm * cut**2 + squares, _CAUTION, axis=1)
            lost = np.maximum(hidden, harm * np.mean(cut_in_sight**2, axis=1))
            costs.append((old**2 * earlier_noise + new**2 * noise * bound**2).ravel() + lost)
            if not lost[0]:
                break
        at, weight = np.unravel_index(np.argmin(costs), np.shape(costs))
        return float(f"{bounds[at] * (1 + 1e-9):.9g}"), float(old[weight, 0])


def _chain(
    counts: np.ndarray, deviation: float, is_laplace: bool, is_ruled_out: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Draws of the people in each octave, by filtering a Markov chain forward and sampling it backward."""
    distances = np.abs(counts[:, None] - _PEOPLE) / np.hypot(deviation, 0.15 * _PEOPLE)
    fits = -math.sqrt(2) * distances if is_laplace else -(distances**2) / 2
    fits -= np.log(np.hypot(deviation, 0.15 * _PEOPLE)) + 14 * np.outer(is_ruled_out, _PEOPLE > 0)
    likelihoods = np.exp(np.maximum(fits - fits.max(axis=1, keepdims=True), -200))
    # Past the last clear octave, the fall is taken to steepen a little, as it does in all but the heaviest tails.
    last = max(np.flatnonzero(counts[:-1] > 3 * deviation), default=0)
    seen = np.maximum(counts[max(last - 1, 0) : last + 2], deviation)
    fall = np.clip(np.log2(seen[1:] / seen[:-1]).min(initial=0) - _STEEPENING, *_FALLS)
    fall = max(fall, _GENTLEST - _STEEPER * math.log2(max(counts[0] / (3 * deviation), 1)))
    moves = [_moves(step, round(fall, 1) if step >= last else -1.5) for step in range(len(counts))]
    beliefs = [likelihoods[0] * (_PEOPLE > 0)]
    for step, likelihood in enumerate(likelihoods[1:]):
        beliefs.append((beliefs[-1] / beliefs[-1].sum()) @ moves[step] * likelihood)
    states = np.empty((_DRAWS, len(counts)), int)
    for step in reversed(range(len(counts))):
        onward = moves[step].T[states[:, step + 1]] if step + 1 < len(counts) else np.ones((_DRAWS, 1))
        passed = np.cumsum(beliefs[step] * onward, axis=1)
        states[:, step] = (passed < rng.random((_DRAWS, 1)) * passed[:, -1:]).sum(axis=1)
    return np.asarray(_PEOPLE[states])


def _moves(step: int, fall: float) -> np.ndarray:
    moves = _onward(fall) + _REVIVAL / len(_PEOPLE) / 4.0**step
    return np.column_stack([1 - moves.sum(axis=1), moves])


@cache
def _onward(fall: float) -> np.ndarray:
    """From the people in one octave to some in the next: mostly by about `fall`, and at times a cliff or a rise."""
    logs = np.log2(_PEOPLE[1:])
    change = logs - logs[:, None]

    def normal(mean: float, deviation: float) -> np.ndarray:
        return np.asarray(np.exp(-(((change - mean) / deviation) ** 2) / 2) / (2 * deviation * math.sqrt(2 * math.pi)))

    cliff = (change < 0) / np.maximum((change < 0).sum(axis=1, keepdims=True), 1)
    return np.vstack([np.zeros(len(logs)), 0.75 * normal(fall, 1.0) + 0.03 * normal(0, 1.5) + 0.1 * cliff])
