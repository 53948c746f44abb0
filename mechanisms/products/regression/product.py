"""`regression`, as the registry knows it."""

import math
from pathlib import Path

import numpy as np

from mechanisms.privacy.bounded_sums import Z, order_for
from mechanisms.privacy.budget import Budget
from mechanisms.privacy.contributions import tell_of_row_limit
from mechanisms.privacy.curator import Measurer
from mechanisms.privacy.noise import Noise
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
_USUAL_BOUND = 5  # typical gradients; the quote cannot see how heavy the tails are
_USELESS = 0.25  # deviations of the label for one of a feature


def _fit(
    curator: Measurer, schema: Schema, budget: Budget, options: RegressionOptions, rng: np.random.Generator
) -> list[Line]:
    budget = tell_of_row_limit(curator, budget)
    start = first_look(curator, options.formula(schema), budget.share(_FIRST_LOOK))
    found = newton.fit(curator, start, budget - budget.share(_FIRST_LOOK), rng)
    curator.facts["shares_cut_off"] = {"gradient": round(found.share_cut_off, 3)}
    matrix, shift = start.design.to_data_units()
    estimates = matrix @ found.coefficients + shift
    margins = Z * np.sqrt(np.maximum(np.diag(matrix @ found.covariance @ matrix.T), 0))
    cells = zip(start.names, estimates.tolist(), margins.tolist(), strict=True)
    return [Line(name, *rounded(estimate, estimate - margin, estimate + margin)) for name, estimate, margin in cells]


def _write(lines: list[Line], options: RegressionOptions, rng: np.random.Generator, out: Path) -> None:
    write_table(out / FILE, [Line._fields, *((inert(name), *map(str, numbers)) for name, *numbers in lines)])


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
    takes=("table",),
    options=RegressionOptions,
    fit=_fit,
    write=_write,
    expected_error=_expected_error,
    tables=lambda *_: {FILE: [Field.model_construct(name="term"), *number_fields(*Line._fields[1:])]},
    compare_with_raw=fidelity.compare,
    joint_fit=_fit,
    joint_queries={**GROUP_SUMS, **DERIVATIVES},
)
