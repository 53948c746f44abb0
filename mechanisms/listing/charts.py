"""Charts that a listing may show, as figures. Each is made from what was already measured."""

from dataclasses import dataclass

from mechanisms.schema.fields import Field
from mechanisms.schema.model import Schema

MOST_CHARTS, MOST_BARS = 12, 16  # of one source; more show more, and make the listing longer


@dataclass(frozen=True)
class Bar:
    label: str
    estimate: float
    low: float | None = None
    high: float | None = None
    """The ends of its 95% interval, where the source gives one."""


@dataclass(frozen=True)
class Chart:
    title: str
    bars: list[Bar]
    column: str = ""
    """The column whose unit the labels are in."""
    left_out: int = 0
    """How many more bars there were."""

    @classmethod
    def of_first(cls, title: str, bars: list[Bar], column: str = "") -> "Chart":
        return cls(title, bars[:MOST_BARS], column, max(0, len(bars) - MOST_BARS))


def range_label(schema: Schema, field: Field, start: float, stop: float) -> str:
    """For the values from `start` to just below `stop`."""
    first, last = (_spelled(schema, field, end) for end in (start, max(start, stop - field.is_whole)))
    return first if first == last else f"{first} to {last}"


def _spelled(schema: Schema, field: Field, place: float) -> str:
    if field.is_number:
        return f"{place:.0f}" if field.is_whole else f"{place:z.12g}"
    return str(schema.spell(field.name, place)).replace("T", " ")[:16]
