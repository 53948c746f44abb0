"""`synthetic-mobility`, as the registry knows it."""

import json
import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import pydantic

from mechanisms.errors import InputError
from mechanisms.format_versions import Format
from mechanisms.geo.frame import Box, period_days
from mechanisms.geo.grid import Grid
from mechanisms.privacy.budget import Budget
from mechanisms.privacy.curator import Measurer
from mechanisms.privacy.noise import Noise
from mechanisms.privacy.queries import ONE_PERSON
from mechanisms.products.synthetic_mobility import fidelity, files, joint
from mechanisms.products.synthetic_mobility.model import MobilityModel, Survey
from mechanisms.products.synthetic_mobility.routines import survey as routines
from mechanisms.products.synthetic_mobility.routines.first_format import from_first_format
from mechanisms.products.synthetic_mobility.routines.layout import Split, clarity_of
from mechanisms.products.synthetic_mobility.routines.model import RoutineModel
from mechanisms.products.synthetic_mobility.where import fitting as where
from mechanisms.products.synthetic_mobility.where.model import WhereModel
from mechanisms.releases.contract import Derivation, ExpectedError, Options, Product, number_fields
from mechanisms.releases.output import record_layout
from mechanisms.schema.fields import Field
from mechanisms.schema.model import Schema

FORMAT = Format(version=2)
MAX_PERSON_DAYS = 10_000_000
COMMUTE_GRIDS = (0.01, 0.025, 0.05)
_USUAL_PEOPLE, _USUAL_DAYS, _USUAL_GRID = 10_000, 30, 0.025
_USELESS_ZONE = 1 / 16  # of the box, which leaves a map of four zones by four
_LAST_DAY = (date.max - date(1970, 1, 1)).days
_MODEL_FILE = "model.json"
_MODELS: dict[str, type[MobilityModel]] = {"routines": RoutineModel, "dp-where": WhereModel}


class SizeOptions(Options):
    unmeasured = ("people", "days")

    people: int | None = pydantic.Field(
        None, ge=1, le=1_000_000, title="People", description="By default, about as many as there are, up to 10,000."
    )
    days: int | None = pydantic.Field(
        None, ge=1, le=366, title="Days", description="From the start of the period. By default, up to 30."
    )

    def check(self, schema: Schema) -> None:
        if (self.people or 1) * (self.days or _USUAL_DAYS) > MAX_PERSON_DAYS:
            raise InputError(f"people × days must be at most {MAX_PERSON_DAYS:,}. Ask for fewer.", "options")

    def people_for(self, head_count: int) -> int:
        return self.people or min(max(head_count, 1), _USUAL_PEOPLE)

    def calendar(self, schema: Schema) -> range:
        period = period_days(schema)
        return range(period.start, period.start + self.days) if self.days else period[:_USUAL_DAYS]


class MobilityOptions(SizeOptions):
    error_unit = "miles"

    method: Literal["routines", "dp-where"] = pydantic.Field(
        "routines", title="Method", description="routines is the more accurate. dp-where is the published model."
    )
    commute_grid: float = pydantic.Field(
        _USUAL_GRID,
        title="Commute grid",
        description="For dp-where: the side, in degrees, of the home cells that each have their own commutes.",
        json_schema_extra={"enum": list(COMMUTE_GRIDS)},
    )

    @classmethod
    def idle(cls, options: Mapping[str, Any]) -> Collection[str]:
        return () if options.get("method") == "dp-where" else ("commute_grid",)

    def check(self, schema: Schema) -> None:
        super().check(schema)
        if self.commute_grid not in COMMUTE_GRIDS:
            raise InputError(f"commute_grid must be one of {', '.join(map(str, COMMUTE_GRIDS))}.", "options")
        if self.method == "dp-where" and not schema.undeclared:
            where.check(schema, self.commute_grid)

    def topic(self, schema: Schema) -> Self:
        topic = super().topic(schema)
        return topic if self.method == "dp-where" else topic.model_copy(update={"commute_grid": _USUAL_GRID})


