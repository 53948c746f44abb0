"""What a person asks and is answered. No id or position shows in a repr or in an error."""

import unicodedata
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Self

import pydantic

from mechanisms.geo.places import Place

MAX_RADIUS = 10_000
MAX_NEAREST = 100
MAX_K = 100


@lru_cache(maxsize=10_000)
def folded(category: str) -> str:
    """Categories match in any letter case, however their accents were typed."""
    return unicodedata.normalize("NFKC", category).casefold().strip()


class _Message(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, hide_input_in_errors=True)


class Position(_Message):
    latitude: float = pydantic.Field(ge=-90, le=90, strict=True, repr=False)
    longitude: float = pydantic.Field(ge=-180, le=180, strict=True, repr=False)


class Query(_Message):
    category: str | None = pydantic.Field(default=None, min_length=1, max_length=200)
    radius: float | None = pydantic.Field(default=None, gt=0, strict=True, description="In metres.")
    nearest: int | None = pydantic.Field(default=None, ge=1, strict=True)

    @pydantic.field_validator("category")
    @classmethod
    def _in_any_case(cls, category: str | None) -> str | None:
        return category and folded(category)

    @pydantic.model_validator(mode="after")
    def _asks_one_thing(self) -> Self:
        if (self.radius is None) == (self.nearest is None):
            raise ValueError("Give exactly one of radius and nearest")
        return self


class Ask(_Message):
    id: str = pydantic.Field(min_length=1, max_length=200, repr=False)
    position: Position
    time: pydantic.AwareDatetime
    query: Query
    speed: float | None = pydantic.Field(default=None, ge=0, le=1_000, strict=True, description="In metres a second.")
    mode: str | None = pydantic.Field(default=None, max_length=200)
    k: int | None = pydantic.Field(default=None, ge=1, le=MAX_K, strict=True, description="Raises the gateway's k.")


@dataclass(frozen=True)
class Found(Place):
    distance: float = field(repr=False)  # in metres; three of them would give the position away


@dataclass(frozen=True)
class Answer:
    places: list[Found] = field(repr=False)  # nearest first, then by id
    from_cache: bool
    """Otherwise it waited for the location server."""
    fallback: bool = False
    """It waited, and fewer than k people were in the tiles that were fetched."""
