"""How pages spell numbers, domains, products and the services' messages."""

from collections.abc import Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal
from typing import Any

from django import template

from marketplace.orders.kinds.registry import kind_of
from marketplace.portal.wording import for_page
from mechanisms.products.registry import PRODUCTS
from mechanisms.schema.fields import Field
from mechanisms.schema.model import Schema
from mechanisms.schema.words import rule_in_words

register = template.Library()
_SHOWN = Decimal("0.001")

register.filter("kind", kind_of)


@register.filter
def exact(number: Decimal) -> str:
    return f"{number.normalize():f}"


@register.filter
def at_least(epsilon: Decimal) -> str:
    """Rounded down, so that an order for the figure shown always fits."""
    return exact(epsilon.quantize(_SHOWN, ROUND_FLOOR))


@register.filter
def at_most(epsilon: Decimal) -> str:
    """Rounded up, so that no loss is understated."""
    return exact(epsilon.quantize(_SHOWN, ROUND_CEILING))


@register.filter
def credits(amount: Decimal) -> str:
    return f"{amount:,.2f}"


@register.filter
def percent(share: float | Decimal) -> str:
    return f"{share:.1%}".replace(".0%", "%")


@register.filter
def product_title(name: str) -> str:
    return PRODUCTS[name].title


@register.filter
def part(schema: Schema, name: str) -> Any:
    """In a template, `schema.person` would find a column named "person" first."""
    return getattr(schema, name)


@register.filter
def at(items: Sequence[object] | None, index: int) -> object:
    return items[index] if items else None


@register.filter
def start_of(schema: Schema, name: str) -> str:
    """For a column of a trip's end, that of its start."""
    start = schema.bounding(name).name
    return start if start != name else ""


register.filter(rule_in_words)


@register.filter
def domain(field: Field) -> str:
    if field.is_category:
        return ("; " if any("," in name for name in field.categories) else ", ").join(field.categories)
    low, high = field.constraints.minimum, field.constraints.maximum
    if field.type == "time":
        return f"{low or '00:00:00'} to {high or '23:59:59'}"
    return f"{'?' if low is None else low} to {'?' if high is None else high}"


@register.inclusion_tag("portal/_frame.html")
def frame(schema: Schema) -> dict[str, Any]:
    """A listed mobility data set's box and zone."""
    assert schema.mobility
    (south, north), (west, east) = schema.limits(schema.mobility.latitude), schema.limits(schema.mobility.longitude)
    return {
        "latitudes": " to ".join(f"{abs(side):g}°{'S' if side < 0 else 'N'}" for side in (south, north)),
        "longitudes": " to ".join(
            f"{abs(side):g}°{'W' if side < 0 else 'E'}" for side in (west, east - 360 * (east > 180))
        ),
        "zone": schema.zone.key,
    }


@register.filter
def signed(change: Decimal) -> str:
    if not change:
        return "No change"
    return ("+" if change > 0 else "\N{MINUS SIGN}") + credits(abs(change))


@register.simple_tag(takes_context=True)
def worded(context: template.Context, message: object) -> str:
    """The page's `dataset` tells whether its columns can still be changed."""
    return for_page(str(message), is_listed=bool(getattr(context.get("dataset"), "latest_id", None)))
