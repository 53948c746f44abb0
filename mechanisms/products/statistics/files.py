"""The files of a release, as its writer, its page and the provider's report know them."""

from collections.abc import Sequence

from mechanisms.products.shared.columns import reach
from mechanisms.products.statistics.levels import split_entry
from mechanisms.products.statistics.options import Measure
from mechanisms.schema.formulas import inert
from mechanisms.schema.model import Schema

FILE, TOTALS = "statistics.csv", "totals.csv"
_OWN = ("measure", "estimate", "low", "high")


def headings(by: Sequence[str], schema: Schema) -> list[str]:
    names = [split_entry(entry, schema)[0].name for entry in by]
    return [*(f"{name} (column)" if name in _OWN else inert(name) for name in names), *_OWN]


def is_mostly_noise(measure: Measure, estimate: float, low: float, high: float, schema: Schema) -> bool:
    """Whether the interval is wider than the estimate. A mean or a quantile near zero may still be well known."""
    if measure.kind in ("rows", "people", "sum"):
        return high - low > abs(estimate)
    least, most = reach(schema, measure.column)
    slight = (most - least) / (20 if least < 0 else 1_000)
    return high - low > min(max(abs(estimate), slight), (most - least) / 2)
