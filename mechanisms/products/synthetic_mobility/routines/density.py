"""Where people are: a coarse-to-fine map that is refined only where noisy counts can bear it, then made consistent."""

from dataclasses import dataclass

import numpy as np

from mechanisms.geo import zones
from mechanisms.geo.frame import Box
from mechanisms.privacy.budget import Budget
from mechanisms.privacy.curator import Measurer
from mechanisms.privacy.noise import Noise
from mechanisms.privacy.queries import ONE_PERSON
from mechanisms.products.synthetic_mobility.routines.crowding import SPREAD, Round, likeliest
from mechanisms.products.synthetic_mobility.routines.haunts import halvings_left
from mechanisms.products.synthetic_mobility.routines.queries import Presence
from mechanisms.products.synthetic_mobility.routines.weighing import Weighing

_FIRST_SHARE, _MIDDLE_SHARE = 0.22, 0.28  # more lays out the last round better, and leaves it noisier
_LOWEST_BOUNDS = {"first": 0.7, "middle": 0.55, "last": 0.45}  # a person spreads over more zones in each round
_FIRST_HALVINGS = (5, 7)  # the first round is blind: more is finer, and puts noise in more empty zones
_MOST_HALVINGS = {"middle": 4, "last": 7}  # more reach a dense centre sooner, and make more empty zones
_CRAMPED = 0.7  # of all people in one first zone, which calls for a middle round
_DEVIATIONS_A_ZONE = 1.6  # fewer gives a finer map, with more noise in each zone
_MOST_ZONES = 1_200  # more gives a finer map, and the model's work grows with their square
_SITES = 500  # more smooth a coarse map better, and the work grows likewise
_SPREADS = (0.05, 0.15, 1.0)  # of the usual one, tried where public places show much of the map by themselves


@dataclass(frozen=True)
class Density:
    sites: np.ndarray
    """Small zones that tile the box."""
    shares: np.ndarray
    """Of the people, in each site."""
    rounds: dict[str, Round]

    def given(self, room: np.ndarray) -> np.ndarray:
        """The shares again, if people are expected in proportion to each site's `room`, and not to its area."""
        tries = [likeliest([*self.rounds.values()], self.sites, room, SPREAD * each) for each in _SPREADS]
        return max(tries, key=lambda each: each[1])[0]


def measure_density(curator: Measurer, budget: Budget, weighing: Weighing, earlier: Density | None = None) -> Density:
    """Each round keeps the borders that it had in an `earlier` map, so that none of that map's evidence is lost."""
    box, rounds = Box.of(curator.schema), dict[str, Round]()

    def deviation(name: str, share: Budget) -> float:
        return Noise.bought(share, ONE_PERSON).deviation / weighing.total(_LOWEST_BOUNDS[name])

    def count(name: str, share: Budget, starts: np.ndarray, masses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        # Misplacing people costs most where zones are wide, so the limit on their number spares those.
        fair = np.clip((zones.lengths(starts) / zones.CODES * _MOST_ZONES) ** -0.4, 0.2, 2) / _MOST_ZONES
        wanted = _halvings(masses, np.maximum(_DEVIATIONS_A_ZONE * deviation(name, share), fair))
        if name == "first":
            times = np.clip(wanted - 2, *_FIRST_HALVINGS)
        else:
            times = np.clip(wanted - 2 * (name == "middle"), 0, _MOST_HALVINGS[name])
        before, bound = earlier.rounds.get(name) if earlier else None, _LOWEST_BOUNDS[name]
        starts = zones.halved(starts, np.minimum(times, halvings_left(box, starts)))
        starts = np.union1d(starts, before.starts) if before else starts
        measured = curator.measure(Presence(tuple(starts.tolist()), **weighing.of_records(bound)), share)
        total = weighing.total(bound)
        seen = Round(
            starts, measured.values / total, np.full(len(starts), measured.variance / total**2), share.currency
        )
        rounds[name] = seen.given(before) if before else seen
        return starts, likeliest([*rounds.values()], starts, zones.lengths(starts))[0]

    first, middle, last = budget.split(_FIRST_SHARE, _MIDDLE_SHARE, 1 - _FIRST_SHARE - _MIDDLE_SHARE)
    starts, masses = count("first", first, np.zeros(1, dtype=np.int64), np.ones(1))
    if masses.max() > _CRAMPED or _DEVIATIONS_A_ZONE * deviation("last", last) < 1 / _MOST_ZONES:
        starts, masses = count("middle", middle, starts, masses)
    else:
        last += middle
    starts, masses = count("last", last, starts, masses)
    times = np.maximum(_halvings(masses, 1 / _SITES), 2 if len(starts) < _SITES / 2 else 0)
    sites = zones.halved(starts, np.minimum(times, halvings_left(box, starts)))
    return Density(sites, likeliest([*rounds.values()], sites, zones.lengths(sites))[0], rounds)


def _halvings(masses: np.ndarray, least: float | np.ndarray) -> np.ndarray:
    return np.asarray(np.floor(np.log2(np.maximum(masses / least, 1))))
