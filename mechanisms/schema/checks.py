"""What a schema's parts must agree on. A `ValueError` says what does not."""

import math
from collections import Counter

from mechanisms.schema.domains import Domains
from mechanisms.schema.fields import Field, Mobility

_EXCLUSIVE_STEP = 1e-9  # of a decimal bound: finer than any release, and coarser than a float's rounding
_ROLE_TYPES = {
    **dict.fromkeys(("time", "endTime"), "datetime"),
    **dict.fromkeys(("latitude", "longitude", "endLatitude", "endLongitude"), "number"),
    "mode": "category",
}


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
        _check_box(schema, schema.mobility)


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


def check_roles(schema: Domains) -> None:
    if not (roles := schema.mobility):
        return
    if schema.person is None:
        raise ValueError("Mobility data needs a person column. Name it in privacy.person")
    types = {field.name: "category" if field.is_category else field.type for field in schema.fields}
    named = roles.model_dump(by_alias=True, exclude={"timezone"}, exclude_none=True)
    keys: dict[str, str] = {}
    for key, name in sorted(named.items(), key=lambda role: role[0] not in _ROLE_TYPES):
        if key not in _ROLE_TYPES:
            if name in (schema.person, *keys):
                raise ValueError(f'mobility.{key} is "{name}", which already has another use')
        elif name == schema.person or types.get(name) != _ROLE_TYPES[key]:
            raise ValueError(f'mobility.{key} is "{name}", which must be a {_ROLE_TYPES[key]} column among the fields')
        elif name in keys:
            raise ValueError(f"mobility.{keys[name]} and mobility.{key} must be different columns")
        keys[name] = key


def with_one_box(schema: Domains) -> tuple[Field, ...]:
    """The bounds of a trip's end move to its start. The box holds both, and a start's own period stands."""
    fields = {field.name: field for field in schema.fields}
    for start, end in schema.mobility.ends.items() if schema.mobility else ():
        first, last = fields[start], fields[end]
        _check_domain(schema, last)
        is_bounded = all(field.is_declared for field in (first, last))
        if is_bounded and schema.crosses_180(first) != schema.crosses_180(last):
            raise ValueError(f'Only one of "{start}" and "{end}" crosses 180°. Give them the same bounds')
        for side, outward in (("minimum", -1), ("maximum", 1)):
            own, other = (getattr(field.constraints, side) for field in (first, last))
            if other is None:
                continue
            at = schema.position(last, other)
            if own is None or (first.is_number and outward * (at - schema.position(first, own)) > 0):
                fields[start] = fields[start].constrained(**{side: schema.spell(start, at)})
        fields[end] = last.constrained(minimum=None, maximum=None)
    return tuple(fields.values())


def _check_box(schema: Domains, roles: Mobility) -> None:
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
