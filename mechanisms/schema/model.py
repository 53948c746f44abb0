"""The schema: a Frictionless Table Schema with the keys `privacy` and `mobility`.

Numbers, dates and times all lie on one number line. A date is days since 1970, a month is months since 1970, a datetime
is seconds since 1970 in UTC, and a time of day is seconds since midnight.
"""

import math
import re
from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime, time, timedelta
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np
import pydantic
from pydantic.alias_generators import to_camel

from mechanisms.errors import InputError, explain
from mechanisms.schema import publishing, standard

MAX_COLUMNS = 500
MAX_CATEGORIES = 2_000
MAX_CODES = 20
MAX_ROWS_PER_PERSON = 100_000
MAX_LISTING_SHARE = 0.9
MAX_MAGNITUDE = 1e15  # below 2**53, so every integer within it is an exact float
SECONDS_A_DAY = 86_400
EPOCH_TICKS = {"%s": 1, "%Q": 1_000}
"""The formats of Unix time, with their ticks a second."""
SERIAL = "%E"
"""The format of a spreadsheet's dates, which are days since 30 December 1899."""
OTHER = "other"
"""The one value that stands for every category outside the domain."""

Kind = Literal["table", "mobility"]
FieldType = Literal["string", "integer", "number", "boolean", "date", "datetime", "time", "yearmonth"]
Bound = pydantic.StrictInt | pydantic.StrictFloat | str

_CURRENT_YEARS = 5
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_FIRST_MONTH, _LAST_MONTH = -1969 * 12, 8030 * 12 - 1
_EXCLUSIVE_STEP = 1e-9  # of a decimal bound: finer than any release, and coarser than a float's rounding


def _known_zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ValueError(f'"{name}" is not a time zone such as America/New_York') from None
    return name


Zone = Annotated[str, pydantic.AfterValidator(_known_zone)]


