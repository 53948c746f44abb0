"""From a survey's noisy sums to the rows of a release. It reads no data.

An estimate is drawn toward a model, but its interval is that of the noisy count, widened to hold the model's view too.
So it holds where the model is wrong, and where a cell is shown only because its noise happened to be large.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from mechanisms.privacy.bounded_sums import Estimate, Z
from mechanisms.products.zone_counts.gravity import centres, pull_between
from mechanisms.products.zone_counts.hours import DAYS, kinds_of_day
from mechanisms.products.zone_counts.measuring import Part, Survey
from mechanisms.products.zone_counts.shrinking import fitted, shrunk

POOLED = -1
_NEIGHBOURS = 6
_CLEAR = 2  # deviations of noise that a zone's people must reach, for it to be split by time
_SURELY = 3.5  # and the people outside all zones, for that to be shown as one
_SHOWN = 0.5  # and a pair's trips, to be shown; lower hides fewer trips, in more rows that are mostly noise
_SPLIT = 0.75  # and its average band, to be split by time
_SWAMPS = 3  # deviations of the sum of all pairs


@dataclass(frozen=True)
class Rows:
    place: np.ndarray
    days: np.ndarray
    band: np.ndarray
    numbers: np.ndarray
    """The estimate, and the ends of its interval."""

    @classmethod
    def of(cls, place: np.ndarray, days: np.ndarray | int, band: np.ndarray | int, numbers: np.ndarray) -> "Rows":
        place, days, band = (np.broadcast_to(key, numbers.shape[:-1]).ravel() for key in (place, days, band))
        return cls(place, days, band, numbers.reshape(-1, 3))

    def __getitem__(self, rows: np.ndarray) -> "Rows":
        return Rows(self.place[rows], self.days[rows], self.band[rows], self.numbers[rows])

    def __add__(self, other: "Rows") -> "Rows":
        return Rows(*map(np.concatenate, zip(vars(self).values(), vars(other).values(), strict=True)))

    @property
    def total(self) -> float:
        return float(self.numbers[:, 0].sum())


class _Counts:
    """A part's sums, with what the bound cut off put back."""

    def __init__(self, part: Part, zones: int) -> None:
        sums, self.places, self.slots = part.sums, part.places, part.query.slots
        sizes = np.maximum(sums.sums - 2 * sums.noise.deviation, 0.01 * sums.noise.deviation)
        leaning = sizes / sizes.sum()
        if not part.query.by_time and self.places[-1] == (zones + 1) ** 2 - 1:
            leaning[-1] = 1  # all of a heavy person's trips may lie outside the zones, where they make one cell
        self.raw = sums.corrected(sizes / sizes.sum(), leaning)
        self.values, self.currency = self.raw.values, sums.noise.currency
        self.deviation = max(sums.noise.deviation / (1 - sums.share_cut_off), 0.3)
        self.variance = np.full(len(sizes), self.deviation**2)

    def drawn_toward(self, model: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return shrunk(self.values, self.variance, self.currency, model)


def _with_interval(raw: Estimate, estimate: np.ndarray, doubt: np.ndarray) -> np.ndarray:
    estimate, reach = np.maximum(estimate, 0), Z * np.sqrt(doubt)
    high = np.maximum(raw.values + Z * np.sqrt(raw.variance), estimate + reach)
    return np.stack([estimate, np.maximum(np.minimum(raw.low, estimate - reach), 0), high], axis=-1)


def _as_parts_of(whole: np.ndarray, shares: np.ndarray, raw: Estimate, doubt: np.ndarray) -> np.ndarray:
    """A part may be higher because its whole is, and is never higher than that."""
    estimate, high = whole[..., 0], whole[..., 2]
    parts = _with_interval(raw, shares * estimate, doubt)
    reach = np.hypot(shares * (high - estimate), Z * np.sqrt(doubt))
    parts[..., 2] = np.minimum(np.maximum(parts[..., 2], parts[..., 0] + reach), high)
    return parts


@dataclass
class Estimates:
    survey: Survey

    def __post_init__(self) -> None:
        self._zoning, self._bands = self.survey.zoning, len(self.survey.starts)
        self._counts = {kind: _Counts(part, self._zoning.count) for kind, part in self.survey.parts.items()}
        self._days = kinds_of_day(self.survey.schema)

    @cached_property
    def people(self) -> np.ndarray:
        """For each zone, and then for outside them. Each is drawn toward its nearest neighbours."""
        counts, places = self._counts["people"], centres(self._zoning)
        model = np.zeros(len(counts.values))
        if len(places) > _NEIGHBOURS:
            near = KDTree(places).query(places, _NEIGHBOURS + 1)[1][:, 1:]
            model[:-1] = np.maximum(counts.values[near].mean(axis=1) - counts.deviation / np.sqrt(_NEIGHBOURS), 0)
        return np.asarray(_with_interval(counts.raw, *counts.drawn_toward(model)) * self._zoning.meets_box[:, None])

    @cached_property
    def is_clear(self) -> np.ndarray:
        bars = np.r_[np.full(self._zoning.count, _CLEAR), _SURELY if isinstance(self.survey.zones, str) else np.inf]
        return np.asarray(self.people[:, 0] >= bars * self._counts["people"].deviation)

    @cached_property
    def presence(self) -> Rows:
        counts = self._counts["presence"]
        zone, slot = np.repeat(counts.places, counts.slots), np.tile(np.arange(counts.slots), len(counts.places))
        most = self.people[zone]
        model = fitted(counts.values, counts.variance, most[:, 0] + counts.deviation / 20, [slot, zone])
        numbers = _with_interval(counts.raw, *counts.drawn_toward(model))
        rows = Rows.of(zone, *np.divmod(slot, self._bands), np.minimum(numbers, most[:, [0, 0, 2]]))
        return rows[self.is_clear[zone] & np.isin(rows.days, self._days)]

    @cached_property
    def flows(self) -> Rows:
        """Of every measured pair. As many trips usually go back as go out, so each direction informs the other."""
        counts, places = self._counts["pairs"], self._zoning.count + 1
        origin, destination = np.divmod(counts.places, places)
        back = np.searchsorted(counts.places, destination * places + origin).clip(max=len(origin) - 1)
        back = np.where(counts.places[back] == destination * places + origin, back, np.arange(len(back)))
        is_paired = back != np.arange(len(back))
        both, variance = (counts.values + counts.values[back]) / 2, counts.variance / (1 + is_paired)
        sizes = self.people[:, 0] + self._counts["people"].deviation / 20
        pull, distances = pull_between(self._zoning, sizes, counts.places)
        model = fitted(counts.values, counts.variance, pull, [distances, origin, destination])
        mean, doubt = shrunk(both, variance, counts.currency, (model + model[back]) / 2)
        if is_paired.any():
            tilt, sizes = (counts.values - both)[is_paired], np.maximum(mean, 0)[is_paired]
            tilt, doubt_of_tilt = shrunk(tilt, variance[is_paired], counts.currency, np.zeros(len(tilt)), sizes)
            mean[is_paired] += tilt
            doubt[is_paired] += doubt_of_tilt
        return Rows.of(counts.places, POOLED, POOLED, _with_interval(counts.raw, mean, doubt))

    @cached_property
    def trips(self) -> Rows:
        """Each pair that is shown: by band, by kind of day, or whole."""
        origin, destination = np.divmod(self.flows.place, self._zoning.count + 1)
        can_show = np.r_[self._zoning.meets_box[:-1], self.is_clear[-1]]
        is_named = can_show[origin] & can_show[destination]
        flows = self.flows[is_named & (self.flows.numbers[:, 0] >= max(_SHOWN * self._counts["pairs"].deviation, 0.5))]
        if "timed" not in self._counts or not np.isin(self._counts["timed"].places, flows.place).any():
            return flows
        timed = self._by_time()
        timed = timed[np.isin(timed.place, flows.place)]
        return flows[~np.isin(flows.place, timed.place)] + timed

    def _by_time(self) -> Rows:
        """The pairs that can bear it, each split so that its rows sum to its flow."""
        counts, days = self._counts["timed"], np.arange(len(DAYS))
        at = np.searchsorted(self.flows.place, counts.places).clip(max=len(self.flows.place) - 1)
        whole = self.flows.numbers[at] * (self.flows.place[at] == counts.places)[:, None]
        pair, slot = np.divmod(np.arange(len(counts.values)), counts.slots)
        ends = [end[pair] * counts.slots + slot for end in np.divmod(counts.places, self._zoning.count + 1)]
        model = fitted(counts.values, counts.variance, whole[pair, 0] + 1, [slot, pair, *ends])
        shape, is_day = (-1, len(DAYS), self._bands), np.isin(days, self._days)
        mean, doubt = (each.reshape(shape) for each in counts.drawn_toward(model))
        shares = np.maximum(mean, 1e-9) * is_day[:, None]
        shares /= shares.sum(axis=(1, 2), keepdims=True)
        raw = counts.raw.summed(lambda values: values.reshape(shape))
        by_band = _as_parts_of(whole[:, None, None], shares, raw, doubt)
        by_day = _as_parts_of(whole[:, None], shares.sum(2), raw.summed(lambda values: values.sum(2)), doubt.sum(2))
        is_split = by_day[..., 0] >= _SPLIT * self._bands * counts.deviation
        is_pooled = ~is_split & is_split.any(axis=1, keepdims=True) & is_day
        bands = Rows.of(counts.places[:, None, None], days[:, None], np.arange(self._bands), by_band)
        pooled = Rows.of(counts.places[:, None], days, POOLED, by_day)
        return bands[np.repeat(is_split.ravel(), self._bands)] + pooled[is_pooled.ravel()]

    @cached_property
    def trips_left_out(self) -> float:
        """The sum of the pairs that are not shown. Where noise swamps that, people's numbers of trips say more."""
        tail, shown = self.survey.trips_a_person, self.trips.total
        assert tail
        by_pairs = max(self.flows.total - shown, 0)
        by_people = max(float(np.median(tail.cut_off({0: 1}))) * tail.is_seen - shown, by_pairs)
        swamping = _SWAMPS**2 * self._counts["pairs"].variance.sum()
        is_whole = len(self.flows.place) == (self._zoning.count + 1) ** 2
        return float(by_people + is_whole * shown**2 / (shown**2 + swamping) * (by_pairs - by_people))
