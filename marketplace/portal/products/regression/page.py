"""What the page of a `regression` release shows, read from the release's own file."""

from typing import Any, NamedTuple

from marketplace.portal.products import intervals
from marketplace.portal.products.files import OwnedFiles
from marketplace.portal.products.intervals import Axis, Interval
from marketplace.portal.products.words import joined
from mechanisms.products.regression.files import FILE
from mechanisms.products.regression.options import INTERCEPT, Formula, RegressionOptions
from mechanisms.products.regression.queries import MAX_COLUMNS
from mechanisms.schema.fields import Field
from mechanisms.schema.formulas import inert
from mechanisms.schema.words import condition_in_words

_INCLUDES_ZERO = "includes zero"


class Term(NamedTuple):
    name: str
    feature: str
    category: str
    compared_with: str
    interval: Interval


def context(files: OwnedFiles) -> dict[str, Any]:
    options = RegressionOptions.model_validate(files.release.options)
    formula = options.formula(files.schema)
    terms = _terms(files, formula)
    return {
        "label": formula.label,
        "classes": [_class_name(files.schema[formula.label], place) for place in formula.classes],
        "features": joined([feature.name for feature in formula.features]),
        "where": condition_in_words(options.where),
        "terms": terms,
        "unclear": sum(bool(term.interval.caveat) for term in terms),
        "plots": _plots(terms),
        "caveat": _INCLUDES_ZERO,
    }


def _class_name(label: Field, place: float) -> str:
    return label.categories[int(place)] if label.is_category else f"{place:.0f}"


def _terms(files: OwnedFiles, formula: Formula) -> list[Term]:
    known = {inert(feature.name): (feature.name, feature.name, "", "") for feature in formula.features}
    for feature in formula.features:
        if feature.is_category and (levels := formula.levels(feature)):
            for category in feature.categories:
                name = f"{feature.name}={category}"
                known[inert(name)] = (name, feature.name, category, feature.categories[levels[0]])
    terms = []
    for name, *figures in files.rows(FILE, MAX_COLUMNS)[1:]:
        estimate, low, high = map(float, figures)
        interval = Interval(estimate, low, high, _INCLUDES_ZERO if low <= 0 <= high else "")
        term, column, category, compared_with = known.get(name, (name, name, "", ""))
        terms.append(Term(term, column, category, compared_with, interval))
    return terms


def _plots(terms: list[Term]) -> list[dict[str, Any]]:
    """Categories are all in the label's units, so they share an axis. Each number has its own, as has the intercept."""
    of_categories = [term.interval for term in terms if term.category]
    features: dict[tuple[str, str], list[Term]] = {}
    for term in terms[1:] + terms[:1]:
        features.setdefault((term.feature, term.compared_with), []).append(term)
    return [
        {
            "feature": feature,
            "compared_with": compared_with,
            "is_intercept": own[0].name == INTERCEPT,
            "chart": intervals.rows(
                [(term.category or term.name, term.interval) for term in own],
                Axis.around_zero(of_categories if compared_with else [own[0].interval]),
            ),
        }
        for (feature, compared_with), own in features.items()
    ]
