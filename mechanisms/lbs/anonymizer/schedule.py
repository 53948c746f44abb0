"""Fetching ahead. Turns come at a steady rate, and what is predicted only decides which bundle takes each."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain

import numpy as np

from mechanisms.lbs.anonymizer.crowd import REMEMBERED_SECONDS, Person
from mechanisms.lbs.anonymizer.forecast import forecast
from mechanisms.lbs.anonymizer.needs import Need, rounded_up
from mechanisms.lbs.anonymizer.tiles import Bundle, Bundles, Tiles
from mechanisms.lbs.anonymizer.upstream import Upstream
from mechanisms.lbs.places import ServerUnavailable
from mechanisms.lbs.predictor import Predictor

TICK_SECONDS = 5
SECONDS_A_TURN = 150  # for each person; shorter makes fewer queries wait, and calls the location server more
_MOST_TURNS, _TURNS_AT_ONCE = 32, 4  # in a tick; more keep a larger area fresh, and press the location server harder
_MOST_FORECAST = 500  # people in a tick; more miss fewer of a large crowd's moves, and hold up queries for longer
_TURNS_AHEAD = 4  # farther has a use for more turns, and is more often wrong

Wish = tuple[Bundle, Need]


class Schedule:
    """For one thread alone."""

    def __init__(
        self,
        upstream: Upstream,
        tiles: Tiles,
        bundles: Bundles,
        predictor: Predictor,
        k: int,
        rng: np.random.Generator,
    ) -> None:
        self._upstream, self._tiles, self._bundles, self._predictor = upstream, tiles, bundles, predictor
        self._k, self._rng = k, rng
        self._credit = 0.0
        self._shelved: dict[Wish, float] = {}

    def tick(self, people: Sequence[Person], now: float) -> None:
        """The rate shows only whether there are up to k people, up to twice that, and so on."""
        self._shelved = {wish: until for wish, until in self._shelved.items() if until > now}
        gap = SECONDS_A_TURN / rounded_up(len(people), self._k)
        turns, self._credit = divmod(self._credit + TICK_SECONDS / gap + 1e-9, 1)
        if not (turns and people):
            return
        sample = [people[at] for at in self._rng.permutation(len(people))[:_MOST_FORECAST]]
        gap, turns = max(gap, TICK_SECONDS), min(int(turns), _MOST_TURNS)
        # One rule for all turns, or a bundle's age at its refresh would show whether anyone is in it.
        stale_by = now + 2 * gap + TICK_SECONDS
        wishes = chain(self._predicted(sample, now, gap), self._spare(sample[:turns]))
        chosen = dict[Wish, None]()
        for wish in wishes:
            if wish not in self._shelved and self._upstream.served_until(*wish, stale_by) <= stale_by:
                chosen[wish] = None
                if len(chosen) == turns:
                    break
        with ThreadPoolExecutor(_TURNS_AT_ONCE) as pool:  # sorted, so that the order does not show which were predicted
            list(pool.map(lambda wish: self._fetch(wish, now, stale_by), sorted(chosen, key=lambda wish: wish[0])))

    def _predicted(self, people: Sequence[Person], now: float, gap: float) -> list[Wish]:
        """What people would have to wait for, the most pressing first."""
        moments = np.arange(now + TICK_SECONDS / 2, now + gap * _TURNS_AHEAD + TICK_SECONDS, TICK_SECONDS / 2)
        urgency: dict[Wish, float] = defaultdict(float)
        people = [person for person in people if not person.seems_gone(now)]
        for person, tiles in zip(people, self._tiles.at(forecast(self._predictor, people, moments)), strict=True):
            for tile in dict.fromkeys(tiles.tolist()):
                wish = self._bundles.of(tile, person.need.k), person.need
                there = moments[tiles == tile]
                if len(unserved := there[there >= self._upstream.served_until(*wish, there[-1])]):
                    urgency[wish] += np.exp((now - unserved[0]) / gap)
        return sorted(urgency, key=urgency.__getitem__, reverse=True)

    def _spare(self, people: Sequence[Person]) -> Iterator[Wish]:
        """Spare turns go to plausible bundles, whoever is in them. They are kept, and serve newcomers."""
        for need in dict.fromkeys(Need(person.need.k, person.need.padding) for person in people):
            yield from ((bundle, need) for bundle in self._bundles.shuffled(self._rng, need.k))

    def _fetch(self, wish: Wish, now: float, until: float) -> None:
        try:
            self._upstream.serve(*wish, now, until)
        except ServerUnavailable:  # one that is too large to fetch must not take every turn
            self._shelved[wish] = now + REMEMBERED_SECONDS
