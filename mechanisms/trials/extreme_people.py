"""The extreme people by whom two audited files differ, made from a schema whose domains are all declared."""

from collections.abc import Callable, Iterable

from mechanisms.schema.fields import Field
from mechanisms.schema.model import Schema

Rows = list[list[str]]
"""Cells in the order of the schema's fields, in the standard spelling."""

PERSON = "extreme-person"
MANY_ROWS, DENSE_FIXES = 5_000, 3_000
_TRIPS = 200
_STRIDES = (0.0142, 0.0188, 0.618, 0.414, 0.732)  # shares of a range, so that columns do not move together
_FAR_OUTSIDE = {"integer": "-100000000000000", "number": "1e300", "date": "9999-12-31", "datetime": "9999-12-30 00:00"}


def extreme_people(schema: Schema) -> dict[str, Rows]:
    """With no person column, each of them is one row."""
    people = _travellers(schema) if schema.mobility else _table_people(schema)
    if any(field.is_category for field in schema.columns):
        people["the only one of a category"] = _rows(
            schema, range(4), lambda field, row: f"unique-{row}" if field.is_category else _at(schema, field, 0)
        )
    if not schema.person:
        del people["very many rows"]
        return {name: rows[:1] for name, rows in people.items()}
    return people


def _table_people(schema: Schema) -> dict[str, Rows]:
    past_the_cap = range(min(schema.max_rows + 1, MANY_ROWS))
    return {
        "very many rows": _rows(schema, range(MANY_ROWS), lambda field, row: _wandering(schema, field, row)),
        "every value at a bound": _rows(schema, past_the_cap, lambda field, _: _at(schema, field, 1)),
        "far outside the domain": _rows(
            schema, past_the_cap, lambda field, _: _FAR_OUTSIDE.get(field.type) or _at(schema, field, 1)
        ),
        "all values missing": _rows(schema, past_the_cap, lambda field, _: ""),
        "unreadable values": _rows(schema, [0], lambda field, _: _at(schema, field, 1) if field.is_category else "odd"),
    }


def _travellers(schema: Schema) -> dict[str, Rows]:
    assert schema.mobility
    start, end = schema.limits(schema.mobility.time)

    def roaming(seconds: float) -> Callable[[Field, int], str]:
        return lambda field, row: (
            str(schema.spell(field.name, start + int(row * seconds)))
            if field.is_time
            else _wandering(schema, field, row)
        )

    def in_corners(field: Field, row: int) -> str:
        return _at(schema, field, row / 4 if field.is_time else row % 2)

    return _trip_makers(schema) | {
        "very many rows": _rows(schema, range(MANY_ROWS), roaming((end - start) / MANY_ROWS)),
        "dense fixes": _rows(schema, range(DENSE_FIXES), roaming(1)),
        "every value at a bound": _rows(schema, range(5), in_corners),
        "one record": _rows(schema, [0], lambda field, _: _at(schema, field, 0 if field.is_time else 1)),
        "outside the box or missing": _rows(
            schema,
            range(3),
            lambda field, row: _at(schema, field, 0 if field.is_time else 2 * row - 1) if row < 2 else "",
        ),
    }


def _trip_makers(schema: Schema) -> dict[str, Rows]:
    assert schema.mobility
    if not (ends := schema.mobility.ends.values()):
        return {}
    start, end = schema.limits(schema.mobility.time)

    def crossing_the_box(apart: float, seconds: float) -> Callable[[Field, int], str]:
        def cell(field: Field, row: int) -> str:
            is_end = field.name in ends
            if not field.is_time:
                return _at(schema, field, is_end)
            return str(schema.spell(field.name, start + int(row * apart) + is_end * seconds))

        return cell

    spread = (end - start) / _TRIPS
    return {
        "one trip over and over": _rows(schema, range(MANY_ROWS), crossing_the_box(1, 1)),
        "trips that overlap and outlast the period": _rows(
            schema, range(_TRIPS), crossing_the_box(spread, end - start)
        ),
        "trips that end before they start": _rows(schema, range(_TRIPS), crossing_the_box(spread, -1)),
    }


def _rows(schema: Schema, numbers: Iterable[int], cell: Callable[[Field, int], str]) -> Rows:
    return [[PERSON if field.name == schema.person else cell(field, row) for field in schema.fields] for row in numbers]


def _wandering(schema: Schema, field: Field, row: int) -> str:
    return _at(schema, field, row * _STRIDES[schema.fields.index(field) % len(_STRIDES)] % 1)


def _at(schema: Schema, field: Field, share: float) -> str:
    """So far from the lower bound to the upper. A category is always the last, since rows in one cell move it most."""
    if field.is_category:
        return (field.constraints.enum or field.categories)[-1]
    low, high = schema.limits(field.name)
    position = low * (1 - share) + high * share
    return str(schema.spell(field.name, round(position) if field.is_whole else position))
