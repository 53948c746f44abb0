"""What the options of products that answer a buyer's own question share: lists of names, and a filter."""

import csv
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pydantic

from mechanisms.errors import InputError
from mechanisms.products.shared.columns import allowed
from mechanisms.schema.conditions import FAR, Clause, parse_condition
from mechanisms.schema.fields import OTHER
from mechanisms.schema.model import Schema

_LEAST_SELECTED = 0.05  # of the people, by one range; a domain is often far wider than where they lie


def _listed(given: Any) -> Any:
    return [name.strip() for name in given.split(",") if name.strip()] if isinstance(given, str) else given


def _from_json(given: Any) -> Any:
    try:
        return json.loads(given) if isinstance(given, str) else given
    except (ValueError, RecursionError):
        raise ValueError('Write the condition as JSON, such as {"age": {"minimum": 18}}') from None


Names = Annotated[list[str], pydantic.BeforeValidator(_listed)]
Where = Annotated[
    dict[str, pydantic.JsonValue],
    pydantic.BeforeValidator(_from_json),
    pydantic.Field(
        title="Only rows where",
        description="A condition: each column maps to a value, a list of values, null for missing, "
        "or a minimum and a maximum.",
    ),
]


@contextmanager
def blaming(option: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{option}: {error}", "options") from None


def clauses_of(where: Where, schema: Schema) -> tuple[Clause, ...]:
    with blaming("where"):
        return parse_condition(where, schema)


def spelt_alike(where: Where, schema: Schema) -> Where:
    """One spelling for conditions that are the same. An entry stays as it is if that spelling would mean another."""
    alike = {}
    for clause in clauses_of(where, schema):
        alike[clause.column] = where[clause.column]
        with suppress(InputError, OverflowError):
            spelt = {clause.column: _spelt(clause, where[clause.column], schema)}
            alike |= spelt if parse_condition(spelt, schema) == (clause,) else {}
    return alike


def _spelt(clause: Clause, given: Any, schema: Schema) -> Any:
    field, missing = schema[clause.column], [None] * clause.missing
    if field.is_category:
        names = [field.categories[int(at)] for at, _ in clause.spans]
        return [*(f"{OTHER} {name}" if name in field.prefix_groups else name for name in names), *missing]
    if all(low == high for low, high in clause.spans):
        return [*(schema.spell(field.name, low) for low, _ in clause.spans), *missing]
    if len(clause.spans) > 1 or missing:
        return [*sorted({str(value) for value in given if value is not None}), *missing]
    ends = zip(("minimum", "maximum"), clause.spans[0], strict=True)
    return {end: at if field.is_number else schema.spell(field.name, at) for end, at in ends if abs(at) < FAR}


def share_selected(where: tuple[Clause, ...], schema: Schema) -> float:
    """A guess for a quote, which must take values to be spread evenly over their public domains."""
    share = 1.0
    for clause in where:
        field = schema[clause.column]
        if field.is_category:
            selected = (len(allowed(field, where)) + clause.missing) / len(field.constraints.enum or field.categories)
        else:
            selected = max(float(clause.holds(np.linspace(*schema.limits(field.name), 1_000)).mean()), _LEAST_SELECTED)
        share *= min(selected, 1)
    return share


def write_table(path: Path, rows: Sequence[Sequence[str]]) -> None:
    """Python quotes a carriage return only where it ends lines, and a reader would split the row there."""
    quoting: Any = csv.QUOTE_ALL if any("\r" in cell for row in rows for cell in row) else csv.QUOTE_MINIMAL
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n", quoting=quoting).writerows(rows)


def rounded(estimate: float, low: float, high: float) -> tuple[float, float, float]:
    """To about a thousandth of the interval, with its ends rounded outward."""
    size = max(high - low, 1e-12 * max(abs(low), abs(high)), 1e-200)
    digits = 3 - int(np.floor(np.log10(size)))
    step = 10.0**-digits
    ends = [round(end, digits) for end in (low, high)]
    ends = [ends[0] - step * (ends[0] > low), ends[1] + step * (ends[1] < high)]
    return round(estimate, digits) + 0.0, round(ends[0], digits) + 0.0, round(ends[1], digits) + 0.0
