"""Long lists of numbers, and polygons, as short text. A query is hashed, journalled and sent, so it must be small."""

import base64
import zlib
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import shapely

from mechanisms.geo.polygons import MAX_VERTICES, MAX_ZONES
from mechanisms.releases.query_rules import need

_A_DEGREE = 1e7  # steps of about a centimetre
_MOST_NUMBERS = 4 * MAX_VERTICES
_LEVELS = 3  # zones have parts, which have rings, which have vertices
_MALFORMED = "Its packed numbers are malformed."


def pack(numbers: np.ndarray) -> str:
    """Neighbours are close, so the high bytes of their differences are alike, and compress well side by side."""
    steps: np.ndarray = np.diff(numbers.astype(np.int64), prepend=0)
    unsigned = ((steps << 1) ^ (steps >> 63)).astype("<u8")
    return base64.b64encode(zlib.compress(unsigned.view(np.uint8).reshape(-1, 8).T.tobytes())).decode()


@lru_cache(maxsize=16)
def unpack(text: str) -> np.ndarray:
    inflater = zlib.decompressobj()
    try:
        planes = np.frombuffer(inflater.decompress(base64.b64decode(text), 8 * _MOST_NUMBERS), np.uint8).reshape(8, -1)
    except (ValueError, zlib.error):
        planes = np.empty((0, 0), np.uint8)
    need(inflater.eof and len(planes) == 8, _MALFORMED)
    unsigned = np.ascontiguousarray(planes.T).view("<u8").ravel()
    return np.cumsum((unsigned >> 1).astype(np.int64) ^ -(unsigned & 1).astype(np.int64))


def pack_polygons(shapes: Sequence[shapely.Geometry]) -> str:
    parts, zone = shapely.get_parts(shapes, return_index=True)
    _, vertices, offsets = shapely.to_ragged_array(shapely.multipolygons(parts, indices=zone))
    sizes = [np.diff(each) for each in reversed(offsets)]
    return pack(np.concatenate([[len(shapes)], *sizes, np.rint(vertices.T.ravel() * _A_DEGREE)]))


def unpack_polygons(text: str) -> np.ndarray:
    """Raises `InputError` for what `pack_polygons` could not have made."""
    numbers = unpack(text)
    need(len(numbers) > 0 and 1 <= numbers[0] <= MAX_ZONES, f"It needs 1 to {MAX_ZONES:,} zones.")
    count, numbers, offsets = numbers[0], numbers[1:], list[np.ndarray]()
    for level in range(_LEVELS):
        sizes, numbers = numbers[:count], numbers[count:]
        fewest = 4 if level == _LEVELS - 1 else 1
        need(len(sizes) == count and bool(((fewest <= sizes) & (sizes <= len(numbers))).all()), _MALFORMED)
        offsets.insert(0, np.r_[0, np.cumsum(sizes)])
        count = sizes.sum()
    need(len(numbers) == 2 * count, _MALFORMED)
    vertices = np.ascontiguousarray(numbers.reshape(2, -1).T / _A_DEGREE)
    is_closed = (vertices[offsets[0][:-1]] == vertices[offsets[0][1:] - 1]).all()
    need(is_closed and bool((np.abs(vertices) <= (360, 90)).all()), _MALFORMED)
    return np.asarray(shapely.from_ragged_array(shapely.GeometryType.MULTIPOLYGON, vertices, tuple(offsets)))
