"""Counts of people along a column's number line."""

import math
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from mechanisms.privacy.queries import ONE_PERSON, Query, Sensitivity
from mechanisms.schema.model import Schema
from mechanisms.storage.partition import Partition


@dataclass(frozen=True)
class PeopleByRange(Query, name="mechanisms.domains.queries.PeopleByRange"):
    """People between neighbouring `edges`, then at each value `apart`. A person counts once, at one of their values."""

    column: str
    edges: tuple[float, ...]
    apart: tuple[float, ...] = ()
    """In rising order."""

    @property
    def label(self) -> str:
        return f"range of {self.column}"

    def shape(self, schema: Schema) -> tuple[int, ...]:
        return (len(self.edges) - 1 + len(self.apart),)

    def sensitivity(self, schema: Schema) -> Sensitivity:
        return ONE_PERSON

    def answer(self, partition: Partition) -> np.ndarray:
        partition = _with_both_ends(partition, self.column)
        values = _turned(partition, self.column, partition.one_number_each(self.column), self.edges)
        is_apart = np.isin(values, self.apart)
        at_values = np.bincount(np.searchsorted(self.apart, values[is_apart]), minlength=len(self.apart))
        return np.r_[np.histogram(values[~is_apart], self.edges)[0], at_values]


@dataclass(frozen=True)
class PeopleByEnds(Query, name="mechanisms.domains.queries.PeopleByEnds"):
    """People by their lowest value between the edges `below`, then by their highest between those `above`.

    Values `apart`, and those outside all the edges, are passed over. A person is in at most one cell of each part.
    The parts do not overlap, so a person of one row is in one cell at most.
    """

    column: str
    below: tuple[float, ...]
    above: tuple[float, ...]
    apart: tuple[float, ...]

    def __post_init__(self) -> None:
        if self.below[-1] > self.above[0]:
            raise ValueError("The two parts overlap.")

    @property
    def label(self) -> str:
        return f"ends of {self.column}"

    def shape(self, schema: Schema) -> tuple[int, ...]:
        return (len(self.below) + len(self.above) - 2,)

    def sensitivity(self, schema: Schema) -> Sensitivity:
        return Sensitivity(l1=2, l2=math.sqrt(2)) if schema.person else ONE_PERSON

    def answer(self, partition: Partition) -> np.ndarray:
        partition = _with_both_ends(partition, self.column)
        values = _turned(partition, self.column, partition.numbers(self.column), (self.below[0], self.above[-1]))
        counted = (self.below[0] <= values) & (values < self.above[-1]) & ~np.isin(values, self.apart)
        parts = []
        for edges, extreme in ((self.below, np.fmin), (self.above, np.fmax)):
            ends = np.full(len(partition.rows_of_person), np.nan)
            extreme.at(ends, partition.person[counted], values[counted])
            parts.append(np.histogram(ends[(edges[0] <= ends) & (ends < edges[-1])], edges)[0])
        return np.concatenate(parts)


def _with_both_ends(partition: Partition, column: str) -> Partition:
    """One box holds both ends of a trip, so each end is a row here. No sensitivity rests on how many a person has."""
    if len(sides := partition.schema.sharing_bounds(column)) == 1:
        return partition

    def read_column(name: str) -> pa.Array:
        return pa.concat_arrays([partition.column(side if name == column else name) for side in sides])

    return Partition(partition.schema, len(sides) * partition.rows, read_column)


def _turned(partition: Partition, column: str, values: np.ndarray, edges: tuple[float, ...]) -> np.ndarray:
    """Longitudes lie on a circle, so edges may run past ±180."""
    if not partition.schema.is_longitude(column):
        return values
    return np.asarray(values + 360 * ((values < edges[0]).astype(int) - (values - 360 >= edges[0])))
