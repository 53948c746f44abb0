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
_BLOCK = 528  # points: more overflow the processor's cache, and at a power of two the columns compete for its lines


@dataclass(frozen=True)
class Offsets(Query, name="mechanisms.clusters.offsets.Offsets"):
    """For each centre: the sum of offsets in each column, the sum of weights, and the sum of offsets' lengths.

    A point of weight w adds an offset that is cut to its centre's radius and scaled to at most w × OFFSET_UNITS, in the
    L2 norm if `euclidean` and else in L1. Rounding is toward zero, and the whole steps' norm is checked again. It adds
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
    """Plain loops, not BLAS, whose rounding for one point can depend on how many others there are.

    The inner loops run along a whole block, so that the processor takes many points at once. The last block's spare
    places are worked on too, and never added.
    """
    width, count = points.shape
    sums = np.zeros((len(centres), width + 2), dtype=np.int64)
    block, steps = np.zeros((width, _BLOCK), dtype=np.float32), np.empty((width + 2, _BLOCK), dtype=np.int64)
    weight = np.zeros(_BLOCK)
    for start in range(0, count, _BLOCK):
        size = min(_BLOCK, count - start)
        for column in range(width):
            _copy(points[column][start : start + size], block[column])
        _copy(weights[start : start + size], weight)
        nearest = _nearest(block, centres)
        _make_offsets(block, centres, nearest)
        _cut(block, radii[nearest], weight, euclidean, steps)
        for at in range(size):
            centre = nearest[at]
            for column in range(width + 2):
                sums[centre, column] += steps[column, at]
    return sums


@compiled
def _copy(values: np.ndarray, into: np.ndarray) -> None:
    """Numba's own assignment to a slice is several times slower."""
    for at in range(len(values)):
        into[at] = values[at]


@compiled
def _nearest(block: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Columns go in pairs, which halves how often a distance is stored."""
    best, least = np.zeros(_BLOCK, dtype=np.uint32), np.full(_BLOCK, np.inf, dtype=np.float32)
    distance, width, missing = np.zeros(_BLOCK, dtype=np.float32), len(block), False
    for column in range(width):
        for at in range(_BLOCK):
            missing |= block[column, at] != block[column, at]
    for centre in range(len(centres)):
        for column in range(0, width - 1, 2):
            first, second = centres[centre, column], centres[centre, column + 1]
            for at in range(_BLOCK):
                so_far = distance[at] + _square(block[column, at] - first, missing)
                distance[at] = so_far + _square(block[column + 1, at] - second, missing)
        last = centres[centre, width - 1]
        for at in range(_BLOCK):
            whole = distance[at] + _square(block[width - 1, at] - last, missing) if width % 2 else distance[at]
            best[at] = np.uint32(centre) if whole < least[at] else best[at]
            least[at], distance[at] = min(whole, least[at]), 0
    return best


@compiled
def _square(gap: np.float32, may_be_missing: bool) -> np.float32:
    square = gap * gap
    return square if not may_be_missing or square > 0 else np.float32(0)


@compiled
def _make_offsets(block: np.ndarray, centres: np.ndarray, nearest: np.ndarray) -> None:
    """In place of the points."""
    middles = np.empty(_BLOCK, dtype=np.float32)
    for column in range(len(block)):
        for at in range(_BLOCK):
            middles[at] = centres[nearest[at], column]
        for at in range(_BLOCK):
            gap = block[column, at] - middles[at]
            block[column, at] = gap if gap == gap else np.float32(0)


@compiled(error_model="numpy")
def _cut(offsets: np.ndarray, radii: np.ndarray, weights: np.ndarray, euclidean: bool, steps: np.ndarray) -> None:
    """Fills `steps` with what each point adds. Whole numbers of this size are exact in floats."""
    width, lengths, scales, norms = len(offsets), np.zeros(_BLOCK), np.empty(_BLOCK), np.zeros(_BLOCK)
    for column in range(width):
        for at in range(_BLOCK):
            gap = np.float64(offsets[column, at])
            lengths[at] += gap * gap if euclidean else abs(gap)
    for at in range(_BLOCK):
        length = np.sqrt(lengths[at]) if euclidean else lengths[at]
        scales[at] = OFFSET_UNITS / max(length, radii[at])
        steps[width, at] = weights[at]
        steps[width + 1, at] = weights[at] * np.trunc(min(length / (2 * radii[at]), 1.0) * LENGTH_STEPS)
    for column in range(width):
        for at in range(_BLOCK):
            step = np.trunc(offsets[column, at] * scales[at])
            steps[column, at] = weights[at] * step
            norms[at] += step * step if euclidean else abs(step)
    for at in range(_BLOCK):
        if not norms[at] <= (OFFSET_UNITS * OFFSET_UNITS if euclidean else OFFSET_UNITS):
            steps[:width, at] = 0
