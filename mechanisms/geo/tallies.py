"""Counts each person's items by key, in time that grows as their items do.

Each person's items lie together, and `bounds` has where each person's begin, and then the number of items. Keys are
from 0 to below 2**32. A pass over records waits mostly on memory, so what is kept for each has 32 bits or fewer.
"""

import secrets
from dataclasses import dataclass
from typing import Self

import numpy as np

from mechanisms.compiling import compiled

_FEWEST_BITS = 12  # of a slot: more makes collisions rarer, and the table leaves the fastest cache
_SCATTER = np.uint64(secrets.randbits(64) | 1)  # no result depends on it, and nobody can pick keys that collide


@dataclass(frozen=True)
class Tallies:
    """Each person's different keys, in the order in which they first had them."""

    bounds: np.ndarray
    keys: np.ndarray
    counts: np.ndarray

    @classmethod
    def of(cls, bounds: np.ndarray, keys: np.ndarray, counts: np.ndarray | None = None) -> Self:
        """With `counts`, each item stands for so many."""
        if counts is None:
            return cls._counted(bounds, keys, np.empty(0, np.uint32))
        tallies, entry = cls.with_entries(bounds, keys)
        return cls(tallies.bounds, tallies.keys, tally(entry, counts, 0))

    @classmethod
    def with_entries(cls, bounds: np.ndarray, keys: np.ndarray) -> tuple[Self, np.ndarray]:
        """And for each item, the entry that counts it."""
        entries = np.empty(len(keys), np.uint32)
        return cls._counted(bounds, keys, entries), entries

    @classmethod
    def _counted(cls, bounds: np.ndarray, keys: np.ndarray, entries: np.ndarray) -> Self:
        if bounds[-1] != len(keys):
            raise ValueError("The people's items and the keys differ in number.")
        keys = keys.view(np.uint32) if keys.dtype == np.int32 else keys.astype(np.uint32, copy=False)
        return cls(*_tallied(bounds, keys, entries, _SCATTER))

    @property
    def person(self) -> np.ndarray:
        return owners(self.bounds)

    @property
    def nbytes(self) -> int:
        return self.bounds.nbytes + self.keys.nbytes + self.counts.nbytes

    def packed(self) -> Self:
        """In the smallest types, for keeping."""
        keys, counts = (each.astype(np.min_scalar_type(each.max(initial=0))) for each in (self.keys, self.counts))
        return type(self)(self.bounds, keys, counts)


def owners(bounds: np.ndarray) -> np.ndarray:
    """Each item's person."""
    return np.repeat(np.arange(len(bounds) - 1), np.diff(bounds))


def ranks_within(starts: np.ndarray, count: int) -> np.ndarray:
    """Each item's place in its run, from 0."""
    return np.asarray(np.arange(count) - np.repeat(starts, np.diff(starts, append=count)))


def tally(cells: np.ndarray, weights: np.ndarray, size: int) -> np.ndarray:
    """Integer weights summed by cell. Sums this far below 2**53 are exact in floats."""
    return np.bincount(cells, weights, minlength=size).astype(np.int64)


@compiled
def cells_by(table: np.ndarray, rows: np.ndarray, other_table: np.ndarray, other_rows: np.ndarray) -> np.ndarray:
    """`table[rows] + other_table[other_rows]`, as keys."""
    cells = np.empty(len(rows), np.uint32)
    for at in range(len(rows)):
        cells[at] = table[np.uint32(rows[at])] + other_table[np.uint32(other_rows[at])]
    return cells


@compiled
def _tallied(bounds: np.ndarray, keys: np.ndarray, entries: np.ndarray, scatter: np.uint64) -> tuple[np.ndarray, ...]:
    """One hash table serves everyone: a slot that holds an earlier person's entry counts as empty."""
    firsts, bits = np.zeros(len(bounds), np.int64), np.full(len(bounds), _FEWEST_BITS)
    for person in range(len(bounds) - 1):
        while 1 << bits[person] < 2 * (bounds[person + 1] - bounds[person]):
            bits[person] += 1
    distinct, counts = np.empty(len(keys), np.uint32), np.empty(len(keys), np.uint32)
    table, used = np.full(1 << bits.max(), -1, np.int32), 0
    for person in range(len(bounds) - 1):
        first, shift, mask = used, np.uint64(64 - bits[person]), np.uint64((1 << bits[person]) - 1)
        for at in range(np.uint64(bounds[person]), np.uint64(bounds[person + 1])):
            key = keys[at]
            mixed = key * scatter
            slot = (mixed ^ mixed >> np.uint64(32)) * scatter >> shift
            while table[slot] >= first and distinct[np.uint32(table[slot])] != key:
                slot = slot + np.uint64(1) & mask
            if table[slot] < first:
                table[slot], distinct[used], counts[used] = used, key, 0
                used += 1
            counts[np.uint32(table[slot])] += 1
            if len(entries):
                entries[at] = table[slot]
        firsts[person + 1] = used
    return firsts, distinct[:used].astype(np.int64), counts[:used].astype(np.int64)
