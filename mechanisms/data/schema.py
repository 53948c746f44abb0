"""The schema: a Frictionless Table Schema with the keys `privacy` and `mobility`.

Numbers, dates and times all lie on one number line: a date is days since 1970, and a time is seconds since 1970 in UTC.
"""

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import pydantic
from pydantic.alias_generators import to_camel

from mechanisms.errors import InputError, explain

MAX_COLUMNS = 500
MAX_CATEGORIES = 2_000
MAX_CODES = 20
MAX_ROWS_PER_PERSON = 1_000
MAX_LISTING_SHARE = 0.9
MAX_MAGNITUDE = 1e15  # below 2**53, so every integer within it is an exact float
DEFAULT_ROWS_PER_PERSON = 5
SECONDS_A_DAY = 86_400
EPOCH_TICKS = {"%s": 1, "%Q": 1_000}
"""The formats of Unix time, with their ticks a second."""
OTHER = "other"
"""The one value that stands for every category outside the domain."""

Kind = Literal["table", "mobility"]
FieldType = Literal["string", "integer", "number", "boolean", "date", "datetime"]
Bound = pydantic.StrictInt | pydantic.StrictFloat | str

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
# Frictionless keys that change neither how a row is read nor what is public.
_UNUSED_KEYS = frozenset(
    {"$schema", "primaryKey", "foreignKeys", "uniqueKeys", "fieldsMatch", "example", "rdfType", "bareNumber"}
    | {"unique", "pattern", "minLength", "maxLength"}
)


class _Part(pydantic.BaseModel):
    # An unknown key is refused, since a misspelt "privacy" would silently protect rows in place of people.
    model_config = pydantic.ConfigDict(
        frozen=True, extra="forbid", alias_generator=to_camel, populate_by_name=True, coerce_numbers_to_str=True
    )

    @pydantic.model_validator(mode="before")
    @classmethod
    def _without_unused_keys(cls, given: Any) -> Any:
        return {k: v for k, v in given.items() if k not in _UNUSED_KEYS} if isinstance(given, Mapping) else given


class Constraints(_Part):
    """A column's public domain."""

    enum: Annotated[tuple[str, ...], pydantic.Field(min_length=1, max_length=MAX_CATEGORIES)] | None = None
    minimum: Bound | None = None
    maximum: Bound | None = None
    required: bool = False


class Field(_Part):
    name: Annotated[str, pydantic.StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]
    type: FieldType = "string"
    format: str = "default"
    title: str = ""
    description: str = ""
    decimal_char: Literal[".", ","] | None = None
    group_char: Literal[".", ",", " ", "'"] | None = None
    true_values: tuple[str, ...] = ("true", "yes", "1")
    false_values: tuple[str, ...] = ("false", "no", "0")
    constraints: Constraints = Constraints()
    codes: Annotated[tuple[Bound, ...], pydantic.Field(max_length=MAX_CODES)] = ()
    """Values outside the bounds that are kept as they are, such as 9999-12-31 for "still open"."""

    @pydantic.model_validator(mode="before")
    @classmethod
    def _with_usual_range(cls, given: Any) -> Any:
        """The way back from `Schema._as_published`."""
        if not isinstance(given, Mapping) or "usualRange" not in given:
            return given
        rest, constraints = dict(given), given.get("constraints", {})
        usual = rest.pop("usualRange")
        if not isinstance(usual, list | tuple) or len(usual) != 2 or not isinstance(constraints, Mapping):
            raise ValueError("usualRange needs a minimum and a maximum, such as [0, 100]")
        return rest | {"constraints": {**constraints, "minimum": usual[0], "maximum": usual[1]}}

    @property
    def is_category(self) -> bool:
        return self.type in ("string", "boolean") or self.constraints.enum is not None

    @property
    def is_time(self) -> bool:
        return self.type in ("date", "datetime")

    @property
    def is_whole(self) -> bool:
        """Whether its values are whole numbers on the number line."""
        return self.type != "number"

    @property
    def time_format(self) -> str | None:
        """The `strptime` pattern, if the schema gives one."""
        return self.format.removeprefix("fmt:") if self.is_time and "%" in self.format else None

    @property
    def is_declared(self) -> bool:
        if self.is_category:
            return self.type == "boolean" or self.constraints.enum is not None
        return self.constraints.minimum is not None and self.constraints.maximum is not None

    @property
    def categories(self) -> tuple[str, ...]:
        """The values that a category column can take, with "other" where a value could be unknown."""
        if self.type == "boolean":
            return ("false", "true")
        named = self.constraints.enum or ()
        return named if OTHER in named else (*named, OTHER)

    def constrained(self, **changes: Any) -> "Field":
        return self.model_copy(update={"constraints": self.constraints.model_copy(update=changes)})


