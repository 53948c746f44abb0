"""What a schema's parts must agree on. A `ValueError` says what does not."""

import math
from collections import Counter

from mechanisms.schema.domains import Domains
from mechanisms.schema.fields import Field, Mobility

_EXCLUSIVE_STEP = 1e-9  # of a decimal bound: finer than any release, and coarser than a float's rounding


def check_names(schema: Domains) -> None:
    for name, uses in Counter(field.name.casefold() for field in schema.fields).items():
        if uses > 1:
            raise ValueError(f'Column "{name}" is listed {uses} times')
    if schema.person is not None:
        _check_person(schema, schema.person)
    if not schema.columns:
        raise ValueError("It needs a column besides the person")


def check_columns(schema: Domains) -> None:
    for field in schema.fields:
        _check_made_from(field)
    for field in schema.columns:
        _check_domain(schema, field)
    if schema.mobility:
        _check_mobility(schema, schema.mobility)


def with_inclusive_bounds(schema: Domains, field: Field) -> Field:
    for end, inward in (("minimum", 1), ("maximum", -1)):
        if (bound := getattr(field.constraints, f"exclusive_{end}")) is None:
            continue
        if field.type in ("string", "boolean") or field.name == schema.person:
            raise ValueError(f'Column "{field.name}" takes no bounds')
        at = schema.position(field, bound)
        at = at + inward if field.is_whole else float(f"{at + inward * _EXCLUSIVE_STEP * (abs(at) or 1):.12g}")
        if (inclusive := getattr(field.constraints, end)) is not None:
            at = inward * max(inward * at, inward * schema.position(field, inclusive))
        try:
            field = field.constrained(**{end: schema.spell(field.name, at), f"exclusive_{end}": None})
        except OverflowError:
            raise ValueError(f'Column "{field.name}" has no value beyond the bound {bound}') from None
    return field


def _check_mobility(schema: Domains, roles: Mobility) -> None:
    if schema.person is None:
        raise ValueError("Mobility data needs a person column. Name it in privacy.person")
    types = {field.name: "category" if field.is_category else field.type for field in schema.columns}
    needs = {"time": "datetime", "latitude": "number", "longitude": "number", "mode": "category"}
    for role, needed in needs.items():
        if (name := getattr(roles, role)) is not None and types.get(name) != needed:
            raise ValueError(f'mobility.{role} is "{name}", which must be a {needed} column among the fields')
    if roles.tower in (schema.person, roles.time, roles.latitude, roles.longitude, roles.mode or ""):
        raise ValueError(f'mobility.tower is "{roles.tower}", which already has another use')
    if roles.latitude == roles.longitude:
        raise ValueError("mobility.latitude and mobility.longitude must be different columns")
    for name, widest in ((roles.latitude, 90), (roles.longitude, 180)):
        low, high = schema.limits(name)
        high -= 360 * schema.crosses_180(schema[name])
        if low == high or any(widest < abs(limit) < math.inf for limit in (low, high)):
            raise ValueError(f'Column "{name}" needs two different bounds within ±{widest}. Are the two swapped?')


def _check_person(schema: Domains, person: str) -> None:
    if person not in (field.name for field in schema.fields):
        raise ValueError(f'The person column "{person}" is not among the fields')
    if schema[person].constraints.states_a_domain:
        raise ValueError(f'The person column "{person}" cannot have a public domain. Remove its constraints')


def _check_domain(schema: Domains, field: Field) -> None:
    domain = field.constraints
    if field.decimal_char and field.decimal_char == field.group_char:
        raise ValueError(f'Column "{field.name}" has the same decimalChar and groupChar')
    if field.codes and (field.is_category or schema.mobility):
        raise ValueError(f'Column "{field.name}" has codes, which only the numbers and times of a table take')
    schema.code_places(field)
    if domain.enum is not None:
        if field.type not in ("string", "integer", "number"):
            raise ValueError(f'Column "{field.name}" is a {field.type}, which takes no enum')
        if len(set(domain.enum)) < len(domain.enum) or "" in domain.enum:
            raise ValueError(f'Column "{field.name}" has a blank or repeated category')
    elif field.is_category:
        if domain.minimum is not None or domain.maximum is not None:
            raise ValueError(f'Column "{field.name}" is a {field.type}, which takes no bounds')
    elif (limits := schema.limits(field.name))[0] > limits[1]:
        raise ValueError(f'Column "{field.name}" has a minimum above its maximum')


def _check_made_from(field: Field) -> None:
    if field.made_from is None:
        return
    parts = tuple(field.made_from.model_dump(exclude_none=True))
    if field.type != {("date", "clock"): "datetime", ("latitude",): "number", ("longitude",): "number"}.get(parts):
        raise ValueError(
            f'Column "{field.name}" has a madeFrom that does not fit. A datetime is made from a "date" and a "clock", '
            'and a number from the "latitude" or the "longitude" of a column of points'
        )
