"""What the first passes ask of each person: their days, and their records in each block. It is a digest, so those
passes read a partition once between them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mechanisms.geo import zones
from mechanisms.geo.frame import Box
from mechanisms.geo.tallies import Tallies
from mechanisms.geo.traces import Traces
from mechanisms.products.synthetic_mobility.routines.diary import diary_of
from mechanisms.storage.partition import Partition, digested

_FINEST_MILES = 0.05  # zones are halved no further, however crowded


@dataclass(frozen=True)
class Haunts:
    records: np.ndarray
    days_seen: np.ndarray
    blocks: Tallies
    """By the block's first code."""


def halvings_left(box: Box, starts: np.ndarray) -> np.ndarray:
    """How often each zone can be halved before it is smaller than a city block."""
    blocks = zones.lengths(starts) / zones.CODES * np.prod(box.miles) / _FINEST_MILES**2
    return np.asarray(np.floor(np.log2(np.maximum(blocks, 1))))


def haunts_of(partition: Partition, starts: Sequence[int] = ()) -> Haunts:
    """No block lies in two of the zones at `starts`."""
    halvings = halvings_left(Box.of(partition.schema), np.zeros(1, np.int64))
    block = max(zones.CODES >> int(halvings[0]), 1)
    return _haunts(partition, 1 if (np.array(starts, np.int64) % block).any() else block)


@digested
def _haunts(partition: Partition, block: int) -> Haunts:
    traces = Traces.of(partition)
    blocks = Tallies.of(traces.bounds, zones.codes_of_records(partition) & np.uint32(zones.CODES - block))
    return Haunts(traces.counts, diary_of(partition).days_seen, blocks.packed())