class _Part(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(
        frozen=True, extra="forbid", alias_generator=to_camel, populate_by_name=True, coerce_numbers_to_str=True
    )

    @classmethod
    def names(cls) -> list[str]:
        return [field.alias or name for name, field in cls.model_fields.items()]


class Constraints(_Part):
    """A column's public domain."""

    enum: Annotated[tuple[str, ...], pydantic.Field(min_length=1, max_length=MAX_CATEGORIES)] | None = None
    minimum: Bound | None = None
    maximum: Bound | None = None
    exclusive_minimum: Bound | None = None
    exclusive_maximum: Bound | None = None
    """A schema turns these two into the nearest bounds that are inclusive."""
    required: bool = False

    @pydantic.model_validator(mode="before")
    @classmethod
    def _without_unused_keys(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return given
        return {key: value for key, value in given.items() if key not in standard.UNUSED_KEYS and ":" not in key}


class MadeFrom(_Part):
    """The file's columns that give a field's values: a date and a clock, or points such as POINT(4.9 52.4)."""

    date: str | None = None
    clock: str | None = None
    latitude: str | None = None
    longitude: str | None = None

    @property
    def columns(self) -> list[str]:
        return list(self.model_dump(exclude_none=True).values())


class Field(_Part):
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
        return standard.without_custom_keys(standard.field_keys(given), own, elsewhere)

    @pydantic.model_validator(mode="after")
    def _without_what_says_nothing(self) -> Self:
        named = self.constraints.enum or ()
        labels = dict(self.category_labels)
        object.__setattr__(self, "category_labels", tuple((name, labels[name]) for name in named if name in labels))
        if OTHER in named and self.missing_values == ("",):
            object.__setattr__(self, "missing_values", None)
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
            numbers = [_checked_number(float(name), self.is_whole) for name in self.constraints.enum]
        except ValueError:
            return None
        pairs = zip(self.constraints.enum, numbers, strict=True)
        return [int(number) if self.is_whole or name.lstrip("-").isdecimal() else number for name, number in pairs]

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
    timezone: Zone = "UTC"
    mode: str | None = None
    tower: str | None = None
    """The column of tower ids, in a file that has those in place of coordinates."""


class Schema(_Part):
    fields: Annotated[tuple[Field, ...], pydantic.Field(min_length=1, max_length=MAX_COLUMNS)]
    missing_values: tuple[str, ...] = ("",)
    privacy: Privacy = Privacy()
    mobility: Mobility | None = None
    name: str = ""
    title: str = ""
    description: str = ""
    other_value: Literal["other"] | None = None
    """Set in a public schema whose releases may hold a category outside an enum."""

    @pydantic.model_validator(mode="before")
    @classmethod
    def _from_the_standard(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return given
        elsewhere = [*Privacy.names(), "timezone", "constraints", "decimalChar", "groupChar", "latestYear"]
        return standard.without_custom_keys(standard.schema_keys(given), {*cls.model_fields, *cls.names()}, elsewhere)

    @classmethod
    def parse(cls, given: str | bytes | Mapping[str, Any]) -> Self:
        """Read a schema from JSON text or a dictionary."""
        try:
            if isinstance(given, Mapping):
                return cls.model_validate(given)
            # Some Windows editors put a byte-order mark before UTF-8.
            text = given.removeprefix("\ufeff") if isinstance(given, str) else given.removeprefix(BOM_UTF8)
            return cls.model_validate_json(text)
        except pydantic.ValidationError as error:
            raise InputError(f"The schema is not valid. {explain(error)}", "schema") from None

    def to_dict(self) -> dict[str, Any]:
        return publishing.as_written(self)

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
        return (self.privacy.max_rows_per_person or MAX_ROWS_PER_PERSON) if self.person else 1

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
        least, most = (0.0, SECONDS_A_DAY - 1.0) if field.type == "time" else (-math.inf, math.inf)
        return (
            least if low is None else self.position(field, low),
            most if high is None else self.position(field, high) + 360 * self.crosses_180(field),
        )

    def codes(self, name: str) -> list[float]:
        """The places of a column's codes that lie outside its bounds, in rising order."""
        low, high = self.limits(name)
        return sorted(at for at in self.code_places(self[name]) if not low <= at <= high)

    def code_places(self, field: Field) -> set[float]:
        return {self.position(field, code) for code in field.codes}

    def unwrapped(self, name: str, values: np.ndarray) -> np.ndarray:
        """Stored values on the line of `limits`: in a box that crosses 180°, the longitudes east of it lie above."""
        if not self.crosses_180(self[name]):
            return values
        return np.where((values >= -180) & (values < self.limits(name)[0]), values + 360, values)

    def is_longitude(self, name: str) -> bool:
        return self.mobility is not None and name == self.mobility.longitude

    def crosses_180(self, field: Field) -> bool:
        """As in GeoJSON, such a box has its western edge above its eastern one."""
        west, east = field.constraints.minimum, field.constraints.maximum
        if west is None or east is None or not self.is_longitude(field.name):
            return False
        return self.position(field, west) > 0 > self.position(field, east)

    def declaring(self, names: Iterable[str]) -> "Schema":
        """With these columns too among those whose domain came from the provider."""
        declared = {*(self.privacy.declared or ()), *names}
        ordered = tuple(field.name for field in self.columns if field.name in declared)
        return self.with_privacy(declared=ordered)

    def with_privacy(self, **changes: object) -> "Schema":
        return self.model_copy(update={"privacy": self.privacy.model_copy(update=changes)})

    def spell(self, name: str, position: float) -> Bound:
        """A place on the number line as a schema writes it."""
        field = self[name]
        if field.type == "date":
            return (_EPOCH + timedelta(days=position)).date().isoformat()
        if field.type == "datetime":
            return (_EPOCH + timedelta(seconds=position)).isoformat()
        if field.type == "time":
            return (_EPOCH + timedelta(seconds=min(max(position, 0), SECONDS_A_DAY - 1))).time().isoformat()
        if field.type == "yearmonth":
            years, month = divmod(int(min(max(position, _FIRST_MONTH), _LAST_MONTH)), 12)
            return f"{1970 + years:04}-{month + 1:02}"
        return int(position) if field.is_whole else float(position)

    def public(self) -> "Schema":
        """Without the spellings that only ingest needs, which a proposal may have taken from someone's row."""
        shown = self.model_dump(exclude={"missing_values": True, "privacy": {"listing_share"}, "fields": True})
        has_other = any(field.constraints.enum and OTHER not in field.constraints.enum for field in self.columns)
        fields = [publishing.public_field(self, field) for field in self.fields]
        return Schema.parse(shown | {"fields": fields, "other_value": OTHER if has_other else None})

    def missing_in(self, field: Field) -> tuple[str, ...]:
        return self.missing_values if field.missing_values is None else field.missing_values

    def words(self) -> str:
        """What a search of the catalogue can find in it."""
        texts = (text for f in self.fields for text in (f.name, f.title, f.description, *(f.constraints.enum or ())))
        return " ".join(dict.fromkeys(text.replace("\0", " ") for text in texts if text))

    def with_fields(self, fields: list[Field]) -> "Schema":
        return Schema.parse({**dict(self), "fields": fields})

    def extended_until(self, end: str | None) -> "Schema":
        """The schema of a later version, whose dates and times may run to the ISO date `end`, inclusive.

        Beside a column that has kept up, one that ended many years before is left as it is, such as dates of birth.
        """
        if not end:
            return self
        try:
            day = datetime.strptime(end, "%Y-%m-%d").replace(tzinfo=self.zone)
        except ValueError:
            raise InputError(f'"{end}" is not a date such as 2025-01-31.', "period_end") from None
        ends = {"date": day.date().isoformat(), "datetime": day.replace(hour=23, minute=59, second=59).isoformat()}
        ends["yearmonth"] = ends["date"][:7]
        timed = [field for field in self.columns if field.has_period]
        if not timed:
            raise InputError("This data set has no date or time column, so it has no period to extend.", "period_end")
        earlier = [field for field in timed if self.position(field, ends[field.type]) > self.limits(field.name)[1]]
        long_ago = day.replace(year=max(day.year - _CURRENT_YEARS, 1), day=1)
        current = [
            field for field in earlier if self.limits(field.name)[1] >= place_of(long_ago, field.type, self.zone)
        ]
        extended = {field.name: field.constrained(maximum=ends[field.type]) for field in current or earlier}
        return self.with_fields([extended.get(field.name, field) for field in self.fields])

    def position(self, field: Field, bound: Bound) -> float:
        """A bound's place on the number line."""
        try:
            if field.type in ("integer", "number"):
                spelt = str(bound).replace(",", ".") if field.decimal_char == "," else bound
                return _checked_number(float(spelt), field.is_whole)
            moment = _moment(str(bound), field)
        except re.error:
            raise ValueError(f'Column "{field.name}" has a format that names one part of a time twice') from None
        except (ValueError, OverflowError):
            raise ValueError(f'Column "{field.name}" has the bound {bound}, which is no usable {field.type}') from None
        return place_of(moment, field.type, self.zone)

    @pydantic.model_validator(mode="after")
    def _check(self) -> Self:
        for name, uses in Counter(field.name.casefold() for field in self.fields).items():
            if uses > 1:
                raise ValueError(f'Column "{name}" is listed {uses} times')
        if self.person is not None:
            self._check_person(self.person)
        if not self.columns:
            raise ValueError("It needs a column besides the person")
        object.__setattr__(self, "fields", tuple(map(self._with_inclusive_bounds, self.fields)))
        for field in self.fields:
            _check_made_from(field)
        for field in self.columns:
            self._check_domain(field)
        if self.mobility:
            self._check_mobility(self.mobility)
            # No product reads another column, so none is stored, published or searched for its domain.
            used = {self.person, *self.mobility.model_dump(exclude={"timezone", "tower"}).values()}
            object.__setattr__(self, "fields", tuple(field for field in self.fields if field.name in used))
        return self

    def _with_inclusive_bounds(self, field: Field) -> Field:
        for end, inward in (("minimum", 1), ("maximum", -1)):
            if (bound := getattr(field.constraints, f"exclusive_{end}")) is None:
                continue
            if field.type in ("string", "boolean") or field.name == self.person:
                raise ValueError(f'Column "{field.name}" takes no bounds')
            at = self.position(field, bound)
            at = at + inward if field.is_whole else float(f"{at + inward * _EXCLUSIVE_STEP * (abs(at) or 1):.12g}")
            if (inclusive := getattr(field.constraints, end)) is not None:
                at = inward * max(inward * at, inward * self.position(field, inclusive))
            try:
                field = field.constrained(**{end: self.spell(field.name, at), f"exclusive_{end}": None})
            except OverflowError:
                raise ValueError(f'Column "{field.name}" has no value beyond the bound {bound}') from None
        return field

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
            high -= 360 * self.crosses_180(self[name])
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
        self.code_places(field)
        if domain.enum is not None:
            if field.type not in ("string", "integer", "number"):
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


def _check_made_from(field: Field) -> None:
    if field.made_from is None:
        return
    parts = tuple(field.made_from.model_dump(exclude_none=True))
    if field.type != {("date", "clock"): "datetime", ("latitude",): "number", ("longitude",): "number"}.get(parts):
        raise ValueError(
            f'Column "{field.name}" has a madeFrom that does not fit. A datetime is made from a "date" and a "clock", '
            'and a number from the "latitude" or the "longitude" of a column of points'
        )


def place_of(moment: datetime, kind: FieldType, zone: ZoneInfo) -> float:
    """On the number line of a column of this kind. `zone` is for a moment that has none."""
    if kind == "date":
        return float((moment.date() - _EPOCH.date()).days)
    if kind == "yearmonth":
        return float((moment.year - 1970) * 12 + moment.month - 1)
    if kind == "time":
        return float(moment.hour * 3600 + moment.minute * 60 + moment.second)
    return float(math.floor((moment if moment.tzinfo else moment.replace(tzinfo=zone)).timestamp()))


def in_century(moment: datetime, latest_year: int) -> datetime:
    return moment.replace(year=latest_year - (latest_year - moment.year) % 100)


def _moment(text: str, field: Field) -> datetime:
    """A bound is written in its column's format or in ISO 8601."""
    if pattern := field.time_format:
        try:
            moment = datetime.strptime(text, pattern)
            return in_century(moment, field.latest_year) if field.latest_year and "%y" in pattern else moment
        except ValueError:
            pass
    if field.type == "time":
        return datetime.combine(_EPOCH, time.fromisoformat(text))
    return datetime.fromisoformat(f"{text}-01" if field.type == "yearmonth" and len(text) == 7 else text)
