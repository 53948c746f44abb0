"""The parts of a schema: its fields, and the keys `privacy` and `mobility`."""

from collections.abc import Iterable, Mapping
from itertools import pairwise
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np
import pyarrow as pa
import pydantic
from pydantic.alias_generators import to_camel

from mechanisms.schema import standard
from mechanisms.schema.number_line import FieldType, checked_number
from mechanisms.schema.prefixes import STAR, category_indices

MAX_CATEGORIES = 2_000
MAX_CODES = 20
MAX_ROWS_PER_PERSON = 100_000
MAX_LISTING_SHARE = 0.9
OTHER = "other"  # the one value that stands for every category outside the domain

Bound = pydantic.StrictInt | pydantic.StrictFloat | str


def _known_zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ValueError(f'"{name}" is not a time zone such as America/New_York') from None
    return name


Zone = Annotated[str, pydantic.AfterValidator(_known_zone)]


class Part(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(
        frozen=True, extra="forbid", alias_generator=to_camel, populate_by_name=True, coerce_numbers_to_str=True
    )

    @classmethod
    def names(cls) -> list[str]:
        return [field.alias or name for name, field in cls.model_fields.items()]


class Constraints(Part):
    """A column's public domain."""

    enum: Annotated[tuple[str, ...], pydantic.Field(min_length=1, max_length=MAX_CATEGORIES)] | None = None
    minimum: Bound | None = None
    maximum: Bound | None = None
    exclusive_minimum: Bound | None = None
    exclusive_maximum: Bound | None = None
    """A schema turns these two into the nearest bounds that are inclusive."""
    required: bool = False

    @property
    def states_a_domain(self) -> bool:
        return (self.enum, self.minimum, self.maximum) != (None, None, None)

    @pydantic.model_validator(mode="before")
    @classmethod
    def _without_unused_keys(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return given
        return {key: value for key, value in given.items() if key not in standard.UNUSED_KEYS and ":" not in key}


class MadeFrom(Part):
    """The file's columns that give a field's values: a date and a clock, or points such as POINT(4.9 52.4)."""

    date: str | None = None
    clock: str | None = None
    latitude: str | None = None
    longitude: str | None = None

    @property
    def columns(self) -> list[str]:
        return list(self.model_dump(exclude_none=True).values())


def _is_starred(name: str) -> bool:
    return len(name) > 1 and name.endswith(STAR)


def _with_groups_in_enum(keys: dict[str, Any]) -> dict[str, Any]:
    """A schema need not list a group twice."""
    groups, constraints = keys.get("prefixGroups"), keys.get("constraints")
    if not (groups and isinstance(groups, list) and isinstance(constraints, Mapping)):
        return keys
    if not isinstance(named := constraints.get("enum") or [], list | tuple):
        return keys
    return keys | {"constraints": {**constraints, "enum": [*named, *(name for name in groups if name not in named)]}}


class Field(Part):
    name: Annotated[str, pydantic.StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]
    type: FieldType = "string"
    format: str = "default"
    title: str = ""
    description: str = ""
    decimal_char: Literal[".", ","] | None = None
    group_char: Annotated[str, pydantic.StringConstraints(pattern=r"^\D?$")] | None = None
    bare_number: bool = True
    true_values: tuple[str, ...] = ("true", "yes", "1")
    false_values: tuple[str, ...] = ("false", "no", "0")
    missing_values: tuple[str, ...] | None = None
    """In place of the schema's."""
    latest_year: Annotated[int, pydantic.Field(ge=100, le=9999)] | None = None
    """A year of two digits lies in the hundred years that end with this one."""
    written_in: Zone | None = None
    """The zone of times that have no offset, where it is not the schema's."""
    made_from: MadeFrom | None = None
    category_labels: tuple[tuple[str, str], ...] = ()
    categories_ordered: bool = False
    prefix_groups: tuple[str, ...] = ()
    """The categories, such as E11*, that stand for every value with that prefix which has no narrower category."""
    constraints: Constraints = Constraints()
    codes: Annotated[tuple[Bound, ...], pydantic.Field(max_length=MAX_CODES)] = ()
    """Values outside the bounds that are kept as they are, such as 9999-12-31 for "still open"."""

    @pydantic.model_validator(mode="before")
    @classmethod
    def _from_the_standard(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return given
        own = {*cls.model_fields, *cls.names(), "categories", "usualRange"}
        elsewhere = [*Constraints.names(), *Privacy.names(), "privacy", "mobility"]
        return _with_groups_in_enum(standard.without_custom_keys(standard.field_keys(given), own, elsewhere))

    @pydantic.model_validator(mode="after")
    def _without_what_says_nothing(self) -> Self:
        named = self.constraints.enum or ()
        labels = dict(self.category_labels)
        object.__setattr__(self, "category_labels", tuple((name, labels[name]) for name in named if name in labels))
        groups = set(self.prefix_groups)
        object.__setattr__(self, "prefix_groups", tuple(name for name in named if name in groups))
        if OTHER in named and self.missing_values == ("",):
            object.__setattr__(self, "missing_values", None)
        return self

    @pydantic.model_validator(mode="after")
    def _has_groups_that_can_be_written(self) -> Self:
        for group in self.prefix_groups:
            if self.type != "string":
                raise ValueError(f'Column "{self.name}" has the group "{group}", which is text. Set its type to string')
            if not _is_starred(group):
                raise ValueError(f'Column "{self.name}" has the group "{group}". Write a prefix and a star, as in E11*')
        return self

    @property
    def is_category(self) -> bool:
        return self.type in ("string", "boolean") or self.constraints.enum is not None

    @property
    def is_number(self) -> bool:
        """Whether its places on the number line are its values, as they are not for dates, months and times."""
        return self.type in ("integer", "number") and not self.is_category

    @property
    def is_time(self) -> bool:
        """Whether it is days or seconds since 1970."""
        return self.type in ("date", "datetime")

    @property
    def has_period(self) -> bool:
        """Whether a later version is expected to run past its maximum."""
        return self.is_time or self.type == "yearmonth"

    @property
    def is_whole(self) -> bool:
        """Whether its values are whole numbers on the number line."""
        return self.type != "number"

    @property
    def time_format(self) -> str | None:
        """The `strptime` pattern, if the schema gives one."""
        takes_one = self.is_time or self.type in ("time", "yearmonth")
        return self.format.removeprefix("fmt:") if takes_one and "%" in self.format else None

    @property
    def is_declared(self) -> bool:
        if self.is_category:
            return self.type == "boolean" or self.constraints.enum is not None
        return self.type == "time" or (self.constraints.minimum is not None and self.constraints.maximum is not None)

    @property
    def categories(self) -> tuple[str, ...]:
        """The values that a category column can take, with "other" where a value could be unknown."""
        if self.type == "boolean":
            return ("false", "true")
        named = self.constraints.enum or ()
        return named if OTHER in named else (*named, OTHER)

    @property
    def category_numbers(self) -> list[float] | None:
        """The enum of an integer or a number column, as numbers. None if it holds anything else."""
        if self.type not in ("integer", "number") or self.constraints.enum is None:
            return None
        try:
            numbers = [checked_number(float(name), self.is_whole) for name in self.constraints.enum]
        except ValueError:
            return None
        pairs = zip(self.constraints.enum, numbers, strict=True)
        return [int(number) if self.is_whole or name.lstrip("-").isdecimal() else number for name, number in pairs]

    @property
    def categories_alone(self) -> tuple[str, ...]:
        """How a condition names each category alone. There `E11*` takes in E11.9, and `other E11*` does not."""
        ordered, groups = sorted(self.categories), set(self.prefix_groups)
        neighbours = [*pairwise(ordered), *pairwise(reversed(ordered))]  # names with one prefix stand together
        wide = {name for name, beside in neighbours if name in groups and beside.startswith(name[:-1])}
        return tuple(f"{OTHER} {name}" if name in wide else name for name in self.categories)

    def indices_of(self, texts: pa.Array) -> np.ndarray:
        """Each text's index in `categories`, by its name or else by its group; -1 where it has neither."""
        return category_indices(texts, self.categories, self.prefix_groups)

    def naming(self, wanted: Iterable[str]) -> "Field":
        """With the categories that a condition names too. A new one that ends in a star is a group."""
        known = self.constraints.enum or ()
        plain = set(known).difference(self.prefix_groups)
        alone = {name: name.removeprefix(f"{OTHER} ") for name in wanted}
        named = {bare if _is_starred(bare) and not plain & {name, bare} else name for name, bare in alone.items()}
        groups = {*self.prefix_groups, *filter(_is_starred, named.difference(known))}
        names = sorted([*named, *[name for name in known if name not in named][: MAX_CATEGORIES - len(named)]])
        kept = tuple(name for name in names if name in groups)
        return self.constrained(enum=tuple(names)).model_copy(update={"prefix_groups": kept})

    def constrained(self, **changes: Any) -> "Field":
        return self.model_copy(update={"constraints": self.constraints.model_copy(update=changes)})


class Privacy(Part):
    person: str | None = None
    max_rows_per_person: Annotated[int, pydantic.Field(ge=1, le=MAX_ROWS_PER_PERSON)] | None = None
    each_row_is_a_person: pydantic.StrictBool = False
    """The provider's word that rows are different people, although a column that looks like an id repeats."""
    listing_share: Annotated[float, pydantic.Field(ge=0.001, le=MAX_LISTING_SHARE)] | None = None
    """The share of the cap to spend on finding domains. By default it follows from the noisy head count."""
    declared: tuple[str, ...] | None = None
    """Set by a listing: the columns whose domain came from the provider, wholly or in part, outside the guarantee."""
    narrowed: bool = False
    """Set where a schema with rules is cut to one period, in which a rule's "if" may rightly never hold."""

    @pydantic.model_validator(mode="before")
    @classmethod
    def _has_a_person_to_limit(cls, given: Any) -> Any:
        if isinstance(given, Mapping) and given.get("maxRowsPerPerson") not in (None, 1) and not given.get("person"):
            raise ValueError("maxRowsPerPerson needs the person column. Name it in privacy.person")
        return given

    @pydantic.model_validator(mode="after")
    def _names_the_person_once(self) -> Self:
        if self.person and self.each_row_is_a_person:
            raise ValueError("eachRowIsAPerson is for a table with no person column. Remove it, or privacy.person")
        return self


class Mobility(Part):
    time: str
    latitude: str
    longitude: str
    timezone: Zone = "UTC"
    mode: str | None = None
    tower: str | None = None
    """The column of tower ids, in a file that has those in place of coordinates."""
    end_time: str | None = None
    end_latitude: str | None = None
    end_longitude: str | None = None
    """In a file with one trip a row. `time`, `latitude` and `longitude` are then its start."""
    end_tower: str | None = None

    @pydantic.model_validator(mode="after")
    def _has_a_whole_end(self) -> Self:
        ends = {"endTime": self.end_time, "endLatitude": self.end_latitude, "endLongitude": self.end_longitude}
        lacking = [key for key, name in ends.items() if name is None]
        if lacking and (len(lacking) < len(ends) or self.end_tower):
            raise ValueError(f"A trip's end needs a time, a latitude and a longitude. Add {' and '.join(lacking)}")
        if not lacking and (self.tower is None) != (self.end_tower is None):
            raise ValueError("A trip between stations needs the station at each end. Give both tower and endTower")
        return self

    @property
    def ends(self) -> dict[str, str]:
        """Each column of a trip's start, with that of its end. It is empty for records."""
        pairs = (self.time, self.end_time), (self.latitude, self.end_latitude), (self.longitude, self.end_longitude)
        return {start: end for start, end in pairs if end is not None}

    @property
    def degrees(self) -> tuple[str | None, ...]:
        return self.latitude, self.longitude, self.end_latitude, self.end_longitude

    @property
    def row_noun(self) -> str:
        return "record" if self.end_time is None else "trip"
