"""`lbs-cache`, as the registry knows it."""

import math
from dataclasses import replace
from typing import Self

import pydantic

from mechanisms.privacy.budget import Budget
from mechanisms.privacy.noise import Noise
from mechanisms.privacy.queries import ONE_PERSON
from mechanisms.products.lbs_cache import fidelity
from mechanisms.products.lbs_cache.demand import measure_demand, plan
from mechanisms.products.lbs_cache.files import FILE, write_cache
from mechanisms.products.shared.noisy_counts import check_k
from mechanisms.releases.contract import ExpectedError, Loading, Options, Product
from mechanisms.schema.model import Schema

DEFAULT_K = 4
_BUSY_AREA = 0.05  # the share of all people in one; noise as large as that hides it


class CacheOptions(Options):
    error_unit = "people"

    k: int = pydantic.Field(
        DEFAULT_K,
        ge=1,
        le=1_000_000,
        title="Least demand (k)",
        description="The fewest people for whom an area is cached.",
    )

    def topic(self, schema: Schema) -> Self:
        """Cells laid out for the nearest power of two serve as well, so orders of a like `k` share them."""
        return super().topic(schema).model_copy(update={"k": 2 ** round(math.log2(self.k))})


def _check_order(schema: Schema, budget: Budget, people: int, options: CacheOptions) -> None:
    check_k(options.k, people, DEFAULT_K, "the cache would be empty")


def _expected_error(schema: Schema, budget: Budget, people: int, options: CacheOptions) -> ExpectedError:
    slots, (_, for_cells, _) = plan(budget, people, budget)
    error = Noise.bought(for_cells, ONE_PERSON).deviation
    explanation = (
        f"Noise may move an area's demand by about {error:,.0f} people. The day is cut into about {slots} slots."
    )
    return ExpectedError("demand error in people", round(error, 1), explanation, error >= _BUSY_AREA * people)


LBS_CACHE = Product(
    name="lbs-cache",
    title="Location-service cache",
    summary="The busy areas at each time of day, with their public places, to warm a location service's cache.",
    question="Which areas should my location service have ready?",
    error_in_brief="An area's demand is within about ±{value} people.",
    takes=("mobility",),
    options=CacheOptions,
    fit=lambda curator, schema, budget, options, rng: measure_demand(curator, budget, budget, options.k),
    extend=lambda curator, demand, spent, budget, options, rng: measure_demand(
        curator, budget, spent + budget, options.k, demand
    ),
    write=lambda demand, options, rng, out: write_cache(demand, options.k, out),
    expected_error=_expected_error,
    compare_with_raw=fidelity.compare,
    loading=Loading(
        FILE,
        'areas = pandas.read_json("cache.geojson", typ="series")["features"]\ntable = pandas.json_normalize(areas)',
    ),
    check_order=_check_order,
    grounded=lambda demand, ground: replace(demand, places=ground.places),
)
