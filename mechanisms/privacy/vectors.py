"""Bounding a person whose contribution is any vector, such as their spending by month or their pull on a regression.

Let v be a person's vector, and ‖v‖ its L1 or L2 norm. They add v · unit / max(‖v‖, bound), shrunk by more than the
error of that arithmetic, and rounded to the nearest integers. If those integers' norm passes `unit`, the rounding is
toward zero instead, which can only shorten a vector. All of this rests on their own rows alone, so adding or removing
them moves the sum by at most `unit` in that norm. That is the sensitivity.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from mechanisms.privacy.queries import ONE_PERSON, Query, Sensitivity
from mechanisms.schema.model import Schema
from mechanisms.storage.partition import Partition

UNIT = 2**25  # finer rounds less; this is the most at which a squared norm is an exact float
OCTAVES = np.arange(-30, 21)
"""A histogram of norms has a cell up to `bound` times two to each of these powers."""
_SHRUNK = 1 - 2**-30
Order = Literal[1, 2]


class Vectors(ABC):
    """The vectors of some whole people. Each row of `values` is part of the vector of its `person`."""

    degree = 1
    """Doubling `values` doubles a norm this many times."""

    def __init__(self, values: np.ndarray, person: np.ndarray | None) -> None:
        """With no `person`, each row is a different person's."""
        self.values, self.person = values, person

    @abstractmethod
    def norms(self, values: np.ndarray, order: Order) -> np.ndarray:
        """Each person's. It is exact where it matters: for integers, near `UNIT`."""

    @abstractmethod
    def total(self, values: np.ndarray) -> np.ndarray: ...

    def scaled_total(self, factors: np.ndarray, order: Order, unit: int) -> np.ndarray:
        """`factors` must bring each person's norm to at most 1."""
        scaled = self.values * self._by_row((factors * (unit * _SHRUNK)) ** (1 / self.degree))
        whole = np.rint(scaled)
        if (too_long := self.norms(whole, order) > unit).any():
            np.trunc(scaled, out=whole, where=self._by_row(too_long))
        return self.total(whole).astype(np.int64)  # sums this far below 2**53 are exact in floats

    def _by_row(self, by_person: np.ndarray) -> np.ndarray:
        by_row = by_person if self.person is None else by_person[self.person]
        return by_row if self.values.ndim == 1 else by_row[:, None]

    def _by_person(self, by_row: np.ndarray) -> np.ndarray:
        return by_row if self.person is None else np.bincount(self.person, by_row)


class Sparse(Vectors):
    """One value for each pair of a person and a cell, with no pair twice."""

    def __init__(self, values: np.ndarray, person: np.ndarray | None, cells: np.ndarray, size: int) -> None:
        super().__init__(values, person)
        self._cells, self._size = cells, size

    def norms(self, values: np.ndarray, order: Order) -> np.ndarray:
        if order == 1:
            return self._by_person(np.abs(values))
        return np.asarray(np.sqrt(self._by_person(values * values)))

    def total(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self._cells, values, self._size)


class Dense(Vectors):
    """One row for each person."""

    def __init__(self, values: np.ndarray) -> None:
        super().__init__(values, None)

    def norms(self, values: np.ndarray, order: Order) -> np.ndarray:
        return np.asarray(np.sqrt(_squared_lengths(values, order)))

    def total(self, values: np.ndarray) -> np.ndarray:
        return np.asarray(values.sum(axis=0))


class Outer(Vectors):
    """A person's vector is the matrix Σ uuᵀ over their rows u. In either norm ‖uuᵀ‖ = ‖u‖², so Σ ‖u‖² bounds it."""

    degree = 2

    def norms(self, values: np.ndarray, order: Order) -> np.ndarray:
        return self._by_person(_squared_lengths(values, order))

    def total(self, values: np.ndarray) -> np.ndarray:
        return np.asarray(values.T @ values).ravel()


@dataclass(frozen=True)
class PersonSums(Query):
    """One of three questions about people's vectors. The module's docstring has the sensitivity of the last two.

    `norms` counts people by their norm, and each is in at most one cell. `sums` adds the vectors, each cut to `bound`.
    `directions` adds only those that pass `bound`, which are then all equally long.
    """

    part: Literal["norms", "sums", "directions"] = field(default="sums", kw_only=True)
    order: Order = field(default=2, kw_only=True)
    bound: float = field(default=1.0, kw_only=True)
    is_fine: bool = field(default=True, kw_only=True)
    """If not, the bound is one unit. That suits counts of people with one row, whose noise is then whole too."""

    @property
    @abstractmethod
    def subject(self) -> str: ...

    @abstractmethod
    def size(self, schema: Schema) -> int: ...

    @abstractmethod
    def vectors(self, partition: Partition) -> Iterable[Vectors]:
        """A person lies in one of them. Their values must be finite, and owe nothing to other people, to the bit."""

    @property
    def label(self) -> str:
        before = {"norms": "how much people add to ", "sums": "", "directions": "where the heaviest people add to "}
        return before[self.part] + self.subject

    def shape(self, schema: Schema) -> tuple[int, ...]:
        return (len(OCTAVES) if self.part == "norms" else self.size(schema),)

    def unit(self, schema: Schema) -> int:
        """An answer is in bounds, and not in the data's units."""
        return UNIT if self.is_fine and self.part != "norms" else 1

    def sensitivity(self, schema: Schema) -> Sensitivity:
        if self.part == "norms":
            return ONE_PERSON
        unit = self.unit(schema)
        return Sensitivity(l1=unit if self.order == 1 else unit * math.ceil(math.sqrt(self.size(schema))), l2=unit)

    def answer(self, partition: Partition) -> np.ndarray:
        total = np.zeros(self.shape(partition.schema), np.int64)
        for people in self.vectors(partition):
            norms = people.norms(people.values, self.order)
            if self.part == "norms":
                octaves = np.frexp(norms[norms > 0] * (_SHRUNK / self.bound))[1]
                total += np.bincount(np.clip(octaves, *OCTAVES[[0, -1]]) - OCTAVES[0], minlength=len(OCTAVES))
            else:
                counted = 1 if self.part == "sums" else norms * _SHRUNK > self.bound
                total += people.scaled_total(
                    counted / np.maximum(norms, self.bound), self.order, self.unit(partition.schema)
                )
        return total


def _squared_lengths(rows: np.ndarray, order: Order) -> np.ndarray:
    """Column by column, so that the order of a row's sum cannot depend on the shape of the rows around it."""
    total = np.zeros(len(rows))
    for column in rows.T:
        total += np.abs(column) if order == 1 else column * column
    return total * total if order == 1 else total
