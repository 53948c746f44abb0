"""The error to expect of a release, whether it is new, resold or derived. It reads no row."""

import math
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from statistics import median
from typing import Any

from marketplace.datasets.models import Version
from marketplace.orders import attachments
from marketplace.orders.models import Goods, Release
from mechanisms.joint.running import joint_budget
from mechanisms.joint.schemas import joint_schema
from mechanisms.privacy.budget import Budget
from mechanisms.products.registry import find_product
from mechanisms.releases.contract import ExpectedError, Options, Product
from mechanisms.releases.period_option import people_in
from mechanisms.schema.model import Schema
from mechanisms.schema.periods import Period

_COUNTED_ONCE = "This goes by the head count of version 1. With fewer people now, the error is larger."
_AS_OF_LATE = "That number of people is fitted to how precise this question's latest periods came out."
_LEAST_MISS, _MOST_MISS = 0.5, 16  # wider follows the data further, and lets one odd period mislead more
_LATEST_PERIODS, _MOST_LOOKED_AT = 3, 50  # more periods steady the forecast, and follow a change more slowly


def public_facts(versions: Sequence[Version], epsilon: Decimal) -> tuple[Schema, Budget, int]:
    """What a product judges an order by: the schema, the budget and the noisy head count."""
    budgets = [version.dataset.ledger.terms.cost(epsilon) for version in versions]
    people = sum(version.dataset.people or 0 for version in versions)
    schema = joint_schema([version.schema for version in versions])
    return schema, joint_budget(budgets) if len(budgets) > 1 else budgets[0], people


def of_order(
    product: Product[Any, Any],
    options: Options,
    versions: Sequence[Version],
    epsilon: Decimal,
    worth_units: int | None = None,
) -> ExpectedError:
    """`worth_units` is the budget of a fresh order with as much noise, if this one shares stages."""
    schema, budget, people = _facts_for(options, versions, epsilon)
    note = "" if all(version.number == 1 for version in versions) else _COUNTED_ONCE
    if options.period and len(versions) == 1 and (misses := _latest_misses(product, options, versions[0])):
        people, note = max(1, round(people / _roughly(median(misses)))), _AS_OF_LATE
    error = product.expected_error(schema, replace(budget, units=worth_units or budget.units), people, options)
    return replace(error, explanation=f"{error.explanation} {note}".strip())


def _facts_for(options: Options, versions: Sequence[Version], epsilon: Decimal) -> tuple[Schema, Budget, int]:
    schema, budget, people = public_facts(versions, epsilon)
    return schema, budget, sum(map(_people_by_now, versions)) if options.period else people


def _latest_misses(product: Product[Any, Any], options: Options, version: Version) -> list[float]:
    """How many times its forecast the error came to, in this question's latest periods. Those answers are paid for."""
    measured = version.dataset.releases.filter(
        ~Release.IS_RETIRED, product=product.name, charge__isnull=False, version__on_sale=True
    ).filter(manifest__has_key="error_reached")
    asked, misses = options.stated() | {"period": None}, list[float]()
    for release in measured.select_related("version__dataset__ledger")[:_MOST_LOOKED_AT]:
        if release.options | {"period": None} == asked and len(misses) < _LATEST_PERIODS:
            made_with = options.model_copy(update={"period": release.options.get("period")})
            forecast = product.expected_error(*_facts_for(made_with, [release.version], release.epsilon), made_with)
            if not forecast.mostly_noise:  # or its estimates would say nothing of the data
                misses.append(release.manifest["error_reached"] / forecast.value)
    return misses


def _roughly(miss: float) -> float:
    """A power of two, so that a free quote does not give away a count that someone else has bought."""
    return 2.0 ** round(math.log2(min(max(miss, _LEAST_MISS), _MOST_MISS)))


def _people_by_now(version: Version) -> int:
    """The listing counted the first version's. A period is a share of all the days since, so its people are too."""
    schema, first = version.schema, version.dataset.versions.earliest("number")
    return people_in(1 / Period.read(first.period, schema).share_of(schema), version.dataset.people or 0, schema)


def of_resale(release: Goods) -> ExpectedError:
    return _expected([release.version], release.product, release.epsilon, release.options)


def of_derivation(source: Release, product: str, options: dict[str, Any]) -> ExpectedError:
    """It keeps all the noise of the release that was measured."""
    measured = source
    while measured.source:
        measured = measured.source
    parts = measured.orders.earliest("created_at").parts.order_by("created_at") if measured.joint else ()
    versions = [part.version for part in parts] or [measured.version]
    if product == source.product:
        return _expected(versions, product, source.epsilon, measured.options | options)
    error = _expected(versions, source.product, source.epsilon, measured.options | source.options)
    return replace(error, explanation=f"It keeps the noise of the release that it comes from. {error.explanation}")


def _expected(versions: Sequence[Version], name: str, epsilon: Decimal, options: dict[str, Any]) -> ExpectedError:
    """The options are not checked again: today's limits do not undo a release that was made."""
    product = find_product(name)
    return of_order(product, product.options.model_construct(**attachments.in_full(name, options)), versions, epsilon)
