"""What a product may ask: sums over people of bounded integer contributions."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any

import numpy as np
from pydantic import PlainSerializer, PlainValidator, TypeAdapter

from mechanisms.schema.model import Schema
from mechanisms.storage.partition import Partition


@dataclass(frozen=True)
class Sensitivity:
    """How far adding or removing one person can move an answer."""

    l1: float
    l2: float


ONE_PERSON = Sensitivity(l1=1, l2=1)  # of counts to which a person adds one, in one cell

_NAMES: dict[type, str] = {}
DEFINERS: list[Callable[[], object]] = []
"""Each imports more kinds of query. They are called before a name is refused."""


class Query(ABC):
    """A frozen dataclass of JSON values. Its answer over a data set is the sum of its answers over the partitions.

    Each kind is given a `name` in its class statement. Journals and other nodes know it by that name, so the name
    never changes, wherever the class moves. Some names look like module paths, but none is ever imported.
    """

    def __init_subclass__(cls, name: str | None = None) -> None:
        if name in _NAMES.values():
            raise TypeError(f"Two kinds of query are named {name}.")
        if name:
            _NAMES[cls] = name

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
        return {"kind": _NAMES[kind], "values": _adapter(kind).dump_python(self, mode="json")}

    @staticmethod
    def from_json(data: dict[str, Any]) -> "Query":
        if data["kind"] not in _NAMES.values():
            for define in DEFINERS:
                define()
        known = {name: kind for kind, name in _NAMES.items()}
        if data["kind"] not in known:
            raise ValueError(f"{data['kind']} does not name a kind of query.")
        query: Query = _adapter(known[data["kind"]]).validate_python(data["values"])
        return query


def _read_query(given: Any) -> Query:
    return given if isinstance(given, Query) else Query.from_json(given)


InnerQuery = Annotated[Any, PlainValidator(_read_query), PlainSerializer(lambda query: query.to_json())]
"""A query of any kind, as a value of another."""


@cache
def _adapter(kind: type) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


@dataclass(frozen=True)
class HeadCount(Query, name="mechanisms.privacy.queries.HeadCount"):
    """The number of people. One person moves it by one."""

    label = "head count"

    def shape(self, schema: Schema) -> tuple[int, ...]:
        return ()

    def sensitivity(self, schema: Schema) -> Sensitivity:
        return ONE_PERSON

    def answer(self, partition: Partition) -> np.ndarray:
        return np.array(np.count_nonzero(partition.rows_of_person))
