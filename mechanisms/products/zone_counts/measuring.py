"""Spending the budget, in three passes over the rows, or four where zones are many.

The first sees how much people add. Then come people by zone and time, and trips by pair of zones. The last splits by
time only the pairs that can bear it.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from mechanisms.geo.frame import Box
from mechanisms.privacy.bounded_sums import BoundedSum, Looks, Plan, Wanted, look_at_tails, measure_bounded, order_for
from mechanisms.privacy.budget import Budget
from mechanisms.privacy.curator import Measurer
from mechanisms.privacy.noise import Noise, share_needed
from mechanisms.privacy.pooling import Pool
from mechanisms.privacy.queries import ONE_PERSON
from mechanisms.privacy.tails import Tail
from mechanisms.products.zone_counts.gravity import pull_between
from mechanisms.products.zone_counts.packing import pack, unpack
from mechanisms.products.zone_counts.queries import Zones, ZoneSums, zoning_of
from mechanisms.products.zone_counts.zoning import Zoning
from mechanisms.schema.model import Schema

SHARES = {"people": 0.16, "presence": 0.19, "pairs": 0.44, "timed": 0.17, "total": 0.04}
_LOOK_SHARES = (0.02, 0.25)  # of a sum's budget: the least and the most
_CLARITY = 100  # people for each one of noise in a look; more sees further into the tail
_MOST_CELLS = 100_000  # of one query, since exact noise takes about 15 µs for each
_MOST_ENDS = 1_000  # zones among whose pairs the likeliest are sought
_STANDS_OUT = 2  # deviations
_WORTH_TIMING = 0.5  # deviations in each band, on average
_LEAST_KEPT = 0.95  # of what is wanted now; earlier places that hold this much stay, so that their sums can be pooled
_HARM = {1: 0.5, 2: 1.5}
"""By norm. More takes higher bounds, for less bias and more noise. The L2 norm says less well how much was cut off."""


@dataclass(frozen=True)
class Part:
    query: ZoneSums
    sums: BoundedSum

    @property
    def places(self) -> np.ndarray:
        kept = self.query.kept
        return np.arange(len(self.sums.sums) // self.query.slots) if kept is None else unpack(kept)


@dataclass(frozen=True)
class Survey:
    schema: Schema
    zones: Zones
    starts: tuple[int, ...]
    people: float
    pool: Pool | None = None
    parts: dict[str, Part] = field(default_factory=dict)
    trips_a_person: Tail | None = None

    @property
    def zoning(self) -> Zoning:
        return zoning_of(self.zones, Box.of(self.schema))


def measure(curator: Measurer, earlier: Survey, budget: Budget, rng: np.random.Generator) -> Survey:
    """`earlier` is the earlier stages' survey, or one in which nothing is measured yet."""
    stage = _Stage(curator, earlier, budget, rng)
    if (earlier.zoning.count + 1) ** 2 <= _MOST_CELLS:
        stage.ask(people=stage.plan("people"), presence=stage.plan("presence"), pairs=stage.plan("pairs"))
    else:
        stage.ask(people=stage.plan("people"))
        people = stage.parts["people"].sums
        busy = np.argsort(-people.sums, kind="stable")
        busy = busy[: max(np.count_nonzero(people.sums > _STANDS_OUT * people.noise.deviation), 1)]
        sizes, ends = np.maximum(people.sums, people.noise.deviation), np.sort(busy[:_MOST_ENDS])
        pairs = (ends[:, None] * len(sizes) + ends).ravel()
        stage.ask(
            presence=stage.plan("presence", busy, sizes[busy]),
            pairs=stage.plan("pairs", pairs, pull_between(earlier.zoning, sizes, pairs)[0]),
        )
    flows = stage.parts["pairs"]
    bar = _WORTH_TIMING * len(earlier.starts) * stage.deviation("timed")
    thick = flows.sums.sums > max(bar, _STANDS_OUT * flows.sums.noise.deviation)
    if (flows.sums.sums > 2 * bar).any() and thick.any():
        stage.ask(timed=stage.plan("timed", flows.places[thick], flows.sums.sums[thick]))
    else:
        stage.ask(pairs=stage.plan_again("pairs", "timed"))
    return replace(earlier, pool=stage.pool, parts=stage.parts, trips_a_person=stage.looks["total"].tail)


