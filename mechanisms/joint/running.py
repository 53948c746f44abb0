"""Runs a product on several owners' answers, and states the guarantee of each data set and of all together."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from mechanisms.geo.ground import NO_GROUND, Ground
from mechanisms.joint.curator import Ask, JointCurator
from mechanisms.privacy.budget import Budget, Terms
from mechanisms.releases.contract import Options, Product
from mechanisms.releases.ground import united
from mechanisms.releases.manifest import JointGuarantee, write_manifest
from mechanisms.releases.running import Guarantee, stated, write_files
from mechanisms.schema.model import Schema
from mechanisms.schema.periods import Period


@dataclass(frozen=True)
class Owner:
    identity: Mapping[str, Any]
    """What `release.json` says of the data set, such as its id, title, version and node."""
    guarantee: Guarantee
    ground: Ground = NO_GROUND


def joint_budget(paid: Sequence[Budget]) -> Budget:
    """What a product plans with, and what a quote passes to `expected_error` beside the sum of the head counts.

    One ε buys less at a smaller δ, and every owner is asked for the least that any was paid.
    """
    return replace(min(paid, key=lambda budget: budget.units), owners=len(paid))


def make_joint_release(
    product: Product[Any, Any],
    options: Options,
    schema: Schema,
    owners: Sequence[Owner],
    ask: Ask,
    seed: int,
    out: Path,
    identity: Mapping[str, Any],
) -> None:
    """The same seed and answers give the same steps and files. Raises `BadAnswerError`, and whatever `ask` raises."""
    assert product.joint_fit
    guarantees = [owner.guarantee for owner in owners]
    budget = joint_budget([each.budget for each in guarantees])
    period = Period.read(options.period, schema) if options.period else None
    curator, rng = JointCurator(schema, budget, ask, product.joint_queries, period), np.random.default_rng(seed)
    model = product.joint_fit(curator, curator.schema, budget, options, rng)
    write_files(product, options, model, curator, united([owner.ground for owner in owners]), rng, out)
    in_one = Guarantee(max(each.epsilon for each in guarantees), max(each.delta for each in guarantees), budget)
    joint = JointGuarantee(
        datasets=[{**owner.identity, **owner.guarantee.to_json()} for owner in owners],
        composed=[{"person_in": n, **_composed(guarantees, n).to_json()} for n in range(2, len(owners) + 1)],
    )
    write_manifest(stated(product, options, identity, in_one, curator).model_copy(update={"joint": joint}), out)


def _composed(guarantees: Sequence[Guarantee], count: int) -> Guarantee:
    """For a person who is in any `count` of the data sets. Their charges add, and convert at the strictest δ."""
    terms = Terms(min(each.delta for each in guarantees))
    units = sum(sorted(each.budget.units for each in guarantees)[-count:])
    return Guarantee(terms.epsilon_spent(units), terms.delta, Budget(terms.currency, units))
