"""A table's columns as analysts ask about them: as they are in the file, and under a filter."""

import math
from collections.abc import Sequence

import numpy as np

from mechanisms.privacy.marginals import cuts_passed
from mechanisms.schema.conditions import FAR, Clause
from mechanisms.schema.fields import Field
from mechanisms.schema.model import Schema
from mechanisms.storage.partition import Partition, remembered

_DECADES = 4  # of three-digit numbers below a column's size; more finds smaller values, and lengthens the search
BEYOND = 10  # spans past a domain that a value is sought in; more reaches further, and lengthens the search
_FEWEST_EVEN_RUNGS = 500  # more resolves a narrow range finely, and lengthens the search


def is_quantity(field: Field) -> bool:
    """Whether it has a mean. True and yes count as 1."""
    return field.is_number or field.type == "boolean" or field.category_numbers is not None or is_yes_or_no(field)


def is_yes_or_no(field: Field) -> bool:
    return sorted(name.lower() for name in field.constraints.enum or ()) in (
        ["no", "yes"],
        ["n", "y"],
        ["false", "true"],
    )


@remembered
def places(partition: Partition, column: str) -> np.ndarray:
    """On the number line, with no clamping, or a category's index. NaN where missing."""
    field = partition.schema[column]
    if field.is_category:
        return np.asarray(np.r_[np.arange(len(field.categories)), np.nan][partition.codes(column)])
    return np.asarray(np.clip(partition.unclamped(column), -FAR, FAR))


def quantities(partition: Partition, column: str) -> np.ndarray:
    field = partition.schema[column]
    if not field.is_category:
        return places(partition, column)
    return np.asarray(np.r_[_listed(field), np.nan, np.nan][partition.codes(column)])


def meeting(partition: Partition, where: tuple[Clause, ...]) -> np.ndarray:
    held = np.ones(partition.rows, bool)
    for clause in where:
        held &= clause.holds(places(partition, clause.column))
    return held


def allowed(field: Field, where: Sequence[Clause]) -> np.ndarray:
    """The indices of the named categories that the filter lets through."""
    indices = np.arange(len(field.constraints.enum or field.categories), dtype=float)
    for clause in where:
        indices = indices[clause.holds(indices)] if clause.column == field.name else indices
    return indices.astype(int)


def is_found(schema: Schema, column: str) -> bool:
    """A domain that the listing found leaves out the few farthest values. They count here all the same."""
    return not schema[column].is_category and column not in (schema.privacy.declared or ())


def reach(
    schema: Schema, column: str, where: Sequence[Clause] = (), beyond: tuple[float, float] = (0, 0)
) -> tuple[float, float]:
    """The least and the most that a quantity can be, by its public domain, its codes and the filter.

    A found domain is first widened by `beyond` of its spans at each end, though not past zero.
    """
    field = schema[column]
    if field.is_category:
        known = _listed(field)[allowed(field, where)]
        return (float(known.min()), float(known.max())) if len(known) else (0.0, 0.0)
    ends = [*_widened(schema, column, beyond if is_found(schema, column) else (0, 0)), *schema.codes(column)]
    return narrowed(column, min(ends), max(ends), where)


def narrowed(column: str, low: float, high: float, where: Sequence[Clause]) -> tuple[float, float]:
    for clause in where:
        if clause.column == column and clause.spans:
            ends = np.clip(clause.spans, low, high)
            low, high = float(ends.min()), float(ends.max())
    return low, high


def ladder(schema: Schema, column: str) -> np.ndarray:
    """The round values among which a quantile is sought: even ones, finer ones near zero, and a few far out.

    It rests on the domain alone, declared or found, so all the owners of a joint order have the same one.
    """
    field = schema[column]
    if field.is_category:
        return np.unique(_listed(field))
    low, high = schema.limits(column)
    size = max(abs(low), abs(high), 1e-200)
    step = max((high - low) / _FEWEST_EVEN_RUNGS, size * 1e-14)  # a float has no finer digits
    power, top = math.floor(math.log10(step)), math.ceil(math.log10(size))
    even = _decimal(np.arange(math.ceil(low / 10.0**power), math.floor(high / 10.0**power) + 1.0), power)
    small = np.concatenate([_decimal(np.arange(100.0, 1000), top - 3 - decade) for decade in range(_DECADES + 1)])
    inside = np.r_[even, small, -small]
    least, most = _widened(schema, column, (BEYOND, BEYOND))
    steps = np.geomspace(1e-3, 1, 100)
    outside = [float(f"{rung:.6g}") for rung in np.r_[low + (least - low) * steps, high + (most - high) * steps]]
    rungs = np.r_[inside[(low <= inside) & (inside <= high)], outside]
    return np.unique(np.r_[np.rint(rungs) if field.is_whole else rungs, low, high, schema.codes(column)])


@remembered
def rungs_of(partition: Partition, column: str) -> np.ndarray:
    """Each row's first rung that is not below its value. A value beyond the ladder is on the last."""
    rungs = ladder(partition.schema, column)
    return cuts_passed(np.nextafter(rungs[:-1], np.inf), quantities(partition, column)).astype(np.int32)


def _widened(schema: Schema, column: str, spans: tuple[float, float]) -> tuple[float, float]:
    low, high = schema.limits(column)
    below, above = (float(f"{each * (high - low or abs(high) or 1):.2g}") for each in spans)
    return max(low - below, 0 if low >= 0 else -FAR), min(high + above, FAR)


def _listed(field: Field) -> np.ndarray:
    return np.array(field.category_numbers or [name[0] in "yYtT" for name in field.categories[:2]], float)


def _decimal(digits: np.ndarray, power: int) -> np.ndarray:
    """Dividing gives the float that the decimal is read as, which multiplying by a tenth does not."""
    return digits * 10.0**power if power >= 0 else digits / 10.0**-power
