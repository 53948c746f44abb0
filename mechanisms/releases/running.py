"""Runs a product and writes its release: the product's files, and `release.json` with the guarantee."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np

from mechanisms.privacy.budget import Budget
from mechanisms.privacy.curator import Curator, Measurer, Spend
from mechanisms.privacy.journal import Journal
from mechanisms.privacy.mapping import Mapper
from mechanisms.privacy.noise import NoiseSource
from mechanisms.releases.contract import Options, Product
from mechanisms.releases.manifest import FORMAT, Manifest, read_manifest, write_manifest


@dataclass(frozen=True)
class Guarantee:
    epsilon: Decimal
    delta: float
    budget: Budget
    listing: Sequence[Spend] = ()
    """What `budget` has already paid for, where one ε covers the listing too."""

    def to_json(self) -> dict[str, Any]:
        paid = {"currency": self.budget.currency.value, "units": self.budget.units}
        return {"epsilon": float(self.epsilon), "delta": self.delta, "budget": paid}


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
    places: Path | None = None,
) -> None:
    """`seed` drives post-processing only, so the same journal and seed give the same files."""
    schema, paid = mapper.schema, guarantee.budget
    budget = Budget(paid.currency, paid.units - sum(spend.budget.units for spend in guarantee.listing))
    curator = Curator(mapper, budget, journal, source=source)
    rng = np.random.default_rng(seed)
    model = product.fit(curator, schema, budget, options, rng)
    out.mkdir(parents=True, exist_ok=True)
    product.write(model, options, rng, out)
    if places and product.add_places:
        product.add_places(out, places)
    write_manifest(stated(product, options, identity, guarantee, curator), out)


def stated(
    product: Product[Any, Any], options: Options, identity: Mapping[str, Any], guarantee: Guarantee, curator: Measurer
) -> Manifest:
    """`identity` holds the manifest's fields that say which release this is, such as `id` and `dataset`."""
    schema = curator.schema
    return Manifest(
        **_order(product, options, identity),
        format=FORMAT.version,
        unit="person",
        person=f'all rows with one value of "{schema.person}"' if schema.person else "one row",
        **guarantee.to_json(),
        steps=[
            {"step": spend.label, spend.budget.currency.value: float(spend.budget.amount)}
            for spend in [*guarantee.listing, *curator.spends]
        ],
        **curator.facts,
        declared_domains=schema.privacy.declared,
        schema=schema.to_dict(),
    )


def derive_release(
    product: Product[Any, Any], options: Options, source: Path, seed: int, out: Path, identity: Mapping[str, Any]
) -> None:
    """A release made from an earlier one's files alone. It carries that one's guarantee, and adds no loss."""
    earlier = read_manifest(source)
    out.mkdir(parents=True, exist_ok=True)
    product.derivation_from(earlier.product).derive(source, options, np.random.default_rng(seed), out)
    write_manifest(Manifest(**earlier.to_json() | _order(product, options, identity) | {"derived": True}), out)


def _order(product: Product[Any, Any], options: Options, identity: Mapping[str, Any]) -> dict[str, Any]:
    return {**identity, "product": product.name, "options": options.model_dump(mode="json")}
