"""Draws the charts that a listing shows."""

from typing import Any

from django import template

from marketplace.datasets.models import Dataset
from marketplace.orders.exhibits import shown
from marketplace.portal.products.intervals import Interval

register = template.Library()


@register.inclusion_tag("portal/_exhibits.html")
def exhibits(dataset: Dataset) -> dict[str, Any]:
    units = {column.name: column.unit for column in dataset.columns}
    return {"sources": [(each.release, [_drawn(chart, units) for chart in each.charts]) for each in shown(dataset)]}


def _drawn(chart: dict[str, Any], units: dict[str, str]) -> dict[str, Any]:
    ends = [0, *(bar[end] for bar in chart["bars"] for end in ("estimate", "low", "high") if bar[end] is not None)]
    least, span = min(ends), max(ends) - min(ends) or 1

    def x(value: float) -> str:
        return f"{(value - least) / span:.2%}"

    def placed(bar: dict[str, Any]) -> dict[str, Any]:
        estimate, low, high = bar["estimate"], bar["low"], bar["high"]
        mark = {"label": bar["label"], "x": x(min(estimate, 0)), "width": x(least + abs(estimate))}
        if low is None:
            return mark | {"figures": [f"{estimate:,}"]}
        return mark | {"low": x(low), "high": x(high), "figures": Interval(estimate, low, high).figures}

    return chart | {"unit": units.get(chart["column"]), "bars": [*map(placed, chart["bars"])]}
