"""What a provider states about the rows, as it is written: the keys `rules` and `history`."""

import json
from collections.abc import Mapping
from typing import Annotated, Any, Self

import pydantic

from mechanisms.schema.fields import Part

MAX_RULES = 200
Condition = dict[str, Any]
_SHAPES = 'a rule is {"if": CONDITION, "then": CONDITION} or {"ordered": [COLUMN, COLUMN]}'


class History(Part):
    """What is None is found privately."""

    order: str | None = None
    """The column that orders a person's rows."""
    fixed: tuple[str, ...] | None = None
    """The columns that never change within a person."""


class StatedRule(Part):
    given: Annotated[Condition | None, pydantic.Field(alias="if")] = None
    then: Condition | None = None
    ordered: tuple[str, str] | None = None

    @pydantic.model_validator(mode="before")
    @classmethod
    def _has_one_shape(cls, given: Any) -> Any:
        if isinstance(given, Mapping):
            keys = {"if" if key == "given" else key for key, value in given.items() if value is not None}
            pair = given.get("ordered")
            if keys == {"if", "then"} or (keys == {"ordered"} and isinstance(pair, list | tuple) and len(pair) == 2):
                return given
        raise ValueError(_SHAPES)

    @pydantic.model_validator(mode="after")
    def _can_be_stored(self) -> Self:
        try:
            is_fine = "\\u0000" not in json.dumps(self.conditions, allow_nan=False)
        except (TypeError, ValueError):
            is_fine = False
        if not is_fine:
            raise ValueError("a rule's values are finite numbers, true, false, null, or text with no null character")
        return self

    def __hash__(self) -> int:
        return hash(frozenset(self.columns))

    @property
    def conditions(self) -> tuple[Condition, Condition]:
        return self.given or {}, self.then or {}

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys([*(self.given or ()), *(self.then or ()), *(self.ordered or ())]))
