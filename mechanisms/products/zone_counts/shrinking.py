"""Better estimates from noisy counts, by drawing each toward a simple model of them all. It reads no data."""

from collections.abc import Sequence

import numpy as np

from mechanisms.privacy.budget import Currency

_ROUNDS = 12
_MISFIT = 0.5  # how far a cell is taken to stray from the model while that is fitted, as a share of it
_STIFFNESS = 1.5  # more holds a group's factor nearer 1
_STRAYS = np.array([0.05, 0.15, 0.4, 1, 3])[:, None]  # from the model, as shares of it
_LEAPS = np.array([3, 30])[:, None]  # and in deviations of the noise
_STEPS, _EVEN = 60, 0.2  # of learning the mixture, and the cells that each of its parts is granted beforehand
_AS_NORMALS = {Currency.RHO: (np.ones(1), np.ones(1)), Currency.EPSILON: np.polynomial.laguerre.laggauss(4)}
"""Noise as a mixture of normals: their variances and shares. Laplace noise is normal with an exponential variance."""


def fitted(values: np.ndarray, variance: np.ndarray, start: np.ndarray, groupings: Sequence[np.ndarray]) -> np.ndarray:
    """`start`, times a factor for each group that a cell is in. Groups that say little keep the common factor."""
    weights = start / (variance + (_MISFIT * np.maximum(values, 0).max() * start / start.max()) ** 2)
    model = start * max(weights @ values, np.sqrt(weights**2 @ variance) / 10) / (weights @ start)
    factors = [np.ones(groups.max() + 1) for groups in groupings]
    for _ in range(_ROUNDS):
        for groups, factor in zip(groupings, factors, strict=True):
            rest = model / factor[groups]
            weights = rest / (variance + model + (_MISFIT * model) ** 2)
            seen, expected = (np.bincount(groups, weights * each) + _STIFFNESS for each in (values, rest))
            factor[:] = np.sqrt(factor * np.maximum(seen / expected, factor / 10))  # half a step, or it can swing
            model = rest * factor[groups]
    return model


def shrunk(
    values: np.ndarray, variance: np.ndarray, currency: Currency, model: np.ndarray, sizes: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Posterior means and variances, by empirical Bayes.

    Cells stray from the `model` by a mixture of normals, mostly in proportion to `sizes`, which are by default the
    model's own. The mixture's weights are learnt from the values, so a model that fits badly has little say.
    """
    sizes, gaps, (factors, shares) = model if sizes is None else sizes, values - model, _AS_NORMALS[currency]
    strays = np.r_[sizes + (_STRAYS * sizes) ** 2, _LEAPS**2 * variance, [np.full_like(gaps, (gaps**2).max())]]
    noise = factors[:, None, None] * variance  # by the noise's normal, the stray's, and the cell
    fits = np.log(shares)[:, None, None] - (gaps**2 / (strays + noise) + np.log(strays + noise)) / 2
    fits = np.exp(fits - fits.max(axis=(0, 1)))
    weights, by_stray = np.ones(len(strays)), fits.sum(axis=0)
    for _ in range(_STEPS):
        weights = weights * np.einsum("ij,j->i", by_stray, 1 / np.einsum("ij,i->j", by_stray, weights)) + _EVEN
    chances, trust = fits * weights[:, None], strays / (strays + noise)
    chances /= chances.sum(axis=(0, 1))
    moved = (chances * trust).sum(axis=(0, 1)) * gaps
    return model + moved, (chances * (trust * noise + (trust * gaps - moved) ** 2)).sum(axis=(0, 1))
