"""How the map divides into homes, workplaces and other places."""

import numpy as np

from mechanisms.geo import zones

_DEVIATIONS_AN_AREA = 35  # fewer gives finer areas, each with a noisier mix
_FEWEST_PLACES, _TIERS = 8, 3  # with room for fewer areas, zones are grouped in tiers, and not by place
_DOUBT = 3  # deviations: more keeps noise from setting areas apart, and hides more true differences


def nested_areas(sites: np.ndarray, people: np.ndarray, deviation: float) -> list[np.ndarray]:
    """Each site's area, at ever finer levels. Where the people are too few to tell places apart, the areas are tiers
    of crowding, since the outskirts of any town hold more of its homes than its centre does."""
    least = _DEVIATIONS_AN_AREA * deviation
    if people.sum() < _FEWEST_PLACES * least:
        return [tiers_of(sites, people, _TIERS)]
    sizes = least * 6.0 ** np.arange(int(np.log(people.sum() / least) / np.log(6)), -1, -1)
    return [zones.containing(zones.grouped(sites, people, most), sites) for most in sizes]


def tiers_of(sites: np.ndarray, people: np.ndarray, tiers: int) -> np.ndarray:
    """Each site's tier of crowding, from the emptiest. Each tier holds about as many people."""
    order = np.argsort(people / zones.lengths(sites), kind="stable")
    below = (np.cumsum(people[order]) - people[order])[np.argsort(order)]
    return np.unique((below / people.sum() * tiers).astype(int).clip(0, tiers - 1), return_inverse=True)[1]


def mix_by_site(measured: np.ndarray, variance: float, levels: list[np.ndarray], weights: np.ndarray) -> np.ndarray:
    """Each site's shares of the kinds of record. From the whole box down, an area departs from the one around it
    only as far as the areas of its level differ by more than noise."""
    whole = np.maximum(measured.sum(axis=0), 0) + np.sqrt(variance * len(measured)) / 3
    whole /= whole.sum()
    weights = weights * max(measured.sum(), np.sqrt(variance)) / weights.sum()
    mix = np.tile(whole, (len(weights), 1))
    a_site_of_each = np.unique(levels[-1], return_index=True)[1]
    larger = np.zeros(len(weights), dtype=int)
    for area in levels:
        members = area[a_site_of_each]
        counts = np.column_stack([np.bincount(members, kind) for kind in measured.T])
        noise = variance * np.bincount(members)[:, None]
        size = np.maximum(counts.sum(axis=1), np.bincount(area, weights) / 2)[:, None]
        around = mix[np.unique(area, return_index=True)[1]]
        surprise = counts - around * size
        doubt = noise.sum() + _DOUBT * np.sqrt(2 * np.sum(noise**2))  # noise alone rarely passes this
        spread = np.maximum(np.sum(surprise**2, axis=0) - doubt, 0) / np.sum(size**2)
        finer = np.maximum(around + surprise * spread * size / (spread * size**2 + noise), whole / 100)[area]
        # The larger area keeps its totals, or the noise of many small ones would move people between towns.
        before, after = (np.column_stack([np.bincount(larger, weights * kind) for kind in m.T]) for m in (mix, finer))
        mix, larger = finer * (before / after)[larger], area
    return np.asarray(mix / mix.sum(axis=1, keepdims=True))