def load_model(release: Path) -> MobilityModel:
    written = FORMAT.parse((release / _MODEL_FILE).read_bytes(), _MODEL_FILE)
    schema = Schema.parse(written["schema"])
    if written["method"] == "routines" and written.get("format", 1) == 1:
        return from_first_format(schema, written["model"])
    return _MODELS[written["method"]].from_json(schema, written["model"])


def _check_days(schema: Schema, options: SizeOptions) -> None:
    if (days := options.calendar(schema))[-1] > _LAST_DAY:
        most = _LAST_DAY - days.start + 1
        raise InputError(f"days: So many would run past the year 9999. Ask for at most {most}.", "options")


def _fit(
    curator: Measurer, schema: Schema, budget: Budget, options: MobilityOptions, rng: np.random.Generator
) -> Survey:
    if options.method == "dp-where":
        return where.survey(curator, budget, budget, Grid.of_degrees(Box.of(schema), options.commute_grid), rng)
    return routines.survey(curator, budget, budget)


def _write(model: MobilityModel, options: SizeOptions, rng: np.random.Generator, out: Path) -> None:
    method = next(name for name, kind in _MODELS.items() if type(model) is kind)
    written = {"format": FORMAT.version, "method": method, "schema": model.schema.to_dict(), "model": model.to_json()}
    (out / _MODEL_FILE).write_text(json.dumps(written, separators=(",", ":")), encoding="utf-8")
    people = options.people_for(model.people)
    files.write_records(model, people, options.calendar(model.schema), rng, out)
    files.write_density(model, out)
    files.write_flows(model, rng, out)


def _more_people(source: Path, options: SizeOptions, rng: np.random.Generator, out: Path) -> None:
    _write(load_model(source), options, rng, out)


def _tables(schema: Schema, options: Mapping[str, Any]) -> dict[str, Sequence[Field]]:
    flows = number_fields("home_latitude", "home_longitude", "work_latitude", "work_longitude", "share", "people")
    tables = {"data.parquet": record_layout(schema).fields, "trips.csv": files.trip_layout(schema).fields}
    return {**tables, "flows.csv": flows}


def _expected_error(schema: Schema, budget: Budget, people: int, options: MobilityOptions) -> ExpectedError:
    """The side of a zone that would hold as many people as the map's noise, were people spread evenly."""
    for_map = Split.for_clarity(clarity_of(people, budget)).of(budget)["map"]
    noise = Noise.bought(for_map.share(1 / 3), ONE_PERSON)
    zone = min(1, noise.mean_error / max(people, 1))
    miles = math.sqrt(math.prod(Box.of(schema).miles) * zone)
    explanation = (
        f"Noise blurs the map over about {miles:.2g} miles where it has average crowding, and less in centres."
    )
    if options.method == "dp-where":
        explanation += " That is the default method's figure: dp-where blurs more."
    return ExpectedError("blur in miles", float(f"{miles:.3g}"), explanation, zone >= _USELESS_ZONE)


SYNTHETIC_MOBILITY = Product(
    name="synthetic-mobility",
    title="Synthetic mobility",
    summary="Made-up people with homes, workplaces and trips, an hourly density map, and commuting flows.",
    question="What does a day of people's movements look like?",
    error_in_brief="The map is blurred over about {value} miles.",
    takes=("mobility",),
    options=MobilityOptions,
    fit=_fit,
    joint_fit=_fit,
    joint_queries=joint.RULES,
    extend=lambda curator, survey, spent, budget, options, rng: survey.extended(curator, spent, budget, rng),
    grounded=lambda survey, ground: replace(survey, ground=ground),
    write=lambda survey, options, rng, out: _write(survey.model(rng), options, rng, out),
    expected_error=_expected_error,
    compare_with_raw=fidelity.compare,
    tables=_tables,
    check_order=lambda schema, budget, people, options: _check_days(schema, options),
    derivations={"synthetic-mobility": Derivation(SizeOptions, _more_people, _check_days)},
)