class _Stage:
    def __init__(self, curator: Measurer, earlier: Survey, budget: Budget, rng: np.random.Generator) -> None:
        self._curator, self._people, self.pool = curator, earlier.people, Pool(curator, earlier.pool)
        self.parts = dict(earlier.parts)
        self._budgets = dict(zip(SHARES, budget.split(*SHARES.values()), strict=True))
        people = ZoneSums(earlier.zones, earlier.starts, "people", order=order_for(budget))
        pairs = replace(people, counted="trips")
        self._queries = {
            "people": people,
            "presence": replace(people, by_time=True),
            "pairs": pairs,
            "timed": replace(pairs, by_time=True),
            "total": replace(pairs, order=1),
        }
        self.looks = self._look(float(np.clip(self._share_to_look(), *_LOOK_SHARES)), rng)

    def _share_to_look(self) -> float:
        return round(share_needed(self._budgets["people"], max(self._people, 1) / _CLARITY), 4)

    def _look(self, share: float, rng: np.random.Generator) -> dict[str, Looks]:
        """The total is known by its look alone. In the L1 norm, that is a look at all the sums of trips."""
        budgets = dict(self._budgets)
        if is_l1 := self._queries["pairs"].order == 1:
            self._budgets["pairs"] += budgets.pop("total")
            budgets["pairs"] = self._budgets["pairs"] + budgets.pop("timed")
        else:
            budgets["total"] = budgets["total"].times((1 - 1e-9) / share)
        wanted = [
            Wanted(self._queries[kind], each, self._most(kind), is_count=True, is_positive=True, is_sparse=True)
            for kind, each in budgets.items()
        ]
        looks = dict(zip(budgets, look_at_tails(self.pool, wanted, rng, [share]), strict=True))
        return dict.fromkeys(("timed", "total"), looks["pairs"]) | looks if is_l1 else looks

    def _most(self, kind: str) -> float:
        query = self._queries[kind]
        return query.size(self._curator.schema) ** (1 / query.order) if query.counted == "people" else np.inf

    def deviation(self, kind: str) -> float:
        """Of the noise in a cell, were that sum asked for now."""
        query, budget = self._plan(kind, self._queries[kind], self._budgets[kind]).steps[0]
        deviation = query.bound * Noise.bought(budget, ONE_PERSON).deviation
        return min(deviation, self.parts[kind].sums.noise.deviation) if kind in self.parts else deviation

    def plan(
        self, kind: str, places: np.ndarray | None = None, sizes: np.ndarray | None = None
    ) -> tuple[ZoneSums, Plan]:
        """For all places, or for as many of the largest of `places` as a query can hold."""
        query = self._queries[kind]
        if places is not None and sizes is not None:
            is_large = sizes > np.sort(np.r_[sizes, np.zeros(_MOST_CELLS)])[-_MOST_CELLS // query.slots - 1]
            is_large[sizes.argmax()] = True
            places, sizes, before = places[is_large], sizes[is_large], self.parts.get(kind)
            stays = before and sizes[np.isin(places, before.places)].sum() >= _LEAST_KEPT * sizes.sum()
            query = before.query if before and stays else replace(query, kept=pack(np.sort(places)))
        return query, self._plan(kind, query, self._budgets[kind])

    def plan_again(self, kind: str, instead_of: str) -> tuple[ZoneSums, Plan]:
        query = self.parts[kind].query
        return query, self._plan(kind, query, self._budgets[instead_of])

    def _plan(self, kind: str, query: ZoneSums, budget: Budget) -> Plan:
        crowd = self._people / Noise.bought(budget, ONE_PERSON).deviation
        cells = round(float(np.clip(crowd, 1, query.size(self._curator.schema))))
        before = self.parts.get(kind)
        earlier = before.sums if before and before.query == query else None
        return self.looks[kind].serving(query).plan(budget, _HARM[query.order] / cells**0.25, cells, earlier)

    def ask(self, **plans: tuple[ZoneSums, Plan]) -> None:
        found = measure_bounded(self._curator, [plan for _, plan in plans.values()])
        self.parts |= {kind: Part(query, sums) for (kind, (query, _)), sums in zip(plans.items(), found, strict=True)}
