"""Whatever the options, the schema, the rows and the noise, an order is refused at no cost or delivered within 2 GB."""

import os
from collections import Counter
from dataclasses import replace

import pytest

from mechanisms.products.registry import PRODUCTS
from tests.mechanisms.products.extremes.capped import OverTheCap, capped_child
from tests.mechanisms.products.extremes.cases import (
    DERIVED,
    HEAVY,
    HEAVY_PERSON,
    KINDS,
    LARGEST_QUESTIONS,
    LONG_CATEGORIES,
    TINY_DOMAINS,
    draw_case,
)
from tests.mechanisms.products.extremes.selling import sell, sell_whole
from tests.support.machine import THOROUGH

FIRST_SEED = int(os.environ.get("STOA_TEST_SEED", 0))
SEEDS = range(FIRST_SEED, FIRST_SEED + (100 if THOROUGH else 12))


@pytest.fixture(scope="module")
def run():
    with capped_child() as run:
        yield run


def test_every_product_and_derivation_is_among_the_cases():
    assert {draw_case(kind, 0).product for kind in KINDS} == set(PRODUCTS)
    derivations = {(source, name) for name, product in PRODUCTS.items() for source in product.derivations}
    assert derivations == {(source, name) for source, names in DERIVED.items() for name in names}


@pytest.mark.parametrize("kind", KINDS)
def test_an_extreme_order_is_refused_at_no_cost_or_delivered(run, kind):
    outcomes = Counter()
    for case in (draw_case(kind, seed, large=THOROUGH) for seed in SEEDS):
        try:
            outcomes += run(sell, case)
        except Exception as error:
            error.add_note(f"The case is {case.name}.")
            raise
    assert all(outcomes[name, "delivered"] >= 2 for name, _ in outcomes), outcomes


@pytest.mark.parametrize(
    "case", [LONG_CATEGORIES, *LARGEST_QUESTIONS, *HEAVY_PERSON, *HEAVY * THOROUGH], ids=lambda case: case.name
)
def test_a_large_order_is_delivered(run, case):
    assert {outcome for _, outcome in run(sell, case)} == {"delivered"}


@pytest.mark.parametrize("case", TINY_DOMAINS, ids=lambda case: case.name)
def test_a_question_about_the_smallest_floats_is_delivered(run, case):
    assert run(sell, case) == {(case.product, "delivered"): 1}


def test_the_cap_catches_rows_written_in_one_piece():
    with capped_child() as run, pytest.raises(OverTheCap):
        run(sell_whole, replace(LONG_CATEGORIES, options={"rows": 2_300_000}))
