import math
import sys
import warnings
from contextlib import suppress
from dataclasses import replace
from functools import reduce

import numpy as np
import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from mechanisms.errors import InputError
from mechanisms.geo.grid import Grid
from mechanisms.joint.steps import Step, check_step
from mechanisms.privacy.bounding import Bound
from mechanisms.privacy.budget import UNITS, Budget, Currency
from mechanisms.privacy.made_columns import Position
from mechanisms.privacy.marginals import Axis, Marginal
from mechanisms.privacy.vectors import Vectors
from mechanisms.privacy.views import View, Viewed
from mechanisms.products.clusters.offsets import Offsets
from mechanisms.products.registry import PRODUCTS
from mechanisms.products.shared.group_sums import GroupSums
from mechanisms.products.synthetic_mobility.routines.queries import Pauses
from mechanisms.products.synthetic_mobility.where.queries import HomeCells
from mechanisms.releases.query_rules import with_periods
from tests.mechanisms.joint.hostile import BY_PLAN, HONEST, TABLE, TRACES, VISITS, altered, neighbours, partition_of

PAID = Budget(Currency.EPSILON, UNITS)
EXAMPLES = 3


def checked(queries, schema, product, units=10**12):
    step = Step(number=0, queries=queries, units=[units] * len(queries))
    return check_step(step, schema, PRODUCTS[product], PAID)


def fault(query, schema, partitions):
    with warnings.catch_warnings(action="error"):
        try:
            without, with_person = (query.answer(each).reshape(query.shape(schema)) for each in partitions)
        except Exception as error:
            return f"It failed: {error!r}"
    moved, stated = (with_person - without).astype(float).ravel(), query.sensitivity(schema)
    if np.abs(moved).sum() > stated.l1 or np.linalg.norm(moved) > stated.l2 * (1 + 1e-12):
        return "It moved past its sensitivity."
    return None if without.dtype.kind == with_person.dtype.kind == "i" else "It is not in integers."


def accepted(honest, values, schema, product):
    for each in [values, *altered(values)]:
        with suppress(InputError):
            yield from checked([honest.to_json() | {"values": each}], schema, product)


def faults_of_accepted(honest, schema, product, examples):
    """Each example tries every hostile change to a query, which starts honest and then is one that got through."""
    found, through = [], list(accepted(honest, honest.to_json()["values"], schema, product))

    @settings(
        max_examples=examples,
        derandomize=True,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(st.sampled_from(through), neighbours(schema))
    def ask(start, pairs):
        for query in accepted(honest, start.to_json()["values"], schema, product):
            found.extend((fault(query, schema, pair), query) for pair in pairs)

    ask()
    return found


def test_every_accepted_kind_is_put_to_the_test():
    accepted = {kind for product in PRODUCTS.values() for kind in with_periods(product.joint_queries)}
    assert {type(query) for query, _, _ in HONEST} == accepted


@pytest.mark.parametrize("case", HONEST, ids=lambda case: type(case[0]).__name__)
def test_an_accepted_query_keeps_its_sensitivity_and_shape_and_never_fails(case):
    found = faults_of_accepted(*case, EXAMPLES)
    assert found
    assert [each for each in found if each[0]] == []


@pytest.mark.parametrize(("kind", "harm"), [(Offsets, "It moved past its sensitivity."), (Pauses, "It failed")])
def test_without_range_checks_a_crafted_query_does_harm(kind, harm, monkeypatch):
    honest, schema, product = next(case for case in HONEST if type(case[0]) is kind)
    checks = sys.modules[PRODUCTS[product].joint_queries[kind].check.__module__]
    monkeypatch.setattr(checks, "within", lambda *given: None)
    assert any(harm in finding for finding, _ in faults_of_accepted(honest, schema, product, 1) if finding)


@pytest.mark.parametrize("kind", ["GroupSums", "Derivatives"])
def test_a_person_whose_vector_is_not_cut_to_the_bound_passes_its_sensitivity(kind, monkeypatch):
    scaled_total = Vectors.scaled_total
    monkeypatch.setattr(Vectors, "scaled_total", lambda self, factors, *rest: scaled_total(self, 2 * factors, *rest))
    found = faults_of_accepted(*next(case for case in HONEST if type(case[0]).__name__ == kind), 1)
    assert "It moved past its sensitivity." in [finding for finding, _ in found]


SPENDING = {
    "too small to square": [[1e-300]] * 5,
    "whose sum depends on its order": [[1e15, 0.01, -1e15, 0.02] * turns for turns in range(5, 10)],
}


@pytest.mark.parametrize("part", ["norms", "sums"])
@pytest.mark.parametrize("values", SPENDING)
def test_one_person_cannot_change_how_the_values_of_others_are_rounded(values, part):
    others = [
        {"id": [f"p{n}"] * len(each), "plan": ["pro"] * len(each), "spend": each}
        for n, each in enumerate(SPENDING[values])
    ]
    added = {"id": ["x"] * 2, "plan": ["pro", "basic"], "spend": [1.0, 1.0]}
    query = GroupSums((BY_PLAN,), column="spend", adds="values", part=part, bound=0.01)
    assert fault(query, VISITS, [partition_of(VISITS, people) for people in (others, [*others, added])]) is None


def counts(*axes):
    return Marginal(axes).to_json()


def within_views(*views):
    return reduce(lambda query, view: Viewed(view, query), views[::-1], Marginal((Axis("age"),))).to_json()


WIDE = tuple(map(float, range(700)))
REFUSED = {
    "'id' is not a column": [counts(Axis("id"))],
    "'nothing' is not a column": [counts(Axis("nothing"))],
    "a column twice": [counts(Axis("age"), Axis("age"))],
    "1 to 4 columns": [counts()],
    "rising order": [counts(Axis("age", (40.0, 30.0)))],
    "cuts must lie between": [counts(Axis("age", (math.nan,)))],
    "merged cells must lie between": [counts(Axis("age", (), (0, -1)))],
    "at most 1,000,000 cells": [counts(Axis("age", WIDE), Axis("spend", WIDE), Axis("plan"))],
    "several steps": [counts(Axis("age"), Axis("plan"))] * 300,
    "bound on rows": [Marginal((Axis("age"),), bound=Bound(0, 1)).to_json()],
    "codes are not the column's": [counts(Axis("age", codes=(1.0,)))],
    "only make phases": [within_views(View(of_people=True), View((Position("age"),)))],
    "distances of people": [within_views(View(), View())],
    "A view within a view": [within_views(View(of_people=True), View(), View())],
    "does not ask HomeCells": [HomeCells(Grid(1, 1)).to_json()],
    "not a known kind": [{"kind": "os.system", "values": {}}],
    "known kind of query": [{"kind": []}],
    "that its kind does not": [counts(Axis("age")) | {"sensitivity": 0}],
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_malformed_query_is_refused_with_its_cause(cause):
    with pytest.raises(InputError, match=cause):
        checked(REFUSED[cause], TABLE, "synthetic-table")


@pytest.mark.parametrize(
    ("units", "cause"), [(0, "at least one unit"), (-5, "at least one unit"), (1, "overflow"), (2**70, "was paid for")]
)
def test_a_budget_that_cannot_work_is_refused(units, cause):
    with pytest.raises(InputError, match=cause):
        checked([counts(Axis("age"))], TABLE, "synthetic-table", units)


def test_positions_are_clustered_only_by_both_coordinates():
    query = next(query for query, schema, _ in HONEST if type(query) is Offsets and schema is TRACES)
    with pytest.raises(InputError, match="latitude and then the longitude"):
        checked([replace(query, columns=("time", "latitude")).to_json()], TRACES, "clusters")
