"""Counts each person's items by key, in time that grows as their items do.

Each person's items lie together, and `bounds` has where each person's begin, and then the number of items.
"""

import secrets
from dataclasses import dataclass
from typing import Self

import numpy as np

from mechanisms.compiling import compiled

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
        tallies, entry = cls.with_entries(bounds, keys)
        return tallies if counts is None else cls(tallies.bounds, tallies.keys, tally(entry, counts, 0))

    @classmethod
    def with_entries(cls, bounds: np.ndarray, keys: np.ndarray) -> tuple[Self, np.ndarray]:
        """And for each item, the entry that counts it."""
        if bounds[-1] != len(keys):
            raise ValueError("The people's items and the keys differ in number.")
        *found, entry = _tallied(bounds, keys.astype(np.int64, copy=False), _SCATTER)
        return cls(*found), entry

    @property
    def person(self) -> np.ndarray:
        return owners(self.bounds)

    @property
    def nbytes(self) -> int:
        return self.bounds.nbytes + self.keys.nbytes + self.counts.nbytes

    def packed(self) -> Self:
        """In the smallest types, for keeping. No key may be negative."""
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
def _tallied(bounds: np.ndarray, keys: np.ndarray, scatter: np.uint64) -> tuple[np.ndarray, ...]:
    """One hash table serves everyone: a slot that holds an earlier person's entry counts as empty."""
    firsts, entries = np.zeros(len(bounds), np.int64), np.empty(len(keys), np.uint32)
    distinct, counts = np.empty(len(keys), np.int64), np.empty(len(keys), np.int64)
    table, used = np.empty(0, np.int32), 0
    for person in range(len(bounds) - 1):
        first, bits = used, 12
        while 1 << bits < 2 * (bounds[person + 1] - bounds[person]):
            bits += 1
        if len(table) < 1 << bits:
            table = np.full(1 << bits, -1, np.int32)
        shift, mask = np.uint64(64 - bits), np.uint64((1 << bits) - 1)
        own, own_entries = keys[bounds[person] : bounds[person + 1]], entries[bounds[person] : bounds[person + 1]]
        for at in range(len(own)):
            key = own[at]
            mixed = np.uint64(key) * scatter
            slot = (mixed ^ mixed >> np.uint64(32)) * scatter >> shift
            while table[slot] >= first and distinct[np.uint32(table[slot])] != key:
                slot = slot + np.uint64(1) & mask
            if table[slot] < first:
                table[slot], distinct[used], counts[used] = used, key, 0
                used += 1
            own_entries[at] = entry = np.uint32(table[slot])
            counts[entry] += 1
        firsts[person + 1] = used
    return firsts, distinct[:used].copy(), counts[:used].copy(), entries
