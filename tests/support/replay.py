"""People's queries, replayed in simulated time against a location server that takes 200 ms. Every answer is checked."""

from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from mechanisms.geo.earth import FlatMap, metres_between, padded
from mechanisms.geo.frame import Box
from mechanisms.geo.places import Place, Places
from mechanisms.lbs.anonymizer.cache import Cache, Sheet
from mechanisms.lbs.anonymizer.crowd import REMEMBERED_SECONDS
from mechanisms.lbs.anonymizer.messages import Ask, Position, Query
from mechanisms.lbs.anonymizer.schedule import TICK_SECONDS
from mechanisms.lbs.anonymizer.service import CACHE_SECONDS, Anonymizer
from mechanisms.lbs.motion import AHEAD
from mechanisms.lbs.places import TableServer
from tests.support.attackers import Calls

K, RADIUS, LATENCY = 5, 500, 0.2
QUERY = Query(radius=RADIUS)


class NoPrediction:
    """The schedule then only refreshes the tiles in which people are."""

    known = 2

    def predict(self, tracks, speeds, modes):
        return np.repeat(tracks[:, -1:, 1:], AHEAD, axis=1)


def coming_and_going(trips, seconds, rng):
    """Each person's trip starts at a random time. Those under way at the start or the end are cut there."""
    since = trips.seconds - trips.groupby("person").seconds.transform("min")
    person = pd.factorize(trips.person)[0]
    moves = trips.assign(seconds=since + rng.uniform(-since.max(), seconds, person.max() + 1)[person])
    return moves[moves.seconds.between(0, seconds)].sort_values("seconds", ignore_index=True)


@dataclass(frozen=True)
class Scene:
    box: Box
    spots: np.ndarray
    """Of the public places, as rows of (latitude, longitude)."""
    moves: pd.DataFrame
    """A query in each row, in order of `seconds`, with `person`, `latitude`, `longitude`, `speed` and `mode`."""

    @cached_property
    def places(self):
        return Places([Place(str(at), "", "", *spot) for at, spot in enumerate(self.spots.tolist())])

    @cached_property
    def points(self):
        return np.column_stack(FlatMap(self.box).metres(self.moves.latitude, self.moves.longitude))


class Witness(TableServer):
    def __init__(self, scene, is_plain=False):
        super().__init__(scene.places)
        self.scene, self.now, self.query, self.seen = scene, 0.0, -1, []
        self.is_plain = is_plain
        self.waits = self.fallbacks = self.sent = 0

    def fetch(self, bbox):
        self.seen.append((self.now, bbox, self.query))
        self.sent += len(places := super().fetch(bbox))
        return places

    def check(self, move, found):
        """A query also waits if the calls that it rests on are still under way."""
        direct = np.flatnonzero(metres_between(move.latitude, move.longitude, *self.scene.spots.T) <= RADIUS)
        assert sorted(int(place.id) for place in found) == direct.tolist(), "An answer is not the direct one."
        if self.seen[-1][0] > self.now - LATENCY:
            recent = (call for call in self.seen[-5_000:] if self.now - CACHE_SECONDS < call[0] <= self.now - LATENCY)
            arrived = Cache([Sheet(bbox, None, np.inf) for _, bbox, _ in recent])
            self.waits += arrived.covered_until(padded((move.longitude, move.latitude) * 2, RADIUS), 0) < 0

    def calls(self):
        times, boxes, waiter = map(np.array, zip(*self.seen, strict=True))
        corners = FlatMap(self.scene.box).metres(boxes[:, 1::2], boxes[:, ::2])
        return Calls(times, np.stack(corners, axis=2).reshape(-1, 4), waiter, RADIUS, CACHE_SECONDS, self.is_plain)


def anonymized(scene, predictor, seed=0):
    """With no `predictor`, nothing is fetched ahead."""
    server, ticks = Witness(scene), 0
    landmarks, rng = scene.places.points, np.random.default_rng(seed)
    anonymizer = Anonymizer(
        server, predictor or NoPrediction(), scene.box, K, (), landmarks, lambda: server.now, rng=rng
    )
    for move in scene.moves.itertuples():
        while (ticks := ticks + 1) * TICK_SECONDS <= move.seconds:
            server.now, server.query = ticks * TICK_SECONDS, -1
            anonymizer.forget_old()
            if predictor:
                anonymizer.fetch_ahead()
        server.now, server.query, ticks = move.seconds, move.Index, ticks - 1
        position, time = (
            Position(latitude=move.latitude, longitude=move.longitude),
            datetime.fromtimestamp(move.seconds, UTC),
        )
        ask = Ask(id=str(move.person), position=position, time=time, query=QUERY, speed=move.speed, mode=move.mode)
        answer = anonymizer.answer(ask)
        server.check(move, answer.places)
        server.fallbacks += answer.fallback
    return server


def plain(scene):
    """A miss goes out as the least rectangle round the asker and the k - 1 nearest people, or as many as are about."""
    server, cache, flat, about = Witness(scene, is_plain=True), Cache(), FlatMap(scene.box), {}
    for move, point in zip(scene.moves.itertuples(), scene.points, strict=True):
        server.now, server.query, about[move.person] = move.seconds, move.Index, (move.seconds, point)
        position = Position(latitude=move.latitude, longitude=move.longitude)
        if (found := cache.answer(position, QUERY, server.now)) is None:
            about = {id: last for id, last in about.items() if last[0] > server.now - REMEMBERED_SECONDS}
            points = np.array([last[1] for last in about.values()])
            group = points[KDTree(points).query(point, [*range(1, min(K, len(points)) + 1)])[1]]
            bbox = padded(flat.bounds((*group.min(axis=0).tolist(), *group.max(axis=0).tolist())), RADIUS + 0.01)
            sheet = Sheet(bbox, Places(server.fetch(bbox)), server.now + CACHE_SECONDS)
            cache = cache.renewed([sheet], server.now, 10**6, 10**9)
            found, server.fallbacks = cache.answer(position, QUERY, server.now), server.fallbacks + (len(group) < K)
        server.check(move, found)
    return server
