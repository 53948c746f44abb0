"""The anonymizer beside plain per-moment k-anonymity: python -m benchmarks.anonymizer

Every person asks at every step. A wrong answer, or a region with fewer than k people, stops the run.
"""

import os
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from mechanisms.geo.earth import Bounds, FlatMap, metres_between, padded
from mechanisms.geo.frame import Box
from mechanisms.geo.places import Place, Places
from mechanisms.lbs import network
from mechanisms.lbs.anonymizer.cache import Cache, Sheet
from mechanisms.lbs.anonymizer.messages import Ask, Found, Position, Query
from mechanisms.lbs.anonymizer.service import CACHE_SECONDS, MOST_SHEETS, Anonymizer
from mechanisms.lbs.motion import AHEAD
from mechanisms.lbs.places import MAX_PLACES, TableServer
from mechanisms.lbs.predictor import Predictor, load_predictor
from mechanisms.lbs.training import KNOWN
from mechanisms.lbs.windows import Records
from tests.support import traffic

K, PLACES, RADIUS = 4, 1_000, 500
QUERY = Query(radius=RADIUS)
SHORT_EXPIRY = 30
_NORTH, _EAST = traffic.degrees(*(2 * np.array(traffic.MIDDLE)))
BOX = Box(traffic.SOUTH, float(_NORTH), traffic.WEST, float(_EAST))
FLAT = FlatMap(BOX)


@dataclass
class Run:
    calls: list[tuple[int, Bounds, int]] = field(default_factory=list)  # real ones: step, bbox and places returned
    askers: list[int] = field(default_factory=list)
    regions: list[Bounds] = field(default_factory=list)
    decoys: list[tuple[int, Bounds]] = field(default_factory=list)
    fallbacks: int = 0
    hit_seconds: list[float] = field(default_factory=list)


class Witness(TableServer):
    """Knows a decoy by its thread, which a real server cannot."""

    def __init__(self, places: Places) -> None:
        super().__init__(places)
        self.run, self.step, self.decoy_came = Run(), 0, threading.Semaphore(0)

    def fetch(self, bbox: Bounds, categories: frozenset[str] | None) -> list[Place]:
        places = super().fetch(bbox, categories)
        if threading.current_thread() is threading.main_thread():
            self.run.calls.append((self.step, bbox, len(places)))
        else:
            self.run.decoys.append((self.step, bbox))
            self.decoy_came.release()
        return places


class NoPrediction:
    known = 1

    def predict(self, track: np.ndarray, speed: float | None, mode: str | None) -> np.ndarray:
        return np.empty((0, 2))


class City:
    def __init__(self, roads: Path) -> None:
        moves = traffic.on_earth(traffic.simulate(roads))
        moves["x"], moves["y"] = FLAT.metres(moves["latitude"], moves["longitude"])  # the two maps differ by 2 cm
        self.moves = moves.sample(frac=1, random_state=0).sort_values("step", kind="stable")
        junctions = pd.read_csv(roads / "oldenburg-nodes.csv.gz").sample(PLACES, random_state=0)
        spots = traffic.degrees(junctions["x"].to_numpy(), junctions["y"].to_numpy())
        listed = [Place(str(at), "", "", *spot) for at, spot in enumerate(np.transpose(spots).tolist())]
        self.places = Places(listed)
        self._direct = [
            np.flatnonzero(metres_between(latitude, longitude, *spots) <= RADIUS).tolist()
            for latitude, longitude in zip(moves["latitude"], moves["longitude"], strict=True)
        ]
        self.routes = np.full((moves["step"].max() + 1, moves["person"].max() + 1, 2), np.nan)
        self.routes[moves["step"], moves["person"]] = moves[["x", "y"]]

    def check(self, row: int, found: list[Found] | None) -> None:
        assert found is not None
        assert sorted(int(place.id) for place in found) == self._direct[row], "An answer is not the direct one."


def trained_on_others(roads: Path) -> Predictor:
    moves = traffic.on_earth(traffic.simulate(roads, seed=1))
    rows, modes = moves[["seconds", "x", "y"]].to_numpy(float), pd.Index(traffic.MODES).get_indexer(moves["mode"])
    records = Records(moves["person"].to_numpy(), rows, moves["speed"].to_numpy(), modes)
    windows = records.windows(records.starts(KNOWN + AHEAD), KNOWN, AHEAD)
    fitted = network.fit(windows, traffic.MODES, lambda done: None, seed=0)
    return load_predictor(network.export(fitted, windows, traffic.MODES))


def anonymized(city: City, predictor: Predictor, expiry: float) -> Run:
    server, reported = Witness(city.places), np.full_like(city.routes[0], np.nan)
    run = server.run
    anonymizer = Anonymizer(
        server, predictor, BOX, K, traffic.MODES, lambda: server.step * traffic.SECONDS_A_STEP, expiry
    )
    for move in city.moves.itertuples():
        server.step, reported[move.person] = move.step, (move.x, move.y)
        position, moment = (
            Position(latitude=move.latitude, longitude=move.longitude),
            datetime.fromtimestamp(move.seconds, UTC),
        )
        ask = Ask(id=str(move.person), position=position, time=moment, query=QUERY, speed=move.speed, mode=move.mode)
        start = time.perf_counter()
        answer = anonymizer.answer(ask)
        seconds = time.perf_counter() - start
        city.check(move.Index, answer.places)
        if answer.region is None:
            run.hit_seconds.append(seconds)
            assert server.decoy_came.acquire(timeout=10), "A hit sent no decoy."
            continue
        rectangle = answer.region.rectangle
        inside = ((rectangle[:2] < reported) & (reported < rectangle[2:])).all(axis=1)
        assert answer.fallback or (inside[move.person] and inside.sum() >= K), "A region has too few people."
        run.askers.append(move.person)
        run.regions.append(rectangle)
        run.fallbacks += answer.fallback
    anonymizer.close()
    return run


