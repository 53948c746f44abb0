"""How pages spell numbers, domains and products."""

from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal

from django import template

from mechanisms.data.schema import Field
from mechanisms.products import PRODUCTS

register = template.Library()
_SHOWN = Decimal("0.001")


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
def domain(field: Field) -> str:
    if field.is_category:
        return ", ".join(field.categories)
    low, high = field.constraints.minimum, field.constraints.maximum
    return f"{'?' if low is None else low} to {'?' if high is None else high}"


@register.filter
def chosen(options: dict[str, object]) -> str:
    return ", ".join(f"{name}: {value}" for name, value in options.items() if value is not None) or "Defaults"
