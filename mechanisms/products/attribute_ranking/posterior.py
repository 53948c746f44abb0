"""The tables that could lie behind noisy ones, drawn by Metropolis chains. This reads noisy values only.

All tables share the label's counts. A value's count has a prior that favours few common values, and its classes a
Dirichlet prior around the label's shares, whose concentration each attribute learns. So a value that noise could
explain adds little gain, however many such values there are.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln

from mechanisms.privacy.budget import Currency
from mechanisms.privacy.noise import Noise
from mechanisms.products.attribute_ranking.gains import strength

_SWEEPS, _KEEP_EVERY = 600, 10  # more let the chains mix better, and take longer
_LOG_CONCENTRATION, _LOG_CONCENTRATION_SPREAD = 3.0, 0.25  # higher expects weaker relations


@dataclass(frozen=True)
class Layout:
    """Tables are stacked as (chain, value, class), one attribute's values after another's."""

    noises: Sequence[Noise]
    priors: Sequence[np.ndarray]
    """For each attribute, the Dirichlet weight of each value."""

    @property
    def sizes(self) -> list[int]:
        return [len(prior) for prior in self.priors]

    @property
    def scales(self) -> np.ndarray:
        return np.repeat([noise.scale for noise in self.noises], self.sizes)[:, None]

    @property
    def is_gaussian(self) -> bool:
        return self.noises[0].currency is Currency.RHO

    def apart(self, stacked: np.ndarray) -> list[np.ndarray]:
        return np.split(stacked, np.cumsum(self.sizes)[:-1], axis=1)

    def strengths(self, stacked: np.ndarray) -> np.ndarray:
        return np.stack([strength(table) for table in self.apart(stacked)], axis=-1)

    def noised(self, stacked: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        draw = rng.normal if self.is_gaussian else rng.laplace
        return np.asarray(stacked + np.rint(draw(size=stacked.shape) * self.scales))


def draw_tables(layout: Layout, noisy: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Each chain's last tables, and the strengths that it passed through, as (draw, chain, attribute)."""
    chains = _Chains(layout, noisy, rng)
    kept = []
    for sweep in range(1, _SWEEPS + 1):
        chains.move_rows()
        if sweep % 5 == 0:
            chains.move_concentrations()
        if sweep > _SWEEPS // 3 and sweep % _KEEP_EVERY == 0:
            kept.append(layout.strengths(chains.tables))
    return chains.tables, np.array(kept)


class _Chains:
    def __init__(self, layout: Layout, noisy: np.ndarray, rng: np.random.Generator) -> None:
        self._noisy, self._rng, self._power = noisy, rng, 2 if layout.is_gaussian else 1
        self._scales, self._prior = layout.scales, np.concatenate(layout.priors)
        self._owner = np.repeat(np.arange(len(layout.sizes)), layout.sizes)
        self._starts = np.cumsum([0, *layout.sizes[:-1]])
        place = np.arange(len(self._owner)) - self._starts[self._owner]
        self._firsts = np.flatnonzero((place % 2 == 0) & (place + 1 < np.array(layout.sizes)[self._owner]))
        parts = layout.apart(noisy)
        weights = [1 / (size * noise.variance) for size, noise in zip(layout.sizes, layout.noises, strict=True)]
        totals = np.maximum(np.average([part.sum(axis=1) for part in parts], axis=0, weights=weights), 1)[:, None]
        self._shares = totals / totals.sum(axis=-1, keepdims=True)
        starts = [_start(part, totals, noise) for part, noise in zip(parts, layout.noises, strict=True)]
        self.tables = np.concatenate(starts, axis=1)
        self._log_concentration = np.full((len(noisy), len(parts)), _LOG_CONCENTRATION)
        self._density = self._log_density(self.tables, self._log_concentration)

    def move_rows(self) -> None:
        """Pair each attribute's values at random, and move rows within each pair, which keeps the label's counts."""
        rng = self._rng
        order = np.argsort(self._owner + rng.random(len(self._owner)))
        givers, takers = order[self._firsts], order[self._firsts + 1]
        chains, pairs, classes = len(self.tables), len(givers), self.tables.shape[-1]
        step = (1 + 3 * self._scales[givers]) ** np.sqrt(rng.random((chains, pairs, 1)))
        one_class = np.arange(classes) == rng.integers(classes, size=step.shape)
        direction = np.where(rng.random(step.shape) < 0.3, self._shares, one_class)
        moved = np.rint(rng.normal(size=step.shape) * step * direction)
        moved *= ((self.tables[:, givers] >= moved) & (self.tables[:, takers] >= -moved)).all(-1, keepdims=True)
        proposed = self.tables.copy()
        proposed[:, givers] -= moved
        proposed[:, takers] += moved
        density = self._log_density(proposed, self._log_concentration)
        rise = density - self._density
        accepted = np.zeros(density.shape, dtype=bool)
        accepted[:, givers] = rise[:, givers] + rise[:, takers] > -rng.exponential(size=(chains, pairs))
        accepted[:, takers] = accepted[:, givers]
        np.copyto(self.tables, proposed, where=accepted[..., None])
        np.copyto(self._density, density, where=accepted)

    def move_concentrations(self) -> None:
        now = self._log_concentration
        proposed = now + self._rng.normal(size=now.shape)
        density = self._log_density(self.tables, proposed)
        rise = np.add.reduceat(density - self._density, self._starts, axis=1)
        rise += _log_hyperprior(proposed) - _log_hyperprior(now)
        accepted = rise > -self._rng.exponential(size=now.shape)
        np.copyto(now, proposed, where=accepted)
        np.copyto(self._density, density, where=accepted[:, self._owner])

    def _log_density(self, tables: np.ndarray, log_concentration: np.ndarray) -> np.ndarray:
        """Of each value's counts, up to a constant."""
        concentration = np.exp(log_concentration)
        weights = concentration[..., None] * self._shares
        constant = gammaln(concentration) - gammaln(weights).sum(axis=-1)
        cells = gammaln(tables + weights[:, self._owner]) - gammaln(tables + 1)
        cells -= np.abs((tables - self._noisy) / self._scales) ** self._power / self._power
        rows = np.einsum("cvk->cv", tables)
        of_rows = gammaln(rows + self._prior) - gammaln(rows + concentration[:, self._owner])
        return np.asarray(np.einsum("cvk->cv", cells) + of_rows + constant[:, self._owner])


def _log_hyperprior(log_concentration: np.ndarray) -> np.ndarray:
    """Narrow, so that noise does not set attributes apart, but with tails that let clear evidence do so."""
    away = log_concentration - _LOG_CONCENTRATION
    return np.asarray(-1.5 * np.log1p((away / _LOG_CONCENTRATION_SPREAD) ** 2) - (away / 6) ** 2)


def _start(noisy: np.ndarray, totals: np.ndarray, noise: Noise) -> np.ndarray:
    """Keep the values that stand out of the noise, and pull their classes toward the label's shares."""
    rows = noisy.sum(axis=-1, keepdims=True)
    clear = rows > noise.deviation * np.sqrt(2 * noisy.shape[-1])
    pulled = clear * (np.maximum(noisy, 0) + noise.deviation * totals / totals.sum(axis=-1, keepdims=True)) + 1e-9
    return np.asarray(np.rint(pulled * totals / pulled.sum(axis=1, keepdims=True)))