def plain(city: City, expiry: float | None) -> Run:
    """Each query goes out as the least rectangle round the asker and the k - 1 nearest people, padded by its radius."""
    server, cache = Witness(city.places), Cache()
    for server.step, moves in city.moves.groupby("step"):
        points, now = moves[["x", "y"]].to_numpy(), server.step * traffic.SECONDS_A_STEP
        for move, group in zip(moves.itertuples(), points[KDTree(points).query(points, K)[1]], strict=True):
            position = Position(latitude=move.latitude, longitude=move.longitude)
            if not expiry or (found := cache.answer(position, QUERY, now)) is None:
                region = (*group.min(axis=0).tolist(), *group.max(axis=0).tolist())
                bbox = padded(FLAT.bounds(region), RADIUS + 0.001)
                sheet = Sheet(bbox, None, server.fetch(bbox, None), now + (expiry or 1))
                found = Cache([sheet]).answer(position, QUERY, now)
                cache = cache.renewed([sheet], now, MOST_SHEETS, MAX_PLACES) if expiry else cache
                server.run.askers.append(move.person)
                server.run.regions.append(region)
            city.check(move.Index, found)
    return server.run


def linked(city: City, seen: list[tuple[int, Bounds]]) -> Iterator[np.ndarray]:
    """An attacker knows where everyone starts, and moves each guess to the nearest centre that top speed allows."""
    steps, centres = np.array([step for step, _ in seen]), _centres([bbox for _, bbox in seen])
    guesses, waited = city.routes[0].copy(), np.zeros(city.routes.shape[1])
    yield guesses.copy()
    for step in range(1, len(city.routes)):
        waited += 1
        if len(fresh := centres[steps == step]):
            gaps, nearest = KDTree(fresh).query(guesses)
            reached = gaps <= waited * traffic.TOP_SPEED
            guesses[reached], waited[reached] = fresh[nearest[reached]], 0
        yield guesses.copy()


def told(city: City, run: Run) -> Iterator[np.ndarray]:
    """A stronger one never links wrongly: it is told whose query caused each real call, and takes the last centre."""
    steps, centres = np.array([call[0] for call in run.calls]), _centres([call[1] for call in run.calls])
    guesses, askers = city.routes[0].copy(), np.array(run.askers)
    yield guesses.copy()
    for step in range(1, len(city.routes)):
        guesses[askers[steps == step]] = centres[steps == step]
        yield guesses.copy()


def _misses(city: City, guessed: Iterator[np.ndarray]) -> tuple[float, float]:
    """Mean metres from the person at that moment, and from the nearest point that they ever report."""
    guesses = np.array(list(guessed))[1:]
    at_the_time = np.linalg.norm(guesses - city.routes[1:], axis=2)
    ever = np.array([np.nanmin(np.linalg.norm(guess - city.routes, axis=2), axis=0) for guess in guesses])
    present = ~np.isnan(at_the_time)
    return at_the_time[present].mean(), ever[present].mean()


def _flat(bboxes: list[Bounds]) -> np.ndarray:
    return np.array([(*FLAT.metres(south, west), *FLAT.metres(north, east)) for west, south, east, north in bboxes])


def _centres(bboxes: list[Bounds]) -> np.ndarray:
    return _flat(bboxes).reshape(-1, 2, 2).mean(axis=1)


def _square_km(rectangles: np.ndarray) -> float:
    return (rectangles[:, 2:] - rectangles[:, :2]).prod(axis=1).sum() / 1e6


def report(name: str, city: City, run: Run) -> None:
    real = [call[:2] for call in run.calls]
    attacks = (linked(city, real + run.decoys), linked(city, real), told(city, run))
    cells = (
        name,
        f"{1 - len(real) / len(city.moves):.2%}",
        f"{len(real):,}",
        f"{run.fallbacks} ({run.fallbacks / len(real):.1%})",
        f"{_square_km(np.array(run.regions)):,.0f}",
        f"{_square_km(_flat([bbox for _, bbox in real])):,.0f}",
        f"{sum(call[2] for call in run.calls):,}",
        *("{:,.0f} / {:,.0f}".format(*_misses(city, attack)) for attack in attacks),
        "{:.0f} / {:.0f}".format(*np.percentile(run.hit_seconds, [50, 95]) * 1e6) if run.hit_seconds else "",
    )
    print("|", " | ".join(cells), "|", flush=True)


def main(data: Path) -> None:
    city, lstm = City(data / "roads"), trained_on_others(data / "roads")
    print(f"{len(city.moves):,} queries. Attackers' metres are from the person / from their route.\n")
    print(
        "| Scheme | Hits | Real calls | Fallbacks | Regions, km² | Padded, km² | Places | Linker | Linker, no decoys "
        "| Told the links | Hit, µs (median / 95th) |\n" + "|---" * 11 + "|"
    )
    report("Plain, no cache", city, plain(city, None))
    for expiry in (CACHE_SECONDS, SHORT_EXPIRY):
        report(f"Plain, {expiry} s cache", city, plain(city, expiry))
        report(f"Anonymizer, no prediction, {expiry} s", city, anonymized(city, NoPrediction(), expiry))
        report(f"Anonymizer, LSTM, {expiry} s", city, anonymized(city, lstm, expiry))


if __name__ == "__main__":
    main(Path(os.environ["STOA_DATA_DIR"]))
