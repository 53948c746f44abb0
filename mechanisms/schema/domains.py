"""Where each column's public domain lies on the number line."""

import math
import re
from datetime import datetime, time, timedelta
from typing import Annotated, Literal
from zoneinfo import ZoneInfo

import numpy as np
import pydantic

from mechanisms.schema.fields import Bound, Field, Mobility, Part, Privacy
from mechanisms.schema.number_line import EPOCH, SECONDS_A_DAY, checked_number, in_century, place_of
from mechanisms.schema.statements import MAX_RULES, History, StatedRule

MAX_COLUMNS = 500
_FIRST_MONTH, _LAST_MONTH = -1969 * 12, 8030 * 12 - 1


class Domains(Part):
    """A schema's keys and what follows from them, which is all that checking and publishing it need."""

    fields: Annotated[tuple[Field, ...], pydantic.Field(min_length=1, max_length=MAX_COLUMNS)]
    missing_values: tuple[str, ...] = ("",)
    privacy: Privacy = Privacy()
    mobility: Mobility | None = None
    history: History = History()
    rules: Annotated[tuple[StatedRule, ...], pydantic.Field(max_length=MAX_RULES)] = ()
    name: str = ""
    title: str = ""
    description: str = ""
    other_value: Literal["other"] | None = None
    """Set in a public schema whose releases may hold a category outside an enum."""

    def __getitem__(self, name: str) -> Field:
        for field in self.fields:
            if field.name == name:
                return field
        raise KeyError(name)

    @property
    def person(self) -> str | None:
        return self.privacy.person

    @property
    def zone(self) -> ZoneInfo:
        """Local time, and the zone of times that have none."""
        return ZoneInfo(self.mobility.timezone if self.mobility else "UTC")

    @property
    def columns(self) -> tuple[Field, ...]:
        """The fields that have a domain: all but the person, and a trip's end, which shares that of its start."""
        others = {self.person, *(self.mobility.ends.values() if self.mobility else ())}
        return tuple(field for field in self.fields if field.name not in others)

    def bounding(self, name: str) -> Field:
        """The field that holds a column's bounds: its own, or for a trip's end that of the start."""
        ends = self.mobility.ends if self.mobility else {}
        return self[next((start for start, end in ends.items() if end == name), name)]

    def sharing_bounds(self, name: str) -> tuple[str, ...]:
        """The columns whose values must lie within this one's bounds. A period goes by a trip's start alone."""
        roles = self.mobility
        return (name, roles.ends[name]) if roles and name in roles.ends and name != roles.time else (name,)

    def limits(self, name: str) -> tuple[float, float]:
        """A column's bounds on the number line, infinite where undeclared. A box that crosses 180° ends above 180."""
        field = self.bounding(name)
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
        if not self.crosses_180(self.bounding(name)):
            return values
        return np.where((values >= -180) & (values < self.limits(name)[0]), values + 360, values)

    def is_longitude(self, name: str) -> bool:
        return self.mobility is not None and name in (self.mobility.longitude, self.mobility.end_longitude)

    def crosses_180(self, field: Field) -> bool:
        """As in GeoJSON, such a box has its western edge above its eastern one."""
        west, east = field.constraints.minimum, field.constraints.maximum
        if west is None or east is None or not self.is_longitude(field.name):
            return False
        return self.position(field, west) > 0 > self.position(field, east)

    def spell(self, name: str, position: float) -> Bound:
        """A place on the number line as a schema writes it."""
        field = self[name]
        if field.type == "date":
            return (EPOCH + timedelta(days=position)).date().isoformat()
        if field.type == "datetime":
            return (EPOCH + timedelta(seconds=position)).isoformat()
        if field.type == "time":
            return (EPOCH + timedelta(seconds=min(max(position, 0), SECONDS_A_DAY - 1))).time().isoformat()
        if field.type == "yearmonth":
            years, month = divmod(int(min(max(position, _FIRST_MONTH), _LAST_MONTH)), 12)
            return f"{1970 + years:04}-{month + 1:02}"
        return int(position) if field.is_whole else float(position)

    def position(self, field: Field, bound: Bound) -> float:
        """A bound's place on the number line."""
        try:
            if field.type in ("integer", "number"):
                spelt = str(bound).replace(",", ".") if field.decimal_char == "," else bound
                return checked_number(float(spelt), field.is_whole)
            moment = _moment(str(bound), field)
        except re.error:
            raise ValueError(f'Column "{field.name}" has a format that names one part of a time twice') from None
        except (ValueError, OverflowError):
            raise ValueError(f'Column "{field.name}" has the bound {bound}, which is no usable {field.type}') from None
        return place_of(moment, field.type, self.zone)


def _moment(text: str, field: Field) -> datetime:
    """A bound is written in its column's format or in ISO 8601."""
    if pattern := field.time_format:
        try:
            moment = datetime.strptime(text, pattern)
            return in_century(moment, field.latest_year) if field.latest_year and "%y" in pattern else moment
        except ValueError:
            pass
    if field.type == "time":
        return datetime.combine(EPOCH, time.fromisoformat(text))
    return datetime.fromisoformat(f"{text}-01" if field.type == "yearmonth" and len(text) == 7 else text)
