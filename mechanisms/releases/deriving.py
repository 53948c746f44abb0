"""Releases that are made from an earlier one's files alone, and so add no loss."""

import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from mechanisms.geo.ground import Ground
from mechanisms.releases import ground as grounds
from mechanisms.releases.contract import Options, Product
from mechanisms.releases.manifest import Manifest, read_manifest, write_manifest
from mechanisms.releases.running import Guarantee, ordered


def can_reissue(product: Product[Any, Any], options: Options, made_with: Mapping[str, Any]) -> bool:
    """Whether the files of a release of the same stages are enough, which is quicker than replaying them."""
    if options.attachable:  # the release states only their digests
        return options.stated() == made_with
    earlier = product.options.model_validate(made_with)
    return options == earlier or _resizing(product, options, earlier) is not None


def reissue_release(
    product: Product[Any, Any],
    options: Options,
    source: Path,
    guarantee: Guarantee,
    seed: int,
    out: Path,
    identity: Mapping[str, Any],
    new_ground: Ground | None = None,
) -> None:
    """A release of the very stages that the one in `source` rests on.

    A product that is `grounded` cannot take a `new_ground` this way: replay its stages.
    """
    earlier = read_manifest(source)
    shutil.copytree(source, out, dirs_exist_ok=True)
    made_with = options if options.attachable else product.options.model_validate(earlier.options)
    if options != made_with:
        product.derivations[product.name].derive(
            source, _resizing(product, options, made_with), np.random.default_rng(seed), out
        )
    kept = earlier.to_json()
    if new_ground is not None and not product.grounded:
        ground = grounds.usable(new_ground, earlier.public_schema)
        grounds.write_ground(ground, earlier.public_schema, out)
        kept = {key: value for key, value in kept.items() if key != "ground"} | grounds.facts_of(ground)
    steps = [step.to_json() | {"shared": True} for step in earlier.steps]
    own = ordered(product, options, identity) | guarantee.to_json() | {"steps": steps}
    write_manifest(Manifest(**kept | own), out)


def _resizing(product: Product[Any, Any], options: Options, earlier: Options) -> Options | None:
    """The options of a free draw that turns one release into the other, if there is such a draw."""
    if not (derivation := product.derivations.get(product.name)):
        return None
    sizes = {name: getattr(options, name) for name in derivation.options.model_fields}
    return derivation.options(**sizes) if earlier.model_copy(update=sizes) == options else None


def derive_release(
    product: Product[Any, Any], options: Options, source: Path, seed: int, out: Path, identity: Mapping[str, Any]
) -> None:
    """It carries the earlier one's guarantee."""
    earlier = read_manifest(source)
    out.mkdir(parents=True, exist_ok=True)
    if (source / grounds.FILE).exists():
        shutil.copy(source / grounds.FILE, out)
    product.derivation_from(earlier.product).derive(source, options, np.random.default_rng(seed), out)
    write_manifest(Manifest(**earlier.to_json() | ordered(product, options, identity) | {"derived": True}), out)
