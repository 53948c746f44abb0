"""Widening a listed schema's domains by the provider's declaration, which is public and outside the guarantee."""

import calendar
import math
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

import pydantic

from mechanisms.errors import InputError, explain
from mechanisms.ingest.cells.clocks import local_date
from mechanisms.schema.fields import MAX_CATEGORIES, Bound, Constraints, Field
from mechanisms.schema.model import Schema
from mechanisms.wording import listed, quoted

Domains = Mapping[str, Mapping[str, Any]]
"""For each column, categories or groups to add (`enum`, `prefixGroups`), or a lower `minimum` or a higher `maximum`."""

_EXAMPLE = '{"shop": {"enum": ["Rye"]}, "amount": {"maximum": 500}}'
_AN_HOUR = 3_600
_FINEST_DEGREES = Decimal("0.1")  # about seven miles


def parse_domains(text: str | bytes) -> Any:
    try:
        return pydantic.TypeAdapter(pydantic.JsonValue).validate_json(text)
    except pydantic.ValidationError:
        raise InputError(f"domains is not valid JSON. Give an object such as {_EXAMPLE}.", "domains") from None


def widened(schema: Schema, domains: Domains, period_end: str = "") -> Schema:
    """A bound that is no wider than the present one changes nothing, so a program may send the same ones each time."""
    if not isinstance(domains, Mapping) or not all(isinstance(each, Mapping) for each in domains.values()):
        raise InputError(f"domains must give each column its wider domain, such as {_EXAMPLE}.", "domains")
    names = [field.name for field in schema.columns]
    if unknown := [name for name in domains if name not in names]:
        raise InputError(f"There is no column {listed(unknown)} to widen. Choose from {listed(names, 30)}.", "domains")
    extended = schema.extended_until(period_end)
    try:
        wider = extended.with_fields(
            [_widened(each, domains[each.name], extended) if each.name in domains else each for each in extended.fields]
        )
    except InputError as error:
        raise InputError(str(error).removeprefix("The schema is not valid. "), "domains") from None
    changed = [name for name in names if wider[name] != schema[name]]
    return wider.declaring(changed) if changed else schema


def merged(earlier: Domains, later: Domains) -> dict[str, dict[str, Any]]:
    """Categories add up, and a later bound takes an earlier one's place."""
    both = {name: {**earlier.get(name, {}), **later.get(name, {})} for name in {**earlier, **later}}
    for name, domain in both.items():
        for key in domain.keys() & {"enum", "prefixGroups"}:
            old, new = (each.get(name, {}).get(key) or () for each in (earlier, later))
            domain[key] = [*old, *new]
    return {name: domain for name, domain in both.items() if domain != {"enum": []}}


def round_bound(schema: Schema, name: str, reached: float) -> Bound:
    """A round bound beyond a value that lies outside the column's bounds, since that value is someone's own."""
    field, (low, high) = schema[name], schema.limits(name)
    is_above = reached > high
    if field.type == "yearmonth":
        return schema.spell(name, reached)
    if field.type == "time":
        return schema.spell(name, (reached // _AN_HOUR + is_above) * _AN_HOUR)
    if field.is_time:
        day = last_of_month(schema, name, reached) if is_above else f"{day_of(schema, name, reached)[:7]}-01"
        return day if field.type == "date" else f"{day}T{'23:59:59' if is_above else '00:00:00'}"
    span = max(high, reached) - min(low, reached)
    step = degree_step(span) if schema.mobility else number_step(span, field.is_whole)
    bound = above(reached, step) if is_above else below(reached, step)
    if schema.is_longitude(name):
        bound = bound - 360 if reached > 180 else max(-180, min(180, bound))
    elif schema.mobility:
        bound = max(-90, min(90, bound))
    elif reached >= 0 > bound:
        bound = 0
    return int(bound) if float(bound).is_integer() else bound


def last_of_month(schema: Schema, name: str, position: float) -> str:
    year, month = map(int, day_of(schema, name, position).split("-")[:2])
    return f"{year:04}-{month:02}-{calendar.monthrange(year, month)[1]}"


def day_of(schema: Schema, name: str, position: float) -> str:
    """The local day, or the month for a column of months."""
    return str(local_date(position, schema.zone) if schema[name].type == "datetime" else schema.spell(name, position))


def _widened(field: Field, given: Mapping[str, Any], schema: Schema) -> Field:
    if "prefixGroups" in given and field.type == "string":
        return _with_groups(field, given, schema)
    allowed = () if field.type == "boolean" else ("enum",) if field.is_category else ("minimum", "maximum")
    if not given.keys() <= set(allowed):
        raise InputError(f"Column {quoted(field.name)} takes {' or '.join(allowed) or 'no wider domain'}.")
    if isinstance(added := given.get("enum"), list):
        count = len({*(field.constraints.enum or ()), *(str(name).strip() for name in added)})
        if count > MAX_CATEGORIES:
            raise InputError(
                f"Column {quoted(field.name)} would have {count:,} categories, and takes {MAX_CATEGORIES:,}. Add fewer."
            )
    try:
        wanted = Constraints.model_validate(given)
    except pydantic.ValidationError as error:
        raise InputError(f"Column {quoted(field.name)}: {explain(error)}") from None
    if field.is_category:
        names = (*(field.constraints.enum or ()), *(name.strip() for name in wanted.enum or ()))
        if any("\0" in name for name in names):
            raise InputError(f"Column {quoted(field.name)} has a category with a null character. Remove it.")
        return field.constrained(enum=tuple(dict.fromkeys(names))) if wanted.enum else field
    for end, bound in wanted.model_dump(exclude_defaults=True).items():
        tried = field.constrained(**{end: bound})
        if _width(tried, schema) > _width(field, schema):
            field = tried
    return field


def _with_groups(field: Field, given: Mapping[str, Any], schema: Schema) -> Field:
    rest = dict(given)
    added = rest.pop("prefixGroups")
    if not isinstance(added, list) or not all(isinstance(name, str) for name in added):
        raise InputError(f'Column {quoted(field.name)} takes its groups as a list, such as ["E11*"].')
    names = [name.strip() for name in added]
    if plain := [name for name in names if name in field.categories and name not in field.prefix_groups]:
        raise InputError(f"Column {quoted(field.name)} has the value {listed(plain)}, so no group can have that name.")
    wider = _widened(_widened(field, rest, schema), {"enum": names} if names else {}, schema)
    return wider.model_copy(update={"prefix_groups": (*field.prefix_groups, *names)})


def _width(field: Field, schema: Schema) -> float:
    holding = schema.model_copy(update={"rules": ()})  # they may need another column's wider domain too
    holding = holding.with_fields([field if each.name == field.name else each for each in schema.fields])
    low, high = holding.limits(field.name)
    return high - low


def number_step(span: float, is_whole: bool = False) -> Decimal:
    power = math.floor(math.log10(span))
    return Decimal(10) ** (max(power, 0) if is_whole else power)


def degree_step(span: float) -> Decimal:
    """Finer than for other numbers, since a wide box spreads a release over empty places."""
    return max(_FINEST_DEGREES, number_step(span / 3)) if span else _FINEST_DEGREES


def above(value: float, step: Decimal) -> float:
    """Strictly, like `below`, since the value is someone's own."""
    return float((math.floor(Decimal(str(value)) / step) + 1) * step)


def below(value: float, step: Decimal) -> float:
    return float((math.ceil(Decimal(str(value)) / step) - 1) * step)
