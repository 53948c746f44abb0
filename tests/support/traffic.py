"""Traffic over the Oldenburg road network, in the manner of Brinkhoff's generator (2002).

Each person drives the fastest route between two random junctions, and leaves on arrival. Their speed is the lower of
their own class's and the road's. The speeds and the shares below are those seen in `oldenburg-moves`.
"""

import math
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

TOP_SPEED = 201.0
"""Units a step. Each further class of object is half as fast, and half as common."""
MODES = tuple(f"class-{number}" for number in range(6))
ROAD_SPEEDS = np.array([201.0, 134.0, 89.0, 59.0, 39.0, 26.0, 17.0])
JAMMED_SHARE = 0.16
"""Of roads, on which traffic runs at half speed."""
SECONDS_A_STEP = 5
SOUTH, WEST = 53.0, 8.05
METRES_A_DEGREE = 111_195.0
MIDDLE = (12_000.0, 17_400.0)


def simulate(folder: Path | str, objects: int = 1_000, steps: int = 59, seed: int = 0) -> pd.DataFrame:
    """Rows of person, step, x, y, speed (units a step) and mode, by person and step. `folder` holds the road files."""
    random = np.random.default_rng(seed)
    nodes = pd.read_csv(Path(folder) / "oldenburg-nodes.csv.gz", index_col="node_id")
    edges = pd.read_csv(Path(folder) / "oldenburg-edges.csv.gz")
    places = nodes[["x", "y"]].to_numpy(float)
    ends = np.sort([nodes.index.get_indexer(edges[name]) for name in ("node1_id", "node2_id")], axis=0)
    (first, second), distinct = np.unique(ends, axis=1, return_index=True)
    lengths = np.linalg.norm(places[first] - places[second], axis=1)
    free = ROAD_SPEEDS[edges["edge_class"].to_numpy()[distinct]]
    limits = np.where(random.random(len(free)) < JAMMED_SHARE, free // 2, free)

    def network(values: np.ndarray) -> csr_array:
        one_way = csr_array((values, (first, second)), shape=(len(places), len(places)))
        return one_way + one_way.T

    limit_between = network(limits)
    top_speeds = TOP_SPEED / 2 ** np.arange(len(MODES))
    # Drivers plan by the free speed, and meet jams on the way.
    durations = [network(np.maximum(lengths, 1e-6) / np.minimum(free, top)) for top in top_speeds]
    tracks = []
    for person, kind in enumerate(np.minimum(random.geometric(0.5, objects), len(MODES)) - 1):
        route = _fastest_route(durations[kind], *random.choice(len(places), 2, replace=False))
        speeds = np.minimum(limit_between[route[:-1], route[1:]], top_speeds[kind])
        tracks.append(_drive(places[route], speeds, steps).assign(person=person, mode=MODES[kind]))
    return pd.concat(tracks, ignore_index=True)[["person", "step", "x", "y", "speed", "mode"]]


def degrees(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The latitude and longitude of plane units, at one unit a metre."""
    narrowing = math.cos(math.radians(SOUTH + MIDDLE[1] / METRES_A_DEGREE))
    return SOUTH + y / METRES_A_DEGREE, WEST + x / (METRES_A_DEGREE * narrowing)


def on_earth(traffic: pd.DataFrame) -> pd.DataFrame:
    """The same rows with `latitude`, `longitude` and `seconds` added, and `speed` in metres a second."""
    latitude, longitude = degrees(traffic["x"].to_numpy(), traffic["y"].to_numpy())
    seconds, speed = traffic["step"] * SECONDS_A_STEP, traffic["speed"] / SECONDS_A_STEP
    return traffic.assign(latitude=latitude, longitude=longitude, seconds=seconds, speed=speed)


def _fastest_route(durations: csr_array, start: int, goal: int) -> np.ndarray:
    _, onward = dijkstra(durations, indices=goal, return_predecessors=True)
    route = [start]
    while route[-1] != goal:
        route.append(onward[route[-1]])
    return np.array(route)


def _drive(corners: np.ndarray, speeds: np.ndarray, steps: int) -> pd.DataFrame:
    reached = np.append(0, np.cumsum(np.linalg.norm(np.diff(corners, axis=0), axis=1) / speeds))
    step = np.arange(min(steps, math.ceil(reached[-1])))
    x, y = (np.interp(step, reached, axis) for axis in corners.T)
    return pd.DataFrame({"step": step, "x": x, "y": y, "speed": speeds[np.searchsorted(reached, step, "right") - 1]})
