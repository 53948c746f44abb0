"""A schema as others see it: with nothing that only reading needs, and such that any validator accepts a release."""

import math
import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any

from mechanisms.schema.conditions import YEAR_MONTH_OR_DAY
from mechanisms.schema.domains import Domains
from mechanisms.schema.fields import Bound, Field
from mechanisms.schema.formulas import inert
from mechanisms.schema.number_line import EPOCH
from mechanisms.schema.statements import Condition, StatedRule

_FOR_READING = {
    *("decimal_char", "group_char", "bare_number", "true_values", "false_values", "missing_values"),
    *("latest_year", "written_in", "made_from"),
}
_WITH_OFFSET = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(Z|[+-]\d\d:\d\d)")
_ANY_MOMENT = datetime(2001, 2, 3, 16, 5, tzinfo=UTC)


def public_field(schema: Domains, field: Field) -> dict[str, Any]:
    """Its format is the one in which releases are written, and its bounds are spelt in that."""
    shown = field if _keeps_format(schema, field) else field.model_copy(update={"format": "default"})
    keys = shown.model_dump(exclude=_FOR_READING)
    if field.name != schema.person and not field.is_category:
        for end in ("minimum", "maximum"):
            if (bound := keys["constraints"][end]) is not None:
                keys["constraints"][end] = _public_bound(schema, field, shown, bound)
        keys["codes"] = [_public_bound(schema, field, shown, code) for code in field.codes]
    return keys


def public_rule(schema: Domains, rule: StatedRule) -> StatedRule:
    """Its times are in ISO 8601, which needs none of a column's keys for reading."""

    def respelt(field: Field, wanted: Any) -> Any:
        if isinstance(wanted, dict):
            return {end: respelt(field, value) for end, value in wanted.items()}
        if isinstance(wanted, list):
            return [respelt(field, value) for value in wanted]
        if wanted is None or not field.time_format or (field.has_period and YEAR_MONTH_OR_DAY.fullmatch(str(wanted))):
            return wanted
        with suppress(OverflowError):  # an offset can push the calendar's first or last day past its ends
            return schema.spell(field.name, schema.position(field, str(wanted)))
        return wanted

    def shown(condition: Condition | None) -> Condition | None:
        return condition and {name: respelt(schema[name], wanted) for name, wanted in condition.items()}

    return rule.model_copy(update={"given": shown(rule.given), "then": shown(rule.then)})


def bound_at(schema: Domains, field: Field, position: float) -> Bound:
    """A time's place on the number line, spelt so that its column reads it back."""
    spelt = _as_in_release(schema, field, position)
    return spelt if schema.position(field, spelt) == position else schema.spell(field.name, position)


def in_format(moment: datetime, pattern: str) -> str:
    return moment.strftime(pattern.replace("%Y", f"{moment.year:04}"))  # some C libraries write the year 1 as "1"


def as_written(schema: Domains) -> dict[str, Any]:
    written = schema.model_dump(mode="json", by_alias=True, exclude_defaults=True)
    fields = []
    for field, rest in zip(schema.fields, written["fields"], strict=True):
        keys = {"name": field.name, "type": field.type, **rest}
        if field.constraints.enum:
            _write_categories(field, keys, schema.other_value)
        elif field.constraints.minimum is not None and field.constraints.maximum is not None:
            _write_range(schema, field, keys)
        fields.append(keys)
    if schema.other_value:  # the standard has no other way to admit a value outside an enum, or outside its type
        written["missingValues"] = [*schema.missing_values, schema.other_value]
    if schema.mobility:
        written["privacy"].pop("maxRowsPerPerson", None)
        written["mobility"] = schema.mobility.model_dump(by_alias=True, exclude_none=True)
    return written | {"fields": fields}