class Privacy(_Part):
    person: str | None = None
    max_rows_per_person: Annotated[int, pydantic.Field(ge=1, le=MAX_ROWS_PER_PERSON)] | None = None
    each_row_is_a_person: pydantic.StrictBool = False
    """The provider's word that rows are different people, although a column that looks like an id repeats."""
    listing_share: Annotated[float, pydantic.Field(ge=0.001, le=MAX_LISTING_SHARE)] | None = None
    """The share of the cap to spend on finding domains. By default it follows from the noisy head count."""
    declared: tuple[str, ...] | None = None
    """Set by a listing: the columns whose domain came from the provider, wholly or in part, outside the guarantee."""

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


class Mobility(_Part):
    time: str
    latitude: str
    longitude: str
    timezone: str = "UTC"
    mode: str | None = None
    tower: str | None = None
    """The column of tower ids, in a file that has those in place of coordinates."""

    @pydantic.field_validator("timezone")
    @classmethod
    def _is_a_zone(cls, name: str) -> str:
        try:
            ZoneInfo(name)
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise ValueError(f'"{name}" is not a time zone such as America/New_York') from None
        return name


class Schema(_Part):
    fields: Annotated[tuple[Field, ...], pydantic.Field(min_length=1, max_length=MAX_COLUMNS)]
    missing_values: tuple[str, ...] = ("",)
    privacy: Privacy = Privacy()
    mobility: Mobility | None = None
    name: str = ""
    title: str = ""
    description: str = ""

    @classmethod
    def parse(cls, given: str | bytes | Mapping[str, Any]) -> Self:
        """Read a schema from JSON text or a dictionary."""
        try:
            return cls.model_validate(given) if isinstance(given, Mapping) else cls.model_validate_json(given)
        except pydantic.ValidationError as error:
            raise InputError(f"The schema is not valid. {explain(error)}", "schema") from None

    def to_dict(self) -> dict[str, Any]:
        written = self.model_dump(mode="json", by_alias=True, exclude_defaults=True)
        written["fields"] = [
            self._as_published(field, {"name": field.name, "type": field.type, **rest})
            for field, rest in zip(self.fields, written["fields"], strict=True)
        ]
        if self.mobility:
            written["privacy"].pop("maxRowsPerPerson", None)
            written["mobility"] = self.mobility.model_dump(exclude_none=True)
        return written

    def _as_published(self, field: Field, written: dict[str, Any]) -> dict[str, Any]:
        """Other programs take the constraints to hold for every value, so those take in the codes."""
        if field.is_category or not field.is_declared or not (field.codes or self._crosses_180(field)):
            return written
        usual = [written["constraints"][end] for end in ("minimum", "maximum")]
        every = sorted([*usual, *written.get("codes", ())], key=lambda bound: self._position(field, bound))
        low, high = (-180, 180) if self._crosses_180(field) else (every[0], every[-1])
        return written | {
            "constraints": written["constraints"] | {"minimum": low, "maximum": high},
            "usualRange": usual,
        }

    def __getitem__(self, name: str) -> Field:
        for field in self.fields:
            if field.name == name:
                return field
        raise KeyError(name)

    @property
    def kind(self) -> Kind:
        return "mobility" if self.mobility else "table"

    @property
    def person(self) -> str | None:
        return self.privacy.person

    @property
    def max_rows(self) -> int:
        """The most rows that one person has in a stored table."""
        if self.mobility:
            raise TypeError("Mobility is stored whole, so each query must bound each person itself.")
        return (self.privacy.max_rows_per_person or DEFAULT_ROWS_PER_PERSON) if self.person else 1

    @property
    def zone(self) -> ZoneInfo:
        """Local time, and the zone of times that have none."""
        return ZoneInfo(self.mobility.timezone if self.mobility else "UTC")

    @property
    def columns(self) -> tuple[Field, ...]:
        """Every field but the person."""
        return tuple(field for field in self.fields if field.name != self.person)

    @property
    def undeclared(self) -> tuple[Field, ...]:
        return tuple(field for field in self.columns if not field.is_declared)

    def limits(self, name: str) -> tuple[float, float]:
        """A column's bounds on the number line, infinite where undeclared. A box that crosses 180° ends above 180."""
        field = self[name]
        low, high = field.constraints.minimum, field.constraints.maximum
        return (
            -math.inf if low is None else self._position(field, low),
            math.inf if high is None else self._position(field, high) + 360 * self._crosses_180(field),
        )

    def codes(self, name: str) -> list[float]:
        """The places of a column's codes that lie outside its bounds, in rising order."""
        low, high = self.limits(name)
        return sorted({at for code in self[name].codes if not low <= (at := self._position(self[name], code)) <= high})

    def is_longitude(self, name: str) -> bool:
        return self.mobility is not None and name == self.mobility.longitude

    def _crosses_180(self, field: Field) -> bool:
        """As in GeoJSON, such a box has its western edge above its eastern one."""
        west, east = field.constraints.minimum, field.constraints.maximum
        if west is None or east is None or not self.is_longitude(field.name):
            return False
        return self._position(field, west) > 0 > self._position(field, east)

    def declaring(self, names: Iterable[str]) -> "Schema":
        """With these columns too among those whose domain came from the provider."""
        declared = {*(self.privacy.declared or ()), *names}
        ordered = tuple(field.name for field in self.columns if field.name in declared)
        return self.model_copy(update={"privacy": self.privacy.model_copy(update={"declared": ordered})})

    def spell(self, name: str, position: float) -> Bound:
        """A place on the number line as a schema writes it."""
        field = self[name]
        if field.type == "date":
            return (_EPOCH + timedelta(days=position)).date().isoformat()
        if field.type == "datetime":
            return (_EPOCH + timedelta(seconds=position)).isoformat()
        return int(position) if field.is_whole else float(position)

    def public(self) -> "Schema":
        """Without the spellings that only ingest needs, which a proposal may have taken from someone's row."""
        spellings = {"decimal_char", "group_char", "true_values", "false_values"}
        hidden = {
            at: spellings | ({"format"} if field.time_format in EPOCH_TICKS else set())
            for at, field in enumerate(self.fields)
        }
        return Schema.parse(
            self.model_dump(exclude={"missing_values": True, "privacy": {"listing_share"}, "fields": hidden})
        )

    def words(self) -> str:
        """What a search of the catalogue can find in it."""
        texts = (text for f in self.fields for text in (f.name, f.title, f.description, *(f.constraints.enum or ())))
        return " ".join(dict.fromkeys(word for text in texts for word in text.replace("\0", " ").split()))

    def with_fields(self, fields: list[Field]) -> "Schema":
        return Schema.parse({**dict(self), "fields": fields})

    def extended_until(self, end: str | None) -> "Schema":
        """The schema of a later version, whose dates and times may run to the ISO date `end`, inclusive."""
        if not end:
            return self
        try:
            day = datetime.strptime(end, "%Y-%m-%d").replace(tzinfo=self.zone)
        except ValueError:
            raise InputError(f'"{end}" is not a date such as 2025-01-31.', "period_end") from None
        ends = {"date": day.date().isoformat(), "datetime": day.replace(hour=23, minute=59, second=59).isoformat()}
        if not any(field.is_time for field in self.columns):
            raise InputError("This data set has no date or time column, so it has no period to extend.", "period_end")
        return self.with_fields(
            [
                field.constrained(maximum=ends[field.type])
                if field.is_time and self._position(field, ends[field.type]) > self.limits(field.name)[1]
                else field
                for field in self.fields
            ]
        )

    def _position(self, field: Field, bound: Bound) -> float:
        try:
            if not field.is_time:
                return _checked_number(float(bound), field.is_whole)
            moment = _moment(str(bound), field.time_format)
        except re.error:
            raise ValueError(f'Column "{field.name}" has a format that names one part of a time twice') from None
        except (ValueError, OverflowError):
            raise ValueError(f'Column "{field.name}" has the bound {bound}, which is no usable {field.type}') from None
        if field.type == "date":
            return float((moment.date() - _EPOCH.date()).days)
        return float(math.floor((moment if moment.tzinfo else moment.replace(tzinfo=self.zone)).timestamp()))

    @pydantic.model_validator(mode="after")
    def _check(self) -> Self:
        for name, uses in Counter(field.name.casefold() for field in self.fields).items():
            if uses > 1:
                raise ValueError(f'Column "{name}" is listed {uses} times')
        if self.person is not None:
            self._check_person(self.person)
        if not self.columns:
            raise ValueError("It needs a column besides the person")
        for field in self.columns:
            self._check_domain(field)
        if self.mobility:
            self._check_mobility(self.mobility)
            # No product reads another column, so none is stored, published or searched for its domain.
            used = {self.person, *self.mobility.model_dump(exclude={"timezone", "tower"}).values()}
            object.__setattr__(self, "fields", tuple(field for field in self.fields if field.name in used))
        return self

    def _check_mobility(self, roles: Mobility) -> None:
        if self.person is None:
            raise ValueError("Mobility data needs a person column. Name it in privacy.person")
        types = {field.name: "category" if field.is_category else field.type for field in self.columns}
        needs = {"time": "datetime", "latitude": "number", "longitude": "number", "mode": "category"}
        for role, needed in needs.items():
            if (name := getattr(roles, role)) is not None and types.get(name) != needed:
                raise ValueError(f'mobility.{role} is "{name}", which must be a {needed} column among the fields')
        if roles.tower in (self.person, roles.time, roles.latitude, roles.longitude, roles.mode or ""):
            raise ValueError(f'mobility.tower is "{roles.tower}", which already has another use')
        if roles.latitude == roles.longitude:
            raise ValueError("mobility.latitude and mobility.longitude must be different columns")
        for name, widest in ((roles.latitude, 90), (roles.longitude, 180)):
            low, high = self.limits(name)
            high -= 360 * self._crosses_180(self[name])
            if low == high or any(widest < abs(limit) < math.inf for limit in (low, high)):
                raise ValueError(f'Column "{name}" needs two different bounds within ±{widest}. Are the two swapped?')

    def _check_person(self, person: str) -> None:
        if person not in (field.name for field in self.fields):
            raise ValueError(f'The person column "{person}" is not among the fields')
        domain = self[person].constraints
        if (domain.enum, domain.minimum, domain.maximum) != (None, None, None):
            raise ValueError(f'The person column "{person}" cannot have a public domain. Remove its constraints')

    def _check_domain(self, field: Field) -> None:
        domain = field.constraints
        if field.decimal_char and field.decimal_char == field.group_char:
            raise ValueError(f'Column "{field.name}" has the same decimalChar and groupChar')
        if field.codes and (field.is_category or self.mobility):
            raise ValueError(f'Column "{field.name}" has codes, which only the numbers and times of a table take')
        for code in field.codes:
            self._position(field, code)
        if domain.enum is not None:
            if field.is_time or field.type == "boolean":
                raise ValueError(f'Column "{field.name}" is a {field.type}, which takes no enum')
            if len(set(domain.enum)) < len(domain.enum) or "" in domain.enum:
                raise ValueError(f'Column "{field.name}" has a blank or repeated category')
        elif field.is_category:
            if domain.minimum is not None or domain.maximum is not None:
                raise ValueError(f'Column "{field.name}" is a {field.type}, which takes no bounds')
        elif (limits := self.limits(field.name))[0] > limits[1]:
            raise ValueError(f'Column "{field.name}" has a minimum above its maximum')


def _checked_number(value: float, whole: bool) -> float:
    if not abs(value) <= MAX_MAGNITUDE or (whole and not value.is_integer()):
        raise ValueError(value)
    return value


def _moment(text: str, pattern: str | None) -> datetime:
    """A bound is written in its column's format or in ISO 8601."""
    if pattern:
        try:
            return datetime.strptime(text, pattern)
        except ValueError:
            pass
    return datetime.fromisoformat(text)
