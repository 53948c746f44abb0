"""Where people are: a coarse-to-fine map that is refined only where noisy counts can bear it, then made consistent."""

from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp, softmax

from mechanisms.geo import zones
from mechanisms.geo.frame import Box
from mechanisms.geo.traces import WEIGHT
from mechanisms.privacy.budget import Budget
from mechanisms.privacy.curator import Measurer
from mechanisms.privacy.noise import Noise
from mechanisms.privacy.queries import ONE_PERSON
from mechanisms.products.synthetic_mobility.routines.queries import Presence

_ROUND_SHARES = (1, 1, 1)  # more rounds reach finer zones, and each is noisier
_FIRST_HALVINGS = (4, 7)  # the first round is blind: more is finer, and puts noise in more empty zones
_MOST_HALVINGS = 5  # a round: more reaches a dense centre sooner, and makes more empty zones
_DEVIATIONS_A_ZONE = 1.6  # fewer gives a finer map, with more noise in each zone
_MOST_ZONES = 1_200  # more gives a finer map, and the model's work grows with their square
_SITES = 500  # more smooth a coarse map better, and the work grows likewise
_FINEST_MILES = 0.05  # zones are halved no further, however crowded
_PRIOR_SPREADS = np.arange(1, 4, 0.5)  # tried in turn; wider expects people to crowd more
_POWER = 0.3  # a mean of this power lets empty zones stay nearly empty
_SMOOTHING = 0.5  # in a zone's sides: more hides the zones' edges, and blurs true ones


@dataclass(frozen=True)
class _Round:
    starts: np.ndarray
    people: np.ndarray
    variances: np.ndarray

    def given(self, earlier: "_Round") -> "_Round":
        """With the evidence of a round whose zones are these, or are made of them."""
        parent = zones.containing(earlier.starts, self.starts)
        trust = self.variances / (np.bincount(parent, self.variances) + earlier.variances)[parent]
        surprise = (earlier.people - np.bincount(parent, self.people))[parent]
        return _Round(self.starts, self.people + trust * surprise, self.variances * (1 - trust))


@dataclass(frozen=True)
class Density:
    sites: np.ndarray
    """Small zones that tile the box."""
    shares: np.ndarray
    """Of the people, in each site."""
    rounds: list[_Round]


def measure_density(curator: Measurer, budget: Budget, people: float, earlier: Density | None = None) -> Density:
    """Each round keeps the borders that it had in an `earlier` map, so that none of that map's evidence is lost."""
    box = Box.of(curator.schema)
    starts, masses, rounds = np.zeros(1, dtype=np.int64), np.array([people]), list[_Round]()
    for at, share in enumerate(budget.split(*_ROUND_SHARES)):
        noise = Noise.bought(share, ONE_PERSON)
        # Misplacing people costs most where zones are wide, so the limit on their number spares those.
        fair = people / _MOST_ZONES * np.clip((zones.lengths(starts) / zones.CODES * _MOST_ZONES) ** -0.4, 0.2, 2)
        wanted = _halvings(masses, np.maximum(_DEVIATIONS_A_ZONE * noise.deviation, fair))
        times = np.minimum(wanted, _MOST_HALVINGS) if rounds else np.clip(wanted - 1, *_FIRST_HALVINGS)
        starts = zones.halved(starts, np.minimum(times, _room(box, starts)))
        starts = np.union1d(starts, earlier.rounds[at].starts) if earlier else starts
        measured = curator.measure(Presence(tuple(starts.tolist())), share)
        seen = _Round(starts, measured.values / WEIGHT, np.full(len(starts), noise.variance))
        rounds.append(seen.given(earlier.rounds[at]) if earlier else seen)
        masses = _consistent(rounds, people)
    return Density(*_sites(box, starts, masses / masses.sum()), rounds)


def _halvings(masses: np.ndarray, least: float | np.ndarray) -> np.ndarray:
    return np.asarray(np.floor(np.log2(np.maximum(masses / least, 1))))


def _room(box: Box, starts: np.ndarray) -> np.ndarray:
    """How often each zone can be halved before it is smaller than a city block."""
    return _halvings(zones.lengths(starts) / zones.CODES * np.prod(box.miles), _FINEST_MILES**2)


def _consistent(rounds: list[_Round], people: float) -> np.ndarray:
    """People in the last round's zones. Evidence is pooled upward by inverse variance, then shared out downward."""
    if len(rounds[0].starts) > 32:  # an unmeasured level above, so that faint zones are judged beside their neighbours
        above = rounds[0].starts[:: len(rounds[0].starts) // 16]
        rounds = [_Round(above, np.zeros(len(above)), np.full(len(above), np.inf)), *rounds]
    pooled = [(rounds[-1].people, rounds[-1].variances)]
    for coarse, fine in zip(rounds[-2::-1], rounds[:0:-1], strict=True):
        parent = zones.containing(coarse.starts, fine.starts)
        summed, variance = (np.bincount(parent, values) for values in pooled[0])
        precision = 1 / variance + 1 / coarse.variances
        pooled.insert(0, ((summed / variance + coarse.people / coarse.variances) / precision, 1 / precision))
    starts, masses = np.zeros(1, dtype=np.int64), np.array([max(pooled[0][0].sum(), people / 2)])
    for measured, (estimates, variances) in zip(rounds, pooled, strict=True):
        parent = zones.containing(starts, measured.starts)
        even = (masses / np.bincount(parent))[parent]
        likely = _likely_counts(estimates, np.sqrt(variances), even)
        starts, masses = measured.starts, likely * (masses / np.bincount(parent, likely))[parent]
    return masses


def _likely_counts(estimates: np.ndarray, deviations: np.ndarray, even: np.ndarray) -> np.ndarray:
    """People crowd, so a zone's count is taken to be log-normal, and mostly well under an even share of its parent.
    The spread is the one that best explains all the estimates."""
    steps = np.linspace(-4, 4, 161)
    spreads = _PRIOR_SPREADS[:, None, None]
    counts = even[:, None] * np.exp(spreads * (steps - spreads / 2))
    belief = -(steps**2) / 2 - np.abs(counts - estimates[:, None]) / deviations[:, None] * 2**0.5
    best = logsumexp(belief, axis=2).sum(axis=1).argmax()
    counts, belief = counts[best], softmax(belief[best], axis=1)
    return np.where(estimates > 8 * deviations, estimates, (belief * counts**_POWER).sum(axis=1) ** (1 / _POWER))


def _sites(box: Box, starts: np.ndarray, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Halve the zones further, and lean each one's people toward its more crowded neighbours."""
    times = np.maximum(_halvings(shares, 1 / _SITES), 2 if len(starts) < _SITES / 2 else 0)
    sites = zones.halved(starts, np.minimum(times, _room(box, starts)))
    parent, area = zones.containing(starts, sites), zones.lengths(sites) / zones.CODES
    corners = zones.rectangles(sites)
    centres = (corners[:, :2] + corners[:, 2:]) / 2
    reach = _SMOOTHING * np.sqrt(zones.lengths(starts) / zones.CODES)[parent]
    apart = np.linalg.norm(centres[:, None] - centres, axis=2)
    nearness = np.exp(-((apart / reach[:, None]) ** 2) / 2) * area
    masses = area
    for _ in range(3):
        masses = masses * (shares / np.bincount(parent, masses))[parent]
        masses = area * (nearness @ (masses / area)) / nearness.sum(axis=1)
    return sites, masses * (shares / np.bincount(parent, masses))[parent]