def _keeps_format(schema: Domains, field: Field) -> bool:
    """Not if a buyer could not read a release by it, as with Unix time or a year of two digits that means 1946."""
    pattern = field.time_format
    if not pattern or schema.mobility or field.made_from or field.latest_year or field.type == "yearmonth":
        return False
    if field.type == "time" and (field.constraints.minimum is None) != (field.constraints.maximum is None):
        return False  # a lone bound may be finer than the format, and has no `usualRange` to stand in
    part = "hour" if field.type == "time" else "year"
    try:
        ends = [_moment(schema, field, at) for at in (*schema.limits(field.name), *schema.codes(field.name))]
        return all(
            getattr(datetime.strptime(in_format(moment, pattern), pattern), part) == getattr(moment, part)
            for moment in (_ANY_MOMENT, *ends)
        )
    except (ValueError, OverflowError, re.error):
        return False


def _moment(schema: Domains, field: Field, position: float) -> datetime:
    if math.isinf(position):
        return _ANY_MOMENT
    if field.type == "date":
        return EPOCH + timedelta(days=position)
    return (EPOCH + timedelta(seconds=position)).astimezone(schema.zone if field.type == "datetime" else UTC)


def _public_bound(schema: Domains, field: Field, shown: Field, bound: Bound) -> Bound:
    position = schema.position(field, bound)
    if field.is_number:
        return schema.spell(field.name, position) if isinstance(bound, str) else bound
    with suppress(OverflowError):  # a zone can push the calendar's first or last day past its ends
        if (spelt := _as_in_release(schema, shown, position)) and schema.position(shown, spelt) == position:
            is_fine = field.type == "datetime" and not shown.time_format and _WITH_OFFSET.fullmatch(str(bound))
            return bound if is_fine else spelt
        return schema.spell(field.name, position)
    return bound


def _as_in_release(schema: Domains, field: Field, position: float) -> Bound:
    if field.time_format:
        return in_format(_moment(schema, field, position), field.time_format)
    if field.type == "datetime":
        return _moment(schema, field, position).isoformat()
    return schema.spell(field.name, position)


def _write_categories(field: Field, keys: dict[str, Any], other: str | None) -> None:
    names, constraints = field.constraints.enum or (), keys["constraints"]
    numbers = field.category_numbers
    constraints["enum"] = values = list(names if numbers is None else map(_as_json, names, numbers))
    if labels := dict(keys.pop("categoryLabels", ())):
        keys["categories"] = [
            {"value": value} | ({"label": labels[name]} if name in labels else {})
            for name, value in zip(names, values, strict=True)
        ]
    if other in names:
        keys.setdefault("missingValues", [""])
    elif other and constraints.pop("required", False):  # a validator takes "other" for missing
        keys["neverBlank"] = True
    known = set(names)
    if escaped := [spelt for spelt in map(inert, names) if spelt not in known and numbers is None]:
        constraints["enum"], keys["escapedCategories"] = values + escaped, escaped


def _as_json(name: str, number: float) -> Bound:
    """The number that is read back as this name, if there is one."""
    return next((each for each in (number, float(number)) if str(each) == name), name)


def _write_range(schema: Domains, field: Field, keys: dict[str, Any]) -> None:
    """Other programs take the constraints to hold for every value. Where that takes other bounds, both are given."""
    usual = [keys["constraints"][end] for end in ("minimum", "maximum")]
    every = sorted([*usual, *field.codes], key=lambda bound: schema.position(field, bound))
    ends = [-180, 180] if schema.crosses_180(field) else [every[0], every[-1]]
    if _keeps_format(schema, field):
        ends = [_cut_to_format(schema, field, end) for end in ends]
    if field.codes or ends != usual:
        keys["constraints"] |= {"minimum": ends[0], "maximum": ends[1]}
        keys["usualRange"] = usual


def _cut_to_format(schema: Domains, field: Field, bound: Bound) -> Bound:
    """A bound that the format cannot hold, such as 23:59:59 in %H:%M, is cut as a release's values are."""
    position = schema.position(field, bound)
    spelt = _as_in_release(schema, field, position)
    return bound if schema.position(field, spelt) == position else spelt
