"""The people who are about: the only place where ids and positions are held."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

from mechanisms.errors import InputError
from mechanisms.lbs.anonymizer.needs import Need

REMEMBERED_SECONDS = 120  # longer follows people who ask seldom, and holds positions for longer
MOST_PEOPLE = 100_000
_USUAL_STEP = 15  # seconds until someone who has asked once is expected again


class Point(NamedTuple):
    seconds: float  # on the person's clock
    east: float
    north: float
    heard: float  # on the anonymizer's clock, which alone decides when it is forgotten


@dataclass(frozen=True, eq=False, repr=False)
class Person:
    track: tuple[Point, ...]
    speed: float | None
    mode: str | None
    need: Need

    @property
    def step(self) -> float:
        return self.track[-1].seconds - self.track[-2].seconds if len(self.track) > 1 else _USUAL_STEP

    def seems_gone(self, now: float) -> bool:
        return now - self.track[-1].heard > 2 * self.step + _USUAL_STEP


class Crowd:
    def __init__(self, track_length: int, clock: Callable[[], float]) -> None:
        self._track_length, self._clock = track_length, clock
        self._people: dict[str, Person] = {}
        self._lock = threading.Lock()

    def report(self, id: str, person: Person) -> None:
        """Adds the one point of `person` to their track. The same time again replaces a point, so a retry is safe."""
        (point,) = person.track
        with self._lock:
            if len(self._people) >= MOST_PEOPLE and id not in self._people:
                raise InputError(f"The gateway is serving its limit of {MOST_PEOPLE:,} people. Try again later.", "id")
            track = _recent(self._people[id].track, point.heard) if id in self._people else ()
            if track and point.seconds < track[-1].seconds:
                raise InputError("The time is before this person's last one. Send positions in order of time.", "time")
            track = (*(earlier for earlier in track if earlier.seconds < point.seconds), point)
            self._people[id] = replace(person, track=track[-self._track_length :])

    def everyone(self) -> list[Person]:
        with self._lock:
            people = list(self._people.values())
        oldest = self._clock() - REMEMBERED_SECONDS
        return [person for person in people if person.track[-1].heard > oldest]

    def forget_old(self) -> None:
        now = self._clock()
        with self._lock:
            for id, person in list(self._people.items()):
                if person.track[0].heard <= now - REMEMBERED_SECONDS:
                    if track := _recent(person.track, now):
                        self._people[id] = replace(person, track=track)
                    else:
                        del self._people[id]

    def clear(self) -> None:
        with self._lock:
            self._people.clear()


def _recent(track: tuple[Point, ...], now: float) -> tuple[Point, ...]:
    return tuple(point for point in track if point.heard > now - REMEMBERED_SECONDS)
