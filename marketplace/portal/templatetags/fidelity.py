"""How a fidelity report spells its figures."""

from collections.abc import Mapping
from typing import Any

from django import template

register = template.Library()


@register.filter
def reading(value: float, figure: Mapping[str, Any]) -> str:
    if figure.get("is_share"):
        return f"{value:,.1%}"
    return f"{value:,.0f}" if abs(value) >= 100 else f"{round(value, 3) + 0:.3g}"
