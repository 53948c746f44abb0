"""A column's bounds and codes, from three looks: a wide one, ever closer ones, and one at the two ends."""

import math
from dataclasses import dataclass

import numpy as np

from mechanisms.listing.domains import codes, wide
from mechanisms.listing.domains.periods import period
from mechanisms.listing.domains.queries import PeopleByRange
from mechanisms.listing.domains.tails import tails
from mechanisms.listing.domains.zoom import zoom
from mechanisms.privacy.budget import Budget
from mechanisms.privacy.curator import Curator
from mechanisms.privacy.noise import Noise
from mechanisms.privacy.queries import ONE_PERSON
from mechanisms.schema.fields import MAX_CODES, Field

_WIDE_SHARE, _ENDS_SHARE = 0.45, 0.22  # the wide look decides whether a column is listed at all
_SHARE_FOR_A_LOOK = 0.03  # at a code that is not a usual one
_BOX_MARGIN = 0.15  # of its span. Records outside a box are lost, while an empty rim costs a map little.


@dataclass(frozen=True)
class Found:
    low: float
    high: float
    codes: tuple[float, ...] = ()


def people_needed(budget: Budget) -> int:
    """The `wide.crowding` at which `find_bounds` succeeds 49 times in 50."""
    return math.ceil(1.45 * math.sqrt(wide.RUNS[0]) * wide.bar(Noise.bought(budget.share(_WIDE_SHARE), ONE_PERSON)))


def find_bounds(curator: Curator, field: Field, budget: Budget) -> Found | None:
    """Bounds that hold nearly everyone, or None if no range stands out from the noise."""
    kept_for_later = curator.left - budget
    crowd, apart = _first_look(curator, field, budget)
    if crowd is None:
        return _found(curator, field, [], apart) if apart else None
    for_ends = budget.share(_ENDS_SHARE)
    bulk = zoom(curator, field, crowd, apart, curator.left - kept_for_later - for_ends)
    if widest := wide.widest_degrees(curator.schema, field):
        low, high = _box_side(*tails(curator, field, crowd, bulk, apart, for_ends), widest, _may_cross(curator, field))
    elif field.type == "yearmonth":
        low, high = bulk.tight
    elif field.is_time:
        low, high = period(curator, field, crowd, bulk, apart, for_ends)
    else:
        low, high = tails(curator, field, crowd, bulk, apart, for_ends)
    last = max(low, high - field.is_whole)  # a cell stops short of its upper edge
    return _found(curator, field, [low, last], apart)


def _first_look(curator: Curator, field: Field, budget: Budget) -> tuple[wide.Crowd | None, tuple[float, ...]]:
    """The crowd, and the single values that stand out, which later looks pass over."""
    schema, edges = curator.schema, wide.wide_edges(curator.schema, field)
    usual = () if schema.mobility else tuple(sorted({*codes.usual_codes(field), *schema.code_places(field)}))
    seen = curator.measure(PeopleByRange(field.name, tuple(edges), usual), budget.share(_WIDE_SHARE))
    counts, at_usual = np.split(seen.values.copy(), [len(edges) - 1])
    apart = {value for value, people in zip(usual, at_usual, strict=True) if people >= wide.bar(seen.noise)}
    if _may_cross(curator, field):
        counts, edges = wide.cut_where_empty(counts, edges, seen.noise)
    for cell in [] if schema.mobility else codes.islands(counts, edges, seen.noise):
        each = budget.share(_SHARE_FOR_A_LOOK)
        if (value := codes.pinpoint(curator, field, edges[cell], edges[cell + 1], counts[cell], each)) is not None:
            apart.add(value)
            counts[cell] = 0
    return wide.crowd_in(counts, edges, seen.noise, field), tuple(sorted(apart))


def _found(curator: Curator, field: Field, ends: list[float], apart: tuple[float, ...]) -> Found:
    """Single values that are far off become codes, and the bounds take in the others. A declared bound stays."""
    held = ends or [min(apart, key=abs)]
    far: list[float] = []
    for value in sorted(apart, key=lambda value: abs(value - held[0])):
        if codes.is_far(value, min(held), max(held)) and len(far) < MAX_CODES:
            far.append(value)
        else:
            held = [*held, value]
    declared_low, declared_high = curator.schema.limits(field.name)
    low = declared_low if math.isfinite(declared_low) else min(*held, declared_high)
    return Found(low, declared_high if math.isfinite(declared_high) else max(low, *held), tuple(sorted(far)))


def _may_cross(curator: Curator, field: Field) -> bool:
    """A declared edge is meant on the usual line, from -180 to 180."""
    return curator.schema.is_longitude(field.name) and not any(map(math.isfinite, curator.schema.limits(field.name)))


def _box_side(low: float, high: float, widest: int, may_cross: bool) -> tuple[float, float]:
    """With a margin, in round degrees. A longitude that crosses 180° ends above it."""
    margin = max(_BOX_MARGIN * (high - low), 0.001)
    scale = 10 ** max(0, -math.floor(math.log10(margin)))
    low, high = math.floor((low - margin) * scale) / scale, math.ceil((high + margin) * scale) / scale
    if not may_cross:
        return max(low, -widest), min(high, widest)
    turns = 360 * math.floor((low + 180) / 360)
    low, high = round(low - turns, 6), round(high - turns, 6)
    return (low, high) if high <= 180 or (low > 0 and high < 360) else (-180, 180)
