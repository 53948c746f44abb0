"""`regression`, as the registry knows it."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np

from mechanisms.privacy.bounded_sums import Z, order_for
from mechanisms.privacy.budget import Budget
from mechanisms.privacy.contributions import tell_of_row_limit
from mechanisms.privacy.curator import Measurer
from mechanisms.privacy.noise import Noise
from mechanisms.privacy.pooling import Pool
from mechanisms.privacy.queries import ONE_PERSON
from mechanisms.products.regression import fidelity, newton
from mechanisms.products.regression.design import first_look
from mechanisms.products.regression.files import FILE, Line
from mechanisms.products.regression.options import RegressionOptions
from mechanisms.products.regression.queries import DERIVATIVES
from mechanisms.products.shared.group_sums import GROUP_SUMS
from mechanisms.products.shared.questions import rounded, share_selected, write_table
from mechanisms.releases.contract import ExpectedError, Product, number_fields
from mechanisms.schema.fields import Field
from mechanisms.schema.formulas import inert
from mechanisms.schema.model import Schema

_FIRST_LOOK = 0.08  # more scales the columns better, which the early steps would otherwise have to do
# Of a new stage's budget over all that was spent before it.
_SMALL_RISE = 0.6  # below this, a new step's curvature would be too noisy, so the last step is asked again
_HUGE_RISE = 7  # above this, the earlier fit is a worse start than a few cheap steps, and adds little
_USUAL_BOUND = 5  # typical gradients; the quote cannot see how heavy the tails are
_USELESS = 0.25  # deviations of the label for one of a feature


def _fit(
    curator: Measurer, schema: Schema, budget: Budget, options: RegressionOptions, rng: np.random.Generator
) -> newton.Fit:
    budget = tell_of_row_limit(curator, budget)
    start = first_look(Pool(curator), options.formula(schema), budget.share(_FIRST_LOOK))
    return newton.fit(curator, start, budget - budget.share(_FIRST_LOOK), rng)


def _extend(
    curator: Measurer,
    earlier: newton.Fit,
    spent: Budget,
    budget: Budget,
    options: RegressionOptions,
    rng: np.random.Generator,
) -> newton.Fit:
    rise, budget = budget.units / spent.units, tell_of_row_limit(curator, budget, spent)
    if rise < _SMALL_RISE or (rise < 1 and not earlier.is_near):
        return newton.repeat_last_step(curator, earlier, budget, rng)
    start = first_look(Pool(curator, earlier.start.pool), options.formula(curator.schema), budget.share(_FIRST_LOOK))
    budget -= budget.share(_FIRST_LOOK)
    if rise < 1 or (rise < _HUGE_RISE and earlier.is_near and earlier.start.is_like(start)):
        return newton.fit(curator, replace(earlier.start, pool=start.pool, people=start.people), budget, rng, earlier)
    return newton.fit(curator, start, budget, rng)


def _write(found: newton.Fit, options: RegressionOptions, rng: np.random.Generator, out: Path) -> None:
    start = found.start
    matrix, shift = start.design.to_data_units()
    estimates = matrix @ found.last.end + shift
    margins = Z * np.sqrt(np.maximum(np.diag(matrix @ found.covariance @ matrix.T), 0))
    cells = zip(start.names, estimates.tolist(), margins.tolist(), strict=True)
    lines = [(inert(name), *map(str, rounded(value, value - margin, value + margin))) for name, value, margin in cells]
    terms = start.design.terms_of([field.name for field in options.formula(start.pool.curator.schema).features])
    write_table(out / FILE, [Line._fields, *(lines[term] for term in terms)])


def _expected_error(schema: Schema, budget: Budget, people: int, options: RegressionOptions) -> ExpectedError:
    """Half the interval of a feature that is unrelated to the others, with both it and the label in deviations."""
    formula = options.formula(schema)
    people = max(round(people * share_selected(formula.where, schema)), 1)
    bound = _USUAL_BOUND * formula.terms ** (1 / order_for(budget))
    wider = math.sqrt(1 + Noise.bought(budget.share(0.4), ONE_PERSON).variance * bound**2 / people)
    margin = Z * wider / math.sqrt(people)
    explanation = (
        f"The 95% intervals will be about {wider:,.1f} times as wide as without privacy. Rare categories and skewed "
        "numbers get wider ones."
    )
    return ExpectedError("interval half-width", float(f"{margin:.3g}"), explanation, margin >= _USELESS)


REGRESSION = Product(
    name="regression",
    title="Regression",
    summary="The coefficients of a linear or a logistic model, with 95% intervals for sampling and noise.",
    question="How much does each factor matter?",
    error_in_brief="An effect is within about ±{value} standard deviations.",
    takes=("table",),
    options=RegressionOptions,
    fit=_fit,
    extend=_extend,
    write=_write,
    facts=lambda found, _: {"shares_cut_off": {"gradient": round(found.last.seen.pulls.share_cut_off, 3)}},
    expected_error=_expected_error,
    tables=lambda *_: {FILE: [Field.model_construct(name="term"), *number_fields(*Line._fields[1:])]},
    compare_with_raw=fidelity.compare,
    joint_fit=_fit,
    joint_queries={**GROUP_SUMS, **DERIVATIVES},
)
