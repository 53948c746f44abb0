"""A partition's trips, as queries see them. Each depends on its own person's records alone."""

from dataclasses import dataclass

import numpy as np

from mechanisms.geo.frame import SECONDS_AN_HOUR
from mechanisms.geo.traces import Traces
from mechanisms.storage.partition import Partition, remembered
from mechanisms.threads import cached_unshared

SHORTEST_METRES = 200
LONGEST_SECONDS = 3 * SECONDS_AN_HOUR


@dataclass(frozen=True)
class Trips:
    """Each person's are together, in order of departure. Both ends are indices of records in `traces`."""

    traces: Traces
    origin: np.ndarray
    destination: np.ndarray

    @cached_unshared
    def metres(self) -> np.ndarray:
        """In a straight line."""
        x, y = self.traces.x, self.traces.y
        return self.traces.box.metres(x[self.destination] - x[self.origin], y[self.destination] - y[self.origin])

    @cached_unshared
    def seconds(self) -> np.ndarray:
        """Within the period, which cuts short a trip that outlasts it."""
        return np.asarray(self.traces.time[self.destination] - self.traces.time[self.origin])


@remembered
def trips_of(partition: Partition) -> Trips:
    """The rows of a file of trips, however short or long. In other files, the steps that `is_trip` accepts."""
    traces = Traces.of(partition)
    if traces.of_trips is not None:
        return Trips(traces, *np.ascontiguousarray(traces.of_trips.T))
    metres = traces.box.metres(np.diff(traces.x), np.diff(traces.y))
    origin = np.flatnonzero(is_trip(metres, np.diff(traces.time)) & (np.diff(traces.person) == 0))
    return Trips(traces, origin, origin + 1)


def is_trip(metres: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    """Of the step from one of a person's records to the next."""
    return np.asarray((metres > SHORTEST_METRES) & (seconds < LONGEST_SECONDS))
