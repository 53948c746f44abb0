"""What a listing pays for: one noisy head count, and every domain that the provider did not declare."""

import math
from dataclasses import dataclass

from mechanisms.data.schema import MAX_CATEGORIES, Field, Schema
from mechanisms.data.wording import listed
from mechanisms.errors import InputError
from mechanisms.privacy import bounds
from mechanisms.privacy.budget import Budget, Terms
from mechanisms.privacy.curator import Curator, Spend
from mechanisms.privacy.journal import Journal
from mechanisms.privacy.mapping import Mapper
from mechanisms.privacy.noise import KeySearch, NoiseSource
from mechanisms.privacy.queries import HeadCount

HEAD_COUNT_SHARE = 0.01
SHARE_FOR_A_DOMAIN = 0.05
SHARE_FOR_ALL_DOMAINS = 0.25
_MOST_ADVISED = 3


@dataclass(frozen=True)
class ListingCost:
    head_count: Budget
    each_domain: Budget
    budget: Budget
    delta: float
    each_delta: float

    @property
    def searches(self) -> int:
        """How many of the ledger's category searches it uses."""
        return int(self.delta > 0)

    def people_needed(self, field: Field) -> int:
        """About how many people a category needs to be named, or a column to have its bounds found."""
        if field.is_category:
            return KeySearch.bought(self.each_domain, self.each_delta).threshold
        return bounds.people_needed(self.each_domain)


@dataclass(frozen=True)
class Listing:
    schema: Schema
    people: int
    people_error: int
    """The head count is within this of the truth nineteen times in twenty."""
    dropped: dict[str, str]
    spends: list[Spend]


def listing_cost(schema: Schema, terms: Terms, cap: Budget) -> ListingCost:
    """Buyers can see this charge, so it rests on the schema and the cap alone."""
    unnamed = [field.name for field in schema.undeclared if field.is_category]
    if unnamed and not terms.delta:
        names = ", ".join(f'"{name}"' for name in unnamed)
        raise InputError(f"Categories cannot be found at δ=0. Declare those of {names}, or set δ above 0.", "schema")
    domains = len(schema.undeclared)
    head_count = cap.share(HEAD_COUNT_SHARE)
    each = cap.share(_share_for_each(domains))
    delta = terms.search_delta if unnamed else 0.0
    budget = head_count + Budget(cap.currency, each.units * domains)
    return ListingCost(head_count, each, budget, delta, math.nextafter(delta / max(len(unnamed), 1), 0))


def listing_share(domains: int) -> float:
    """The share of the cap that listing takes, with so many domains to find."""
    return HEAD_COUNT_SHARE + domains * _share_for_each(domains)


def _share_for_each(domains: int) -> float:
    return min(SHARE_FOR_A_DOMAIN, SHARE_FOR_ALL_DOMAINS / max(domains, 1))


def describe(mapper: Mapper, cost: ListingCost, journal: Journal, source: NoiseSource | None = None) -> Listing:
    """The public face of a data set. A column whose domain does not stand out from the noise is left out."""
    curator = Curator(mapper, cost.budget, journal, cost.delta, source)
    count = curator.measure(HeadCount(), cost.head_count)
    found = {field.name: _with_domain(curator, field, cost) for field in curator.schema.undeclared}
    dropped = {name: _advice(curator.schema[name], cost) for name, field in found.items() if field is None}
    roles = curator.schema.mobility
    needed = {roles.time, roles.latitude, roles.longitude} if roles else set()
    if len(dropped) == len(curator.schema.columns) or needed & dropped.keys():
        raise InputError(_refusal(dropped), "schema")
    fields = [found.get(field.name, field) for field in curator.schema.fields]
    schema = curator.schema
    if roles and roles.mode in dropped:
        schema = schema.model_copy(update={"mobility": roles.model_copy(update={"mode": None})})
    schema = schema.with_fields([field for field in fields if field])
    notes = {name: f"Left out: {advice}" for name, advice in dropped.items()}
    return Listing(schema, max(0, int(count.values)), math.ceil(count.noise.exceeded(0.025)), notes, curator.spends)


def _with_domain(curator: Curator, field: Field, cost: ListingCost) -> Field | None:
    if field.is_category:
        people = curator.find_keys(field.name, cost.each_domain, cost.each_delta)
        commonest = sorted(people, key=people.__getitem__, reverse=True)[:MAX_CATEGORIES]
        return field.constrained(enum=tuple(sorted(commonest))) if commonest else None
    limits = bounds.find_bounds(curator, field, cost.each_domain)
    if limits is None:
        return None
    roles = curator.schema.mobility
    if roles and field.name in (roles.latitude, roles.longitude):
        widest = 90 if field.name == roles.latitude else 180
        limits = max(limits[0], -widest), min(limits[1], widest)
        if limits[0] >= limits[1]:
            return None
    low, high = (curator.schema.spell(field.name, limit) for limit in limits)
    return field.constrained(minimum=low, maximum=high)


def _advice(field: Field, cost: ListingCost) -> str:
    domain, who = ("categories", "sharing a category") if field.is_category else ("bounds", "with a value")
    unless = " If it holds ids or free text, remove it from the schema." if field.is_category else ""
    return (
        f'Column "{field.name}" has too few people for its {domain} to be found: that takes about '
        f"{cost.people_needed(field):,} {who}. Declare its {domain} in the schema, or choose a higher ε.{unless}"
    )


def _refusal(dropped: dict[str, str]) -> str:
    advice, others = list(dropped.values())[:_MOST_ADVISED], list(dropped)[_MOST_ADVISED:]
    return " ".join([*advice, f"The same holds for {listed(others)}."] if others else advice)
