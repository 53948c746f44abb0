"""The hours of the day, from noisy answers: how busy each is, in which roles, and in which tiers of crowding."""

import numpy as np

from mechanisms.geo import zones
from mechanisms.geo.frame import HOURS
from mechanisms.privacy.curator import Measurement
from mechanisms.products.synthetic_mobility.anchors import is_night, is_office_hour
from mechanisms.products.synthetic_mobility.routines.areas import tiers_of
from mechanisms.products.synthetic_mobility.routines.queries import HOME, ROLES, WORK, HoursByArea

_CLOCK = np.arange(HOURS)
_APART = np.abs((_CLOCK[:, None] - _CLOCK + HOURS / 2) % HOURS - HOURS / 2)
# Where people are too few to tell tiers apart by the hour, their day is taken to start in the outskirts.
_EARLY, _OUTSKIRTS = np.interp(_CLOCK, [2, 4, 6, 9], [0, 1, 1, 0]), np.linspace(0.55, -0.55, 5)
_ALIKE = np.exp(-_APART / 2)  # hours; a longer memory takes out more noise, and blurs a sudden change


def hours(query: HoursByArea, measured: Measurement) -> np.ndarray:
    """Each harmonic of the day shrinks by the share of its power that noise explains."""
    by_area = measured.values.reshape(-1, HOURS) / query.hour_weights
    variance, harmonics = measured.variance * len(by_area), np.fft.rfft(by_area.sum(axis=0))
    power = np.abs(harmonics) ** 2
    power[2:-1] = (power[2:-1] + power[3:]) / 2
    kept = np.maximum(1 - HOURS * variance / np.maximum(power, 1e-30), 0)
    kept[0] = 1
    smooth = np.fft.irfft(harmonics * kept, HOURS)
    floored = np.maximum(
        smooth, np.sqrt(variance) / query.hour_weights / 2
    )  # noise cannot show that an hour is emptier
    return np.asarray(floored / floored.sum())


def rhythm(measured: Measurement, by_hour: np.ndarray, roles: np.ndarray) -> np.ndarray:
    """Fitted to the better-known shares of hours and roles. Under heavy noise, the roles' own definitions stand in."""
    prior = np.ones((2, HOURS, ROLES)) * np.array([5, 2])[:, None, None]
    prior[:, is_night(_CLOCK), HOME] *= 3
    prior[0, is_office_hour(_CLOCK), WORK] *= 6
    deviation, counts = measured.noise.deviation, measured.values.reshape(prior.shape)
    shares = np.where(counts > 2 * deviation, counts, 0) + deviation * prior / prior.mean() / 2
    for _ in range(20):
        shares *= roles / shares.sum(axis=(0, 1))
        shares *= (by_hour / shares.sum(axis=(0, 2)))[:, None]
    return np.asarray(shares)


def tilted(
    query: HoursByArea, measured: Measurement, sites: np.ndarray, expected: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each site's tier, and for each hour and tier how much more it holds than `expected` has for the hour's sites."""
    if not any(query.areas):
        tiers = tiers_of(sites, expected.sum(axis=0), len(_OUTSKIRTS))
        return tiers, np.exp(np.outer(_EARLY - expected.sum(axis=1) @ _EARLY / expected.sum(), _OUTSKIRTS))
    tiers = np.array(query.areas)[zones.containing(np.array(query.zones), sites)]
    counts = measured.values.reshape(-1, HOURS).T
    foreseen = np.array([np.bincount(tiers, row, counts.shape[1]) for row in expected]) + 1e-12
    foreseen /= foreseen.sum(axis=1, keepdims=True)
    totals = np.maximum(counts.sum(axis=1), measured.noise.deviation)
    surprise, noise = counts / totals[:, None] - foreseen, measured.variance / totals**2
    # What holds all day is already in the map.
    surprise -= np.average(surprise, axis=0, weights=totals / query.hour_weights)
    spread = max(np.average(np.mean(surprise**2, axis=1) - noise / 2, weights=1 / (noise + np.median(noise))), 0)
    likely = spread * _ALIKE @ np.linalg.solve(spread * _ALIKE + np.diag(noise + 1e-12), surprise)
    return tiers, np.clip(1 + likely / foreseen, 0.05, 20)
