"""Runs a product and writes its release: the product's files, and `release.json` with the guarantee."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np

from mechanisms.geo.ground import NO_GROUND, Ground
from mechanisms.privacy.budget import Budget, total
from mechanisms.privacy.curator import ChangedQueryError, Curator, Measurer, Spend
from mechanisms.privacy.journal import Journal, OutdatedError, Replay
from mechanisms.privacy.mapping import Mapper, PeriodMapper
from mechanisms.privacy.noise import NoiseSource
from mechanisms.releases.contract import Options, Product
from mechanisms.releases.ground import facts_of, usable, write_ground
from mechanisms.releases.manifest import FORMAT, Manifest, write_manifest
from mechanisms.releases.stages import plan
from mechanisms.schema.model import Schema
from mechanisms.schema.periods import Period


@dataclass(frozen=True)
class Guarantee:
    epsilon: Decimal
    delta: float
    budget: Budget
    listing: Sequence[Spend] = ()
    """What `budget` has already paid for, where one ε covers the listing too."""
    people: int | None = None
    """The listing's noisy head count, if it is of these very rows."""

    def covers(self, stages: Sequence["Stage"]) -> bool:
        budgets = [*(spend.budget for spend in self.listing), *(stage.budget for stage in stages)]
        return total(budgets).units <= self.budget.units

    def to_json(self) -> dict[str, Any]:
        paid = {"currency": self.budget.currency.value, "units": self.budget.units}
        return {"epsilon": float(self.epsilon), "delta": self.delta, "budget": paid}


@dataclass(frozen=True)
class Stage:
    budget: Budget
    journal: Journal
    seed: int
    """For post-processing only, so the same journals and seeds give the same files."""
    wishes: Mapping[str, Any] = field(default_factory=dict)

    @property
    def is_shared(self) -> bool:
        return isinstance(self.journal, Replay)


def fresh_stages(
    product: Product[Any, Any], options: Options, schema: Schema, guarantee: Guarantee, journal: Journal, seed: int
) -> list[Stage]:
    paid = guarantee.budget
    budget = Budget(paid.currency, paid.units - sum(spend.budget.units for spend in guarantee.listing))
    fresh = plan((), budget, product.own_share(schema), options.wished()).new
    return [Stage(Budget(paid.currency, each.units), journal, seed + at, each.wishes) for at, each in enumerate(fresh)]


def make_release(
    product: Product[Any, Any],
    options: Options,
    mapper: Mapper,
    guarantee: Guarantee,
    journal: Journal,
    seed: int,
    out: Path,
    identity: Mapping[str, Any],
    source: NoiseSource | None = None,
    ground: Ground = NO_GROUND,
) -> None:
    """A release that shares nothing with another."""
    stages = fresh_stages(product, options, mapper.schema, guarantee, journal, seed)
    release_stages(product, options, mapper, guarantee, stages, out, identity, source, ground)


def release_stages(
    product: Product[Any, Any],
    options: Options,
    mapper: Mapper,
    guarantee: Guarantee,
    stages: Sequence[Stage],
    out: Path,
    identity: Mapping[str, Any],
    source: NoiseSource | None = None,
    ground: Ground = NO_GROUND,
) -> None:
    if not guarantee.covers(stages):
        raise ValueError("A release cannot rest on more than its own budget.")
    fitted = fit_stages(product, options, mapper, stages, guarantee.people, source)
    write_files(product, options, fitted.model, fitted.curator, ground, fitted.rng, out)
    write_manifest(stated(product, options, identity, guarantee, fitted.curator, fitted.shared_steps), out)


@dataclass(frozen=True)
class Run:
    model: Any
    curator: Curator
    rng: np.random.Generator
    shared_steps: int


def fit_stages(
    product: Product[Any, Any],
    options: Options,
    mapper: Mapper,
    stages: Sequence[Stage],
    people: int | None = None,
    source: NoiseSource | None = None,
) -> Run:
    """Each stage sees the topic and its own wishes alone, so it is the same for every order that rests on it."""
    if options.period:  # the listing counted other people
        mapper, people = PeriodMapper(mapper, Period.read(options.period, mapper.schema)), None
    topic, model, shared_steps = options.topic(mapper.schema), None, 0
    curator = Curator(mapper, stages[0].budget, stages[0].journal, source=source)
    curator.listed_people = people
    for at, stage in enumerate(stages):
        curator.begin_stage(stage.budget, stage.journal)
        rng, asked = np.random.default_rng(stage.seed), topic.model_copy(update=stage.wishes)
        try:
            if at:
                assert product.extend
                spent = total([each.budget for each in stages[:at]])
                model = product.extend(curator, model, spent, stage.budget, asked, rng)
            else:
                model = product.fit(curator, mapper.schema, stage.budget, asked, rng)
        except ChangedQueryError as change:
            if stage.is_shared:
                raise OutdatedError from change
            raise
        if stage.is_shared:
            shared_steps = len(curator.spends)
    return Run(model, curator, rng, shared_steps)


def write_files(
    product: Product[Any, Any],
    options: Options,
    model: Any,
    curator: Measurer,
    ground: Ground,
    rng: np.random.Generator,
    out: Path,
) -> None:
    """The ground comes in only here, after the last measurement, so changing it changes no question."""
    out.mkdir(parents=True, exist_ok=True)
    if (ground := usable(ground, curator.schema)) and product.grounded:
        model = product.grounded(model, ground)
    product.write(model, options, rng, out)
    write_ground(ground, curator.schema, out)
    curator.facts |= {**product.facts(model, options), **facts_of(ground)}


def stated(
    product: Product[Any, Any],
    options: Options,
    identity: Mapping[str, Any],
    guarantee: Guarantee,
    curator: Measurer,
    shared_steps: int = 0,
) -> Manifest:
    """`identity` holds the manifest's fields that say which release this is, such as `id` and `dataset`."""
    schema = curator.schema
    return Manifest(
        **ordered(product, options, identity),
        format=FORMAT.version,
        unit="person",
        person=f'all rows with one value of "{schema.person}"' if schema.person else "one row",
        **guarantee.to_json(),
        **options.model_dump(include={"period"}),
        steps=[
            {"step": spend.label, spend.budget.currency.value: float(spend.budget.amount)}
            | ({"shared": True} if at < shared_steps else {})
            for at, spend in enumerate([*guarantee.listing, *curator.spends])
        ],
        **curator.facts,
        declared_domains=schema.privacy.declared,
        schema=schema.to_dict(),
    )


def ordered(product: Product[Any, Any], options: Options, identity: Mapping[str, Any]) -> dict[str, Any]:
    return {**identity, "product": product.name, "options": options.stated()}
