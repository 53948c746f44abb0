"""The map step of k-means: each point goes to its nearest centre, and adds its clipped offset from it."""

from dataclasses import dataclass

import numpy as np

from mechanisms.compiling import compiled
from mechanisms.privacy.queries import Query, Sensitivity
from mechanisms.products.clusters.space import WEIGHT, weighted_points
from mechanisms.schema.model import Schema
from mechanisms.storage.partition import Partition

OFFSET_UNITS = 4_096  # what an offset of a full radius counts for, at a weight of one
LENGTH_STEPS = 64  # `length_units` is a multiple of this
_BLOCK = 256  # points: more spreads the loop's overhead, until they no longer fit the processor's cache


@dataclass(frozen=True)
class Offsets(Query, name="mechanisms.clusters.offsets.Offsets"):
    """For each centre: the sum of offsets in each column, the sum of weights, and the sum of offsets' lengths.

    A point of weight w adds an offset that is cut to its centre's radius and scaled to at most w × OFFSET_UNITS, in the
    L2 norm if `euclidean` and else in L1. Rounding is toward zero, and the norm is checked again in integers. It adds
    w × `count_units` to the count, and at most w × `length_units` to the lengths. A person's weights sum to at most
    WEIGHT, so the norm of all that they add is at most WEIGHT times that of one point. A missing value has no offset.
    """

    columns: tuple[str, ...]
    centres: tuple[tuple[float, ...], ...]
    radii: tuple[float, ...]
    euclidean: bool
    count_units: int
    length_units: int
    label = "offsets from the nearest centre"

    def shape(self, schema: Schema) -> tuple[int, ...]:
        return (len(self.centres), len(self.columns) + 2)

    def sensitivity(self, schema: Schema) -> Sensitivity:
        widest = OFFSET_UNITS * (len(self.columns) ** 0.5 if self.euclidean else 1)
        parts = (self.count_units, self.length_units)
        return Sensitivity(l1=WEIGHT * (widest + sum(parts)), l2=WEIGHT * float(np.linalg.norm([OFFSET_UNITS, *parts])))

    def answer(self, partition: Partition) -> np.ndarray:
        points, weights = weighted_points(partition, self.columns)
        sums = _sums(points, weights, np.array(self.centres, dtype=np.float32), np.array(self.radii), self.euclidean)
        sums[:, -2] *= self.count_units
        sums[:, -1] *= self.length_units // LENGTH_STEPS
        return np.asarray(sums)


@compiled
def _sums(
    points: np.ndarray, weights: np.ndarray, centres: np.ndarray, radii: np.ndarray, euclidean: bool
) -> np.ndarray:
    """Plain loops, not BLAS, whose rounding for one point can depend on how many others there are."""
    width, count = points.shape
    sums = np.zeros((len(centres), width + 2), dtype=np.int64)
    offset, whole = np.empty(width), np.empty(width, dtype=np.int64)
    for start in range(0, count, _BLOCK):
        block = np.ascontiguousarray(points[:, start : start + _BLOCK])
        for at, centre in enumerate(_nearest(block, centres)):
            length, radius = 0.0, radii[centre]
            for column in range(width):
                gap = block[column, at] - centres[centre, column]
                offset[column] = gap = gap if gap == gap else 0.0
                length += gap * gap if euclidean else abs(gap)
            length = np.sqrt(length) if euclidean else length
            scale, norm = OFFSET_UNITS / max(length, radius), 0
            for column in range(width):
                whole[column] = step = int(offset[column] * scale)
                norm += step * step if euclidean else abs(step)
            weight = weights[start + at]
            if norm <= (OFFSET_UNITS * OFFSET_UNITS if euclidean else OFFSET_UNITS):
                for column in range(width):
                    sums[centre, column] += weight * whole[column]
            sums[centre, width] += weight
            sums[centre, width + 1] += weight * int(min(length / (2 * radius), 1.0) * LENGTH_STEPS)
    return sums


@compiled
def _nearest(block: np.ndarray, centres: np.ndarray) -> np.ndarray:
    size = block.shape[1]
    best, least = np.zeros(size, dtype=np.int32), np.full(size, np.inf, dtype=np.float32)
    distance = np.empty(size, dtype=np.float32)
    for centre in range(len(centres)):
        distance[:] = 0
        for column in range(block.shape[0]):
            values, middle = block[column], centres[centre, column]
            for at in range(size):
                square = (values[at] - middle) * (values[at] - middle)
                distance[at] += square if square == square else np.float32(0)
        for at in range(size):
            closer = distance[at] < least[at]
            best[at] = np.int32(centre) if closer else best[at]
            least[at] = distance[at] if closer else least[at]
    return best
