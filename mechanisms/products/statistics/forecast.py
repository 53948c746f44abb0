"""How wide an order's intervals will be, from the public schema and the noisy head count."""

import math
from collections import defaultdict
from collections.abc import Iterable
from statistics import median

from mechanisms.privacy.budget import Budget
from mechanisms.privacy.noise import Noise
from mechanisms.privacy.queries import ONE_PERSON
from mechanisms.products.shared.columns import is_found, reach
from mechanisms.products.shared.questions import share_selected
from mechanisms.products.statistics.answers import Line
from mechanisms.products.statistics.hints import measure_in_words
from mechanisms.products.statistics.options import Measure, StatisticsOptions
from mechanisms.releases.contract import ExpectedError, percent
from mechanisms.schema.model import Schema

# Each kind's margin beside that of a count of one-row people, with one row a person and with several.
_MARGINS = {"rows": (1, 5), "people": (1, 2), "sum": (12, 14), "mean": (10, 10), "quantile": (10, 10)}
_SPREAD = 5  # the quote cannot see how uneven groups and values are
_SKEW_POWER = 1.5  # higher suits incomes and balances, and overstates the error of durations
_USELESS = 0.5


def expected_error(schema: Schema, budget: Budget, people: int, options: StatisticsOptions) -> ExpectedError:
    """Half the interval's width as a share of the estimate, for the widest measure in a group of average size."""
    question = options.question(schema)
    group = max(people * share_selected(question.where, schema) / question.named_groups, 1)
    margin = Noise.bought(budget.share(1 / len(question.measures)), ONE_PERSON).exceeded(0.025)
    margin = (margin + 0.5) / group  # the ends are rounded outward
    widest = max(question.measures, key=lambda each: _factor(each, schema))
    margin *= _factor(widest, schema)
    explanation = (
        f"In a group of average size, about {group:,.0f} people, the 95% interval of the "
        f"{measure_in_words(widest.name)} will be near ±{percent(margin)}% of its estimate. "
        "Smaller groups, missing values and more skewed values get wider ones."
    )
    spread = (float(f"{margin / _SPREAD:.2g}"), float(f"{margin * _SPREAD:.2g}"))
    return ExpectedError("interval half-width", float(f"{margin:.3g}"), explanation, margin >= _USELESS, spread)


def half_width(lines: Iterable[Line]) -> float | None:
    """What `expected_error` forecasts, as it came out in the middle group."""
    by_measure = defaultdict(list)
    for _, name, (estimate, low, high) in lines:
        if estimate and math.isfinite(width := (high - low) / 2 / abs(estimate)):
            by_measure[name].append(width)
    return float(f"{max(map(median, by_measure.values())):.2g}") if by_measure else None


def _factor(measure: Measure, schema: Schema) -> float:
    factor: float = _MARGINS[measure.kind][schema.max_rows > 1]
    if measure.kind in ("rows", "people"):
        return factor
    # Values that lie close together, far from zero, are easier to sum and far easier to average.
    low, high = reach(schema, measure.column)
    spread = (high - low) / max(abs(low), abs(high)) if high > low else 1
    if measure.kind != "quantile" and schema.max_rows == 1 and is_found(schema, measure.column):
        factor *= _skew(*schema.limits(measure.column))
    return max(factor * min(spread, 1) ** 2, _MARGINS["rows"][schema.max_rows > 1] if measure.kind == "sum" else spread)


def _skew(low: float, high: float) -> float:
    """Values that the listing found over many powers of ten are mostly small, and the few large ones set the noise.

    The margins for people of several rows already allow for a few who add much.
    """
    nearest, farthest = max(low, -high, 1), max(-low, high, 1)
    return float(max(math.log10(farthest / nearest) - 1, 1) ** _SKEW_POWER)
