"""What a release needs from a mobility model, whichever method fitted it."""

from dataclasses import dataclass
from typing import Any, Protocol, Self

import numpy as np

from mechanisms.schema.model import Schema


@dataclass(frozen=True)
class Records:
    person: np.ndarray
    """Numbered from 0."""
    local: np.ndarray
    """Seconds on the local clock."""
    position: np.ndarray
    """A row of (x, y) for each record."""


class MobilityModel(Protocol):
    @property
    def schema(self) -> Schema: ...

    @property
    def people(self) -> int:
        """A noisy head count."""

    @property
    def records_a_day(self) -> float:
        """About the mean of a made-up person, and no less."""

    def commutes(self, people: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """The homes and the workplaces of new people, as rows of (x, y)."""

    def records(self, people: int, days: range, most_a_day: int, rng: np.random.Generator) -> Records:
        """The records of new people on local `days`, in any order."""

    def hourly_density(self) -> tuple[np.ndarray, np.ndarray]:
        """Cells as rows of (west, south, east, north) in the unit square, and for each hour the share in each cell."""

    def to_json(self) -> dict[str, Any]: ...

    @classmethod
    def from_json(cls, schema: Schema, written: dict[str, Any]) -> Self: ...
