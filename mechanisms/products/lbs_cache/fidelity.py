"""A released cache beside the real demand. In a time slot, a person is shared among places as their records are."""

import json
from pathlib import Path

import numpy as np

from mechanisms.geo.frame import HOURS
from mechanisms.geo.traces import Traces
from mechanisms.products.lbs_cache.files import FILE
from mechanisms.releases.fidelity import Figure, RawData, Report
from mechanisms.releases.manifest import read_manifest
from mechanisms.storage.partition import Partition

_COVERED = "The share of real demand that falls in a cached area during its hours."


def compare(real: RawData, release: Path) -> Report:
    areas = json.loads((release / FILE).read_bytes())["features"]
    if not areas:
        return Report(figures=[Figure(name="Demand covered", value=0, explanation=_COVERED)])
    boxes = np.array([area["bbox"] for area in areas])
    starts, ends, claimed = (
        np.array([area["properties"][key] for area in areas]) for key in ("from_hour", "to_hour", "demand")
    )
    found = real.each(lambda partition: _demand(partition, boxes, starts, int(ends[0] - starts[0])))
    total = sum(found, np.zeros(len(areas) + 1))
    demand, k = total[:-1], read_manifest(release).options["k"]
    gap = "The mean difference between a cached area's stated and real demand."
    thin = f"The share of cached areas whose real demand is under {k:,} people."
    return Report(
        figures=[
            Figure(name="Demand covered", value=demand.sum() / max(total[-1], 1), explanation=_COVERED),
            Figure(
                name="Demand error in people", value=np.abs(demand - claimed).mean(), explanation=gap, is_share=False
            ),
            Figure(name="Areas under k", value=np.mean(demand < k), explanation=thin),
        ]
    )


def _demand(partition: Partition, boxes: np.ndarray, starts: np.ndarray, hours: int) -> np.ndarray:
    """In each area, and last in all places and slots together."""
    traces, demand = Traces.of(partition), np.zeros(len(boxes) + 1)
    west, south = traces.box.position(boxes[:, 1], boxes[:, 0])
    east, north = traces.box.position(boxes[:, 3], boxes[:, 2])
    eastward = np.argsort(traces.x)
    for start in range(0, HOURS, hours):
        rows = eastward[traces.hour[eastward] // hours == start // hours]
        x, y, person = traces.x[rows], traces.y[rows], traces.person[rows]
        weights = 1 / np.bincount(person)[person]
        demand[-1] += weights.sum()
        for area in np.flatnonzero(starts == start):
            strip = slice(*np.searchsorted(x, [west[area], east[area]]))
            demand[area] = weights[strip] @ ((south[area] <= y[strip]) & (y[strip] < north[area]))
    return demand
