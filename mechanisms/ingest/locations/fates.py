"""What becomes of each location record, by fixed rules that see that record alone, and what the provider is told."""

import enum

import numpy as np

from mechanisms.errors import InputError
from mechanisms.ingest.cells.findings import Tally
from mechanisms.schema.model import Schema
from mechanisms.wording import counted, quoted

SWAPPED_SHARE = 0.9  # lower catches more swapped axes, and blames them for more records that are only outside


class Fate(enum.IntEnum):
    KEPT = 0
    NO_TIME = 1
    UNKNOWN_TOWER = 2
    NO_PLACE = 3
    ZERO = 4
    SWAPPED = 5
    """It does not fit, and would with its latitude and longitude swapped."""
    IMPOSSIBLE = 6
    OUTSIDE_BOX = 7
    OUTSIDE_PERIOD = 8
    NO_END = 9
    END_OUTSIDE_BOX = 10
    BACKWARDS = 11


_REASONS = {
    Fate.NO_TIME: "with no readable time",
    Fate.UNKNOWN_TOWER: "whose tower is not in the table of towers",
    Fate.NO_PLACE: "with no readable latitude or longitude",
    Fate.ZERO: "at (0, 0)",
    Fate.SWAPPED: "outside the box, whose latitude and longitude look swapped",
    Fate.IMPOSSIBLE: "with impossible coordinates",
    Fate.OUTSIDE_BOX: "outside the box",
    Fate.OUTSIDE_PERIOD: "outside the period",
    Fate.NO_END: "with no usable time or place for the end",
    Fate.END_OUTSIDE_BOX: "ending outside the box",
    Fate.BACKWARDS: "with the end before the start",
}


def decide(
    schema: Schema, time: np.ndarray, latitude: np.ndarray, longitude: np.ndarray, tower_known: np.ndarray | bool
) -> np.ndarray:
    assert schema.mobility
    roles = schema.mobility
    (south, north), (west, east), (start, end) = map(schema.limits, (roles.latitude, roles.longitude, roles.time))

    def in_box(y: np.ndarray, x: np.ndarray) -> np.ndarray:
        eastward = schema.unwrapped(roles.longitude, x)
        on_the_globe = (np.abs(y) <= 90) & (np.abs(x) <= 180)
        return np.asarray(on_the_globe & (south <= y) & (y <= north) & (west <= eastward) & (eastward <= east))

    inside, zero = in_box(latitude, longitude), (latitude == 0) & (longitude == 0)
    fates = np.zeros(len(time), np.int8)
    odd = np.flatnonzero(~(inside & ~zero & (start <= time) & (time <= end)))
    y, x = latitude[odd], longitude[odd]
    rules = {
        Fate.NO_TIME: np.isnan(time[odd]),
        Fate.UNKNOWN_TOWER: ~np.broadcast_to(tower_known, len(time))[odd],
        Fate.NO_PLACE: np.isnan(y) | np.isnan(x),
        Fate.ZERO: zero[odd],
        Fate.OUTSIDE_PERIOD: inside[odd],
        Fate.SWAPPED: in_box(x, y),
        Fate.IMPOSSIBLE: (np.abs(y) > 90) | (np.abs(x) > 180),
    }
    fates[odd] = np.select(list(rules.values()), [int(fate) for fate in rules], int(Fate.OUTSIDE_BOX))
    return fates


def decide_trips(starts: np.ndarray, ends: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    """From the fates of its two ends, as records. A trip is kept or dropped whole, and may end after the period."""
    rules = {
        Fate.UNKNOWN_TOWER: ends == Fate.UNKNOWN_TOWER,
        Fate.END_OUTSIDE_BOX: np.isin(ends, (Fate.OUTSIDE_BOX, Fate.SWAPPED)),
        Fate.NO_END: ~np.isin(ends, (Fate.KEPT, Fate.OUTSIDE_PERIOD)),
        Fate.BACKWARDS: seconds < 0,
    }
    by_end = np.select(list(rules.values()), [int(fate) for fate in rules], int(Fate.KEPT))
    return np.where(starts == Fate.KEPT, by_end, starts).astype(np.int8)


def describe_fates(tallies: dict[Fate, Tally], noun: str) -> list[str]:
    return [
        f"Dropped {counted(tally.values, noun)} {reason}, such as {tally.example}."
        for fate, reason in _REASONS.items()
        if (tally := tallies.get(fate))
    ]


def check_fates(schema: Schema, tallies: dict[Fate, Tally]) -> None:
    """Refuse a file that keeps nothing, or next to nothing because its coordinates or its times are swapped."""
    assert schema.mobility
    roles, noun = schema.mobility, schema.mobility.row_noun
    fate, commonest = max(tallies.items(), key=lambda item: (item[0] is not Fate.KEPT, item[1].share))
    in_box = sum(tallies[inside].share for inside in (Fate.KEPT, Fate.OUTSIDE_PERIOD) if inside in tallies)
    swapped = tallies.get(Fate.SWAPPED)
    if (
        swapped
        and swapped.share >= SWAPPED_SHARE * (swapped.share + in_box)
        and (Fate.KEPT not in tallies or (swapped.people > 1 and swapped.share > 0.5))
    ):
        raise InputError(
            f"Latitude and longitude look swapped: {'almost no' if in_box else 'no'} {noun} lies in the box, and "
            f"{counted(swapped.values, noun)} would the other way round, such as {swapped.example}. "
            f"Swap the columns {quoted(roles.latitude)} and {quoted(roles.longitude)} in the file, or in the schema.",
            "schema",
        )
    if fate is Fate.BACKWARDS and commonest.people > 1 and commonest.share > 0.5:
        raise InputError(
            f"The columns {quoted(roles.time)} and {quoted(roles.end_time or '')} look swapped: most trips end before "
            f"they start, such as {commonest.example}. "
            "Swap the two in the file, or change mobility.time and mobility.endTime.",
            "schema",
        )
    if Fate.KEPT in tallies:
        return
    if late := tallies.get(Fate.OUTSIDE_PERIOD):
        problem = (
            f"No {noun} in the box lies in the period ({_bounds(schema, roles.time)}). One is {late.example}. "
            f"Correct the bounds of {quoted(roles.time)} in the schema, or extend the period."
        )
    elif outside := tallies.get(Fate.OUTSIDE_BOX) or tallies.get(Fate.END_OUTSIDE_BOX):
        problem = (
            f"No {noun} lies in the box (latitude {_bounds(schema, roles.latitude)}, longitude "
            f"{_bounds(schema, roles.longitude)}). One is {outside.example}. Correct the bounds in the schema."
        )
    else:
        problem = (
            f"No {noun} can be kept: there are {counted(commonest.values, noun)} {_REASONS[fate]}, such as "
            f"{commonest.example}. Check the columns that the schema names under mobility, and the time's format."
        )
    raise InputError(problem, "schema")


def _bounds(schema: Schema, name: str) -> str:
    domain = schema[name].constraints
    return " to ".join("any" if bound is None else str(bound) for bound in (domain.minimum, domain.maximum))
