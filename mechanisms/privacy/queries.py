"""What a product may ask: sums over people of bounded integer contributions."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from inspect import isabstract
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from mechanisms.data.partition import Partition
from mechanisms.data.schema import Schema


@dataclass(frozen=True)
class Sensitivity:
    """How far adding or removing one person can move an answer."""

    l1: float
    l2: float


ONE_PERSON = Sensitivity(l1=1, l2=1)
"""Of counts to which a person adds one, in one cell."""


class Query(ABC):
    """A frozen dataclass of JSON values. Its answer over a data set is the sum of its answers over the partitions."""

    @property
    @abstractmethod
    def label(self) -> str:
        """What `release.json` calls this step."""

    @abstractmethod
    def shape(self, schema: Schema) -> tuple[int, ...]: ...

    @abstractmethod
    def sensitivity(self, schema: Schema) -> Sensitivity: ...

    @abstractmethod
    def answer(self, partition: Partition) -> np.ndarray:
        """Integers, as many as `shape` holds."""

    def unit(self, schema: Schema) -> int:
        """What one whole row or person counts for, in the answer and in the sensitivity."""
        return 1

    def to_json(self) -> dict[str, Any]:
        kind: type = type(self)
        return {"kind": _name(kind), "values": _adapter(kind).dump_python(self, mode="json")}

    @staticmethod
    def from_json(data: dict[str, Any]) -> "Query":
        """Only a query of this library that is already loaded: a name never causes an import."""
        known = {_name(kind): kind for kind in _descendants(Query) if not isabstract(kind)}
        if data["kind"] not in known or not data["kind"].startswith("mechanisms."):
            raise ValueError(f"{data['kind']} does not name a kind of query.")
        query: Query = _adapter(known[data["kind"]]).validate_python(data["values"])
        return query


def _name(kind: type) -> str:
    return f"{kind.__module__}.{kind.__qualname__}"


def _descendants(kind: type[object]) -> Iterator[type]:
    for child in kind.__subclasses__():
        yield child
        yield from _descendants(child)


@cache
def _adapter(kind: type) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


@dataclass(frozen=True)
class HeadCount(Query):
    """The number of people. One person moves it by one."""

    label = "head count"

    def shape(self, schema: Schema) -> tuple[int, ...]:
        return ()

    def sensitivity(self, schema: Schema) -> Sensitivity:
        return ONE_PERSON

    def answer(self, partition: Partition) -> np.ndarray:
        return np.array(np.count_nonzero(partition.rows_of_person))
