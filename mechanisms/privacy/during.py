"""Asking about one period of a data set.

Whether a row lies in the period depends on that row and on the public schema. So adding or removing a person adds or
removes that one person among the period's rows, or nobody, and changes no one else. What is left is a data set of the
narrowed schema, in which nobody has more rows than before, and a query's sensitivity for that schema holds.
"""

import weakref
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from mechanisms.privacy.queries import InnerQuery, Query, Sensitivity
from mechanisms.schema.model import Schema
from mechanisms.schema.periods import Period
from mechanisms.storage.partition import Partition, remembered


@dataclass(frozen=True)
class During(Query, name="during"):
    """Another query, asked of a period's rows. The module's docstring has the sensitivity."""

    period: Period
    query: InnerQuery

    @property
    def label(self) -> str:
        return str(self.query.label)

    def shape(self, schema: Schema) -> tuple[int, ...]:
        return tuple(self.query.shape(self.period.narrowed(schema)))

    def unit(self, schema: Schema) -> int:
        return int(self.query.unit(self.period.narrowed(schema)))

    def sensitivity(self, schema: Schema) -> Sensitivity:
        sensitivity: Sensitivity = self.query.sensitivity(self.period.narrowed(schema))
        return sensitivity

    def answer(self, partition: Partition) -> np.ndarray:
        if not (rows := rows_during(partition, self.period)).rows:
            return np.zeros(self.shape(partition.schema), np.int64)
        return np.asarray(self.query.answer(rows))


@remembered
def rows_during(partition: Partition, period: Period) -> Partition:
    """In their stored order. A row whose time is missing, or is a code, lies in no period."""
    schema, base = partition.schema, weakref.proxy(partition)  # it remembers them, and a cycle would keep both
    times, (start, stop) = partition.unclamped(period.column), period.reach(schema)
    rows = np.flatnonzero((start <= times) & (times < stop) & ~np.isin(times, schema.codes(period.column)))

    def read_column(name: str) -> pa.Array:
        column = base.column(name).take(rows)
        if name != schema.person:
            return column
        present, person = np.unique(np.asarray(column.indices), return_inverse=True)
        return pa.DictionaryArray.from_arrays(person.astype(np.int32), column.dictionary.take(present))

    return Partition(period.narrowed(schema), len(rows), read_column, rows.nbytes, partition.in_file_order)
