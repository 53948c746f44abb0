"""`zone-counts`, as the registry knows it."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from mechanisms.geo.frame import Box
from mechanisms.privacy.budget import Budget
from mechanisms.privacy.curator import Measurer
from mechanisms.products.zone_counts import fidelity, files
from mechanisms.products.zone_counts.estimates import Estimates
from mechanisms.products.zone_counts.forecast import check_order, expected_error, usual_resolution
from mechanisms.products.zone_counts.measuring import Survey, measure
from mechanisms.products.zone_counts.options import ZoneOptions
from mechanisms.products.zone_counts.queries import RULES, Zones
from mechanisms.releases.contract import Loading, Product
from mechanisms.schema.fields import Field
from mechanisms.schema.model import Schema

_HEAD_COUNT_SHARE = 0.01


def _fit(
    curator: Measurer, schema: Schema, budget: Budget, options: ZoneOptions, rng: np.random.Generator
) -> Estimates:
    before = curator.left
    people = curator.people_to_plan_with(budget.share(_HEAD_COUNT_SHARE))
    zones: Zones = options.zones if isinstance(options.zones, int) else usual_resolution(Box.of(schema), budget, people)
    survey = Survey(schema, options.polygons.packed if options.polygons else zones, options.starts, people)
    return Estimates(measure(curator, survey, budget - (before - curator.left), rng))


def _extend(
    curator: Measurer, earlier: Estimates, spent: Budget, budget: Budget, options: ZoneOptions, rng: np.random.Generator
) -> Estimates:
    """Default hexagons stay, unless the new budget alone can bear finer ones."""
    survey = earlier.survey
    if options.zones is None and isinstance(survey.zones, int):
        finer = usual_resolution(Box.of(survey.schema), budget, survey.people)
        survey = Survey(survey.schema, finer, survey.starts, survey.people) if finer > survey.zones else survey
    return Estimates(measure(curator, survey, budget, rng))


def _tables(schema: Schema, options: Mapping[str, Any]) -> dict[str, Sequence[Field]]:
    numbers = [Field(name=name, type="integer") for name in files.NUMBERS]
    return {file: [*(Field(name=name) for name in keys), *numbers] for file, keys in files.KEYS.items()}


ZONE_COUNTS = Product(
    name="zone-counts",
    title="Zone counts",
    summary="People in your zones and trips between them, by time of day, each with a 95% interval.",
    question="Where do people travel, and when?",
    error_in_brief="A zone's count is within about ±{value} people.",
    takes=("mobility",),
    options=ZoneOptions,
    fit=_fit,
    extend=_extend,
    write=lambda estimates, options, rng, out: files.write(estimates, options, out),
    facts=files.facts,
    expected_error=expected_error,
    check_order=check_order,
    tables=_tables,
    loading=Loading(
        files.ZONES, f'table = pandas.read_csv("{files.ZONES}", dtype={{"zone": str}}, keep_default_na=False)'
    ),
    compare_with_raw=fidelity.compare,
    joint_fit=_fit,
    joint_queries=RULES,
)
