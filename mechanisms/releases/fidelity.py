"""What a comparison with the raw data is given, and what it says."""

from collections.abc import Callable, Iterator, Sequence
from typing import Protocol, TypeVar

import numpy as np
import pydantic

from mechanisms.privacy.queries import Query
from mechanisms.schema.model import Schema
from mechanisms.storage.partition import Partition

T = TypeVar("T")


class RawData(Protocol):
    """What the provider's own report lends to a comparison."""

    schema: Schema

    def sums(self, queries: Sequence[Query]) -> list[np.ndarray]: ...

    def each(self, work: Callable[[Partition], T]) -> Iterator[T]: ...


class Figure(pydantic.BaseModel):
    name: str
    value: float
    explanation: str = ""
    is_share: bool = True


class Beside(pydantic.BaseModel):
    name: str
    real: float
    made_up: float
    is_share: bool = False


class Report(pydantic.BaseModel):
    figures: list[Figure]
    columns: list[Figure] = []
    """Each column's own error, where the product has columns."""
    histories: list[Beside] = []
    """Figures of the real people and of the made-up ones, where people have several rows."""
    trips: list[Beside] = []
    """Figures of the real trips and of the made-up ones."""


def misplaced(real: np.ndarray, copy: np.ndarray) -> float:
    """The total variation distance between two sets of counts."""
    return float(np.abs(real / max(real.sum(), 1) - copy / max(copy.sum(), 1)).sum() / 2)
