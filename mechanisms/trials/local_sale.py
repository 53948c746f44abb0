"""A provider's local trial: the same ingest, listing and product as a sale, with no server and no ledger."""

import secrets
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from mechanisms.errors import InputError
from mechanisms.ingest import room
from mechanisms.ingest.cells.source import File, as_source
from mechanisms.ingest.locations.towers import tower_points
from mechanisms.ingest.partitioning import ingest
from mechanisms.lbs.places import read_places
from mechanisms.listing import review
from mechanisms.listing.measuring import ListingCost, count_people, describe, for_a_trial, listing_cost
from mechanisms.privacy.budget import Terms
from mechanisms.privacy.journal import Journal, MemoryJournal
from mechanisms.privacy.mapping import ThreadMapper
from mechanisms.privacy.noise import NoiseSource
from mechanisms.releases.contract import Product
from mechanisms.releases.ground import check_ground, ground_of, read_outline
from mechanisms.releases.running import Guarantee, make_release
from mechanisms.schema.model import Schema


def run_trial(
    product: Product[Any, Any],
    file: File,
    schema: Schema,
    epsilon: Decimal,
    terms: Terms,
    options: Mapping[str, Any],
    out: Path,
    *,
    towers: Path | None = None,
    public_towers: bool = False,
    places: Path | None = None,
    outline: Path | None = None,
    source: NoiseSource | None = None,
    seed: int | None = None,
    new_journal: Callable[[], Journal] = MemoryJournal,
) -> list[str]:
    """Write a release to `out`, and return notes that are for the provider alone. `epsilon` covers the listing too."""
    product.parse_options(options, schema)
    if public_towers and not towers:
        raise InputError("There is no table of towers to make public. Give one.", "public_towers")
    with outline.open("rb") if outline else nullcontext() as drawn:
        land = read_places(places) if places else None, read_outline(drawn) if drawn else None
    check_ground(ground_of(*land, None), schema)
    budget = terms.cost(epsilon)

    def cost_for(people: int) -> ListingCost:
        return listing_cost(for_a_trial(schema, budget, people), terms, budget, people)

    for_count = cost_for(0).head_count
    if room.may_lack_room(as_source(file)):
        room.check_room(room.room_needed(as_source(file), schema))
    with TemporaryDirectory() as folder:
        stored = ingest(file, schema, Path(folder), towers=towers)
        data = ThreadMapper.over_files(schema, stored.partitions)
        review.foresee(data, cost_for)
        count = count_people(data, for_count, new_journal(), source)
        listing = describe(data, cost_for(count.people), new_journal(), source)
        public = listing.schema.public()
        data = ThreadMapper.over_files(public, stored.partitions)
        ground = ground_of(*land, tower_points(towers, schema) if towers and public_towers else None)
        check_ground(ground, public)
        cuts = review.describe_cuts(data, [field.name for field in schema.undeclared])
        try:
            chosen = product.parse_options(options, public)
            product.check_order(public, budget, count.people, chosen)
        except InputError as error:
            raise InputError(" ".join([str(error), *listing.dropped.values()]), error.field) from None
        make_release(
            product,
            chosen,
            data,
            Guarantee(epsilon, terms.delta, budget, [count.spend, *listing.spends], count.people),
            new_journal(),
            secrets.randbits(63) if seed is None else seed,
            out,
            {"trial": True, "version": 1, "people": count.people, "people_error": count.error},
            source,
            ground,
        )
    return [*stored.notes, *cuts, *listing.dropped.values()]
