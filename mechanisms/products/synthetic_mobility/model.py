"""What a release needs from a mobility model, whichever method fitted it."""

from abc import ABC, abstractmethod
from dataclasses import asdict, dataclass, field, fields
from typing import Any, Self

import numpy as np

from mechanisms.geo.grid import Grid
from mechanisms.geo.ground import NO_GROUND, Ground
from mechanisms.privacy.budget import Budget
from mechanisms.privacy.curator import Measurer
from mechanisms.schema.model import Schema


@dataclass(frozen=True)
class Records:
    person: np.ndarray
    """Numbered from 0."""
    local: np.ndarray
    """Seconds on the local clock."""
    position: np.ndarray
    """A row of (x, y) for each record."""
    are_trips: bool = False
    """Whether they come in pairs, as the start and the end of a trip."""


@dataclass(frozen=True)
class MobilityModel(ABC):
    schema: Schema
    people: int
    """A noisy head count."""
    spots: np.ndarray = field(default_factory=lambda: np.empty((0, 2)), kw_only=True)
    """Rows of (x, y). If there are any, every record lies on one."""

    @property
    @abstractmethod
    def records_a_day(self) -> float:
        """About the mean of a made-up person, and no less."""

    @abstractmethod
    def commutes(self, people: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """The homes and the workplaces of new people, as rows of (x, y)."""

    @abstractmethod
    def records(self, people: int, days: range, most_a_day: int, rng: np.random.Generator) -> Records:
        """The records of new people on local `days`, in any order, though by person and time is quickest to write."""

    @abstractmethod
    def hourly_density(self) -> tuple[np.ndarray, np.ndarray]:
        """Cells as rows of (west, south, east, north) in the unit square, and for each hour the share in each cell."""

    def to_json(self) -> dict[str, Any]:
        values = {each.name: getattr(self, each.name) for each in fields(self) if each.name != "schema"}
        return {
            name: asdict(value) if isinstance(value, Grid) else np.asarray(value).tolist()
            for name, value in values.items()
        }

    @classmethod
    def from_json(cls, schema: Schema, written: dict[str, Any]) -> Self:
        grids = {name: Grid(**value) for name, value in written.items() if isinstance(value, dict)}
        arrays = {name: np.array(value) for name, value in written.items() if isinstance(value, list)}
        values: dict[str, Any] = {**written, **grids, **arrays}
        return cls(schema, **values)


@dataclass(frozen=True)
class Survey(ABC):
    """All that a method has measured. Only the last stage's is made into a model."""

    ground: Ground = field(default_factory=lambda: NO_GROUND, kw_only=True)

    @abstractmethod
    def extended(self, curator: Measurer, spent: Budget, budget: Budget, rng: np.random.Generator) -> "Survey": ...

    @abstractmethod
    def model(self, rng: np.random.Generator) -> MobilityModel: ...
