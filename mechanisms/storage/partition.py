"""One partition's rows, as a query sees them. All of a person's rows lie in one partition."""

import zlib
from collections.abc import Callable, Hashable, Iterator
from functools import cache, wraps
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from mechanisms.schema.fields import OTHER
from mechanisms.schema.model import Schema
from mechanisms.threads import cached_unshared

T = TypeVar("T")
_CACHED = ("_people", "rows_of_person", "_by_person", "lots", "sequence")
_TEXTS_AT_ONCE = 50_000  # more is a little faster, and holds more Python strings in memory


class Partition:
    def __init__(
        self,
        schema: Schema,
        rows: int,
        read_column: Callable[[str], pa.Array],
        stored_bytes: int = 0,
        in_file_order: bool = True,
    ) -> None:
        """`read_column` gives text as a dictionary array, and all else as floats."""
        self.schema = schema
        self.rows, self.in_file_order = rows, in_file_order
        self._read_column, self._stored_bytes = read_column, stored_bytes
        self._remembered: dict[Hashable, Any] = {}
        self._digests: dict[Hashable, Any] = {}

    def remember(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Let queries share work, such as binning a column."""
        if key not in self._remembered:
            self._remembered[key] = compute()
        value: T = self._remembered[key]
        return value

    def digest(self, key: Hashable, compute: Callable[[], T]) -> T:
        """As `remember`, for what is far smaller than the rows. A mapper may keep it where it has no room for them."""
        if key not in self._digests:
            self._digests[key] = compute()
        value: T = self._digests[key]
        return value

    def set_aside(self, reopen: Callable[[], "Partition"]) -> "Partition":
        """One that holds the digests alone, and is reopened only if a query needs more."""
        whole = cache(reopen)
        light = Partition(
            self.schema, self.rows, lambda name: whole().column(name), self._stored_bytes, self.in_file_order
        )
        light._digests = self._digests
        return light

    def forget(self) -> None:
        self._remembered.clear()

    @property
    def nbytes(self) -> int:
        """About how much it holds for later queries."""
        held = (*self._remembered.values(), *map(vars(self).get, _CACHED))
        return self._stored_bytes + self.digest_bytes + sum(map(_bytes_of, held))

    @property
    def digest_bytes(self) -> int:
        return sum(map(_bytes_of, self._digests.values()))

    def column(self, name: str) -> pa.Array:
        """As it is stored, whatever the domain names."""
        return self._read_column(name)

    def numbers(self, name: str) -> np.ndarray:
        """Places on the number line, clamped to the public domain; NaN where missing."""
        return np.clip(self.unclamped(name), *self.schema.limits(name))

    def unclamped(self, name: str) -> np.ndarray:
        values = np.asarray(self._read_column(name).to_numpy(zero_copy_only=False))
        return self.schema.unwrapped(name, values)

    def codes(self, name: str) -> np.ndarray:
        """Each row's index in the field's `categories`; one past the last where missing."""
        categories = self.schema[name].categories
        column = self._read_column(name)
        unknown = categories.index(OTHER) if OTHER in categories else len(categories)
        known = self.schema[name].indices_of(column.dictionary)
        known = pa.array(np.where(known < 0, unknown, known))
        return np.asarray(known.take(column.indices).fill_null(len(categories)))

    def is_cut_off(self, name: str) -> np.ndarray:
        """Whether the domain changes each row's value: a text that counts as "other", or a number out of bounds."""
        if self.schema[name].is_category:
            column = self._read_column(name)
            unnamed = pa.array(self.schema[name].indices_of(column.dictionary) < 0)
            return np.asarray(unnamed.take(column.indices).fill_null(False))
        values, (low, high) = self.unclamped(name), self.schema.limits(name)
        return np.asarray(((values < low) | (values > high)) & ~np.isin(values, self.schema.codes(name)))

    @cached_unshared
    def person(self) -> np.ndarray:
        """Each row's person, as a number from 0 that means nothing outside this partition."""
        return np.asarray(self._people.indices) if self.schema.person else np.arange(self.rows)

    @cached_unshared
    def rows_of_person(self) -> np.ndarray:
        """How many rows each person has, by their number."""
        return np.bincount(self.person) if self.schema.person else np.ones(self.rows, np.intp)

    def blocks(self, size: int) -> Iterator[slice | np.ndarray]:
        """The rows of a few whole people at a time: about `size` of them, by person, and each person's as stored."""
        starts, order = np.arange(0, self.rows, size), self._by_person
        if self.schema.person:
            person = self.person if order is None else self.person[order]
            starts = np.unique(np.searchsorted(person, person[starts]))
        for start, stop in pairwise([*starts.tolist(), self.rows]):
            yield slice(start, stop) if order is None else order[start:stop]

    @cached_unshared
    def _by_person(self) -> np.ndarray | None:
        """The order that sorts the rows by person, or None if they are stored in it, as ingest leaves them."""
        if not self.schema.person or (self.person[:-1] <= self.person[1:]).all():
            return None
        return np.argsort(self.person, kind="stable")

    @cached_unshared
    def lots(self) -> np.ndarray:
        """A hash of each row's person and values, by which a choice of rows owes nothing to order or other people."""
        lots = np.zeros(self.rows, np.uint64)
        for field in self.schema.fields:
            lots = mix(lots ^ self._marks(field.name))
        return lots

    @cached_unshared
    def sequence(self) -> np.ndarray:
        """The rows' indices, so that each person's come in an order that nobody else can sway.

        That is the file's order where it was kept. Otherwise it is by lot, and each copy of a row has a lot of its own.
        """
        places = np.arange(self.rows, dtype=np.int32)
        if self.in_file_order:
            return places
        rows = np.lexsort((self.lots, self.person))
        lots = self.lots[rows]
        is_first = (np.diff(lots, prepend=lots[:1]) != 0) | (np.diff(self.person[rows], prepend=-1) != 0)
        copies = places - np.maximum.accumulate(places * is_first)
        return np.asarray(rows[np.lexsort((mix(lots + mix(copies.astype(np.uint64))), self.person[rows]))], np.int32)

    def one_number_each(self, name: str) -> np.ndarray:
        """One of each person's values in a number column."""
        values = self.numbers(name)
        values = values + 0.0  # -0.0 and 0.0 must rank alike
        return values[self._one_row_each(~np.isnan(values), values.view(np.uint64))]

    def one_category_each(self, name: str) -> pa.DictionaryArray:
        """One of each person's values in a text column, whether or not the domain names it."""
        return self._read_column(name).take(self.one_row_each(name))

    def one_row_each(self, name: str, among: np.ndarray | None = None) -> np.ndarray:
        """One of each person's rows that have a value in a text column, or one of those that `among` marks."""
        present = np.asarray(self._read_column(name).is_valid()) if among is None else among
        return self._one_row_each(present, self._marks(name)) if self.schema.person else np.flatnonzero(present)

    def _marks(self, name: str) -> np.ndarray:
        """64 bits for each value, equal for equal values."""
        column = self._read_column(name)
        if not pa.types.is_dictionary(column.type):
            return np.nan_to_num(self.unclamped(name) + 0.0, nan=np.inf).view(np.uint64)  # -0.0 and 0.0 must be alike
        return np.append(checksums(column.dictionary), np.uint64(0))[np.asarray(column.indices.fill_null(-1))]

    @cached_unshared
    def _people(self) -> pa.DictionaryArray:
        assert self.schema.person
        return self._read_column(self.schema.person)

    def _one_row_each(self, present: np.ndarray, marks: np.ndarray) -> np.ndarray:
        """The pick is a hash of the person's id and the value, so neither row order nor other people sway it."""
        rows = np.flatnonzero(present)
        if not self.schema.person:
            return rows
        person = self.person[rows]
        rank = mix(mix(checksums(self._people.dictionary))[person] ^ marks[rows])
        lowest = np.full(len(self.rows_of_person), np.iinfo(np.uint64).max, dtype=np.uint64)
        np.minimum.at(lowest, person, rank)
        winners = np.flatnonzero(rank == lowest[person])
        return rows[winners[np.unique(person[winners], return_index=True)[1]]]


def _bytes_of(held: Any) -> int:
    """Of an array, or of an object's own arrays."""
    parts = [held] if hasattr(held, "nbytes") else [*getattr(held, "__dict__", {}).values()]
    return sum(getattr(each, "nbytes", 0) for each in parts)


def remembered(compute: Callable[..., T]) -> Callable[..., T]:
    """A function of a partition and hashable values, which then runs once for each partition."""

    @wraps(compute)
    def recall(partition: Partition, *given: Hashable) -> T:
        return partition.remember((compute, *given), lambda: compute(partition, *given))

    return recall


def starts_of(person: np.ndarray) -> np.ndarray:
    """Where each person's rows start, among some that are sorted by person, and then where the last one's end."""
    return np.flatnonzero(np.r_[True, person[1:] != person[:-1], True]).astype(np.int32)


def digested(compute: Callable[..., T]) -> Callable[..., T]:
    """As `remembered`, for a digest."""

    @wraps(compute)
    def recall(partition: Partition, *given: Hashable) -> T:
        return partition.digest((compute, *given), lambda: compute(partition, *given))

    return recall


def checksums(texts: pa.Array) -> np.ndarray:
    encoded, found = texts.cast(pa.binary()), np.empty(len(texts), np.uint64)
    for start in range(0, len(texts), _TEXTS_AT_ONCE):
        some = encoded[start : start + _TEXTS_AT_ONCE].to_numpy(zero_copy_only=False).tolist()
        high, low = (np.fromiter(map(checksum, some), np.uint64, len(some)) for checksum in (zlib.crc32, zlib.adler32))
        found[start : start + len(some)] = high << np.uint64(32) | low
    return found


def mix(bits: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """Scrambles hashes, so that they can be combined and ranked. It is a step of SplitMix64, which is one to one."""
    bits = bits + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits ^= bits >> np.uint64(shift)
        bits *= np.uint64(factor)
    return bits ^ (bits >> np.uint64(31))
