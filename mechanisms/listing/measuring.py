"""What a listing pays for: one noisy head count, and then every domain that the provider did not declare."""

import math
from dataclasses import dataclass, replace

from mechanisms.errors import InputError
from mechanisms.listing.domains import bounds
from mechanisms.privacy.budget import Budget, Terms, total
from mechanisms.privacy.curator import Curator, Spend
from mechanisms.privacy.journal import Journal
from mechanisms.privacy.keys import Searches
from mechanisms.privacy.mapping import Mapper
from mechanisms.privacy.noise import NoiseSource, share_needed
from mechanisms.privacy.queries import HeadCount
from mechanisms.schema.fields import MAX_CATEGORIES, Field
from mechanisms.schema.found import with_found
from mechanisms.schema.model import Schema
from mechanisms.wording import listed, quoted

HEAD_COUNT_SHARE = 0.01  # more gives a truer count, and leaves less of the cap to sell
SHARE_FOR_A_DOMAIN = 0.05  # at most: more finds rarer categories and truer bounds, and leaves less to sell
SHARE_FOR_ALL_DOMAINS = 0.25  # so that a wide table keeps most of its cap for buyers
_LEAST_SHARE = 0.02  # for all domains: saving more would not pay for one more order
_PEOPLE_A_DEVIATION = 2_750  # names the categories of about 0.3% of people; rarer ones drown in an order's own noise
_PEOPLE_A_DEVIATION_AT_LEAST, _SHARE_IN_A_TRIAL = 150, 0.4  # wrong bounds harm a release more than noise does
_NUMBER_WEIGHT, _TIME_WEIGHT = 0.35, 1.5  # beside a category's 1. A period needs sharp ends, and a number does not.
_MOST_ADVISED = 3


@dataclass(frozen=True)
class Count:
    people: int
    error: int
    """The count is within this of the truth nineteen times in twenty."""
    spend: Spend


@dataclass(frozen=True)
class ListingCost:
    head_count: Budget
    each_domain: dict[str, Budget]
    delta: float
    each_delta: float

    @property
    def domains(self) -> Budget:
        return total([Budget(self.head_count.currency, 0), *self.each_domain.values()])

    @property
    def budget(self) -> Budget:
        return self.head_count + self.domains

    @property
    def searches(self) -> int:
        """How many of the ledger's category searches it uses."""
        return int(self.delta > 0)

    def with_domains(self, paid: Budget) -> "ListingCost":
        """With `paid` for the domains, in the same proportions."""
        each = paid.split(*(max(budget.units, 1) for budget in self.each_domain.values()))
        return replace(self, each_domain=dict(zip(self.each_domain, each, strict=True)))

    def people_needed(self, field: Field) -> int:
        """About how many people a category needs to be named, or a column to have its bounds found."""
        if field.is_category:
            return self.searches_of(field).words.threshold
        return bounds.people_needed(self.each_domain[field.name])

    def searches_of(self, field: Field) -> Searches:
        return Searches.bought(field.name, self.each_domain[field.name], self.each_delta)


@dataclass(frozen=True)
class Listing:
    schema: Schema
    dropped: dict[str, str]
    spends: list[Spend]


def listing_cost(schema: Schema, terms: Terms, cap: Budget, people: float = 0) -> ListingCost:
    """Buyers can see this charge, so it rests on the schema, the cap and the noisy head count alone.

    More people stand out from more noise, and so cost less. With none given, it is the most that it can be.
    """
    unnamed = [field.name for field in schema.undeclared if field.is_category]
    if unnamed and not terms.delta:
        names = ", ".join(f'"{name}"' for name in unnamed)
        raise InputError(f"Categories cannot be found at δ=0. Declare those of {names}, or set δ above 0.", "schema")
    weights = {field.name: _weight(schema, field) for field in schema.undeclared}
    each: tuple[Budget, ...] = ()
    if weights:
        share = schema.privacy.listing_share or _sized_share(list(weights.values()), cap, people)
        each = cap.share(share).split(*weights.values())
    delta = terms.search_delta if unnamed else 0.0
    each_delta = math.nextafter(delta / max(len(unnamed), 1), 0)
    return ListingCost(cap.share(HEAD_COUNT_SHARE), dict(zip(weights, each, strict=True)), delta, each_delta)


def for_a_trial(schema: Schema, budget: Budget, people: float) -> Schema:
    """A trial's budget is one order's, and no later order needs any. So it spends what it takes to find the domains."""
    weights = [_weight(schema, field) for field in schema.undeclared]
    if schema.privacy.listing_share or not weights:
        return schema
    needed = sum(weights) * share_needed(budget, max(people, 1) / _PEOPLE_A_DEVIATION_AT_LEAST)
    share = round(max(_sized_share(weights, budget, people), min(needed, _SHARE_IN_A_TRIAL)), 4)
    return schema.with_privacy(listing_share=share)


def listing_share(domains: int) -> float:
    """The most of the cap that listing takes by default, with so many domains to find."""
    return HEAD_COUNT_SHARE + min(SHARE_FOR_A_DOMAIN * domains, SHARE_FOR_ALL_DOMAINS)


def _weight(schema: Schema, field: Field) -> float:
    return 1.0 if field.is_category or schema.mobility else _TIME_WEIGHT if field.has_period else _NUMBER_WEIGHT


def _sized_share(weights: list[float], cap: Budget, people: float) -> float:
    needed = sum(weights) * share_needed(cap, max(people, 1) / _PEOPLE_A_DEVIATION)
    return round(min(max(needed, _LEAST_SHARE), listing_share(len(weights)) - HEAD_COUNT_SHARE), 4)


def count_people(mapper: Mapper, paid: Budget, journal: Journal, source: NoiseSource | None = None) -> Count:
    count = Curator(mapper, paid, journal, source=source).measure(HeadCount(), paid)
    return Count(max(0, int(count.values)), math.ceil(count.noise.exceeded(0.025)), Spend(HeadCount.label, paid))


def as_declared(schema: Schema) -> Schema:
    """Saying which of its domains come from the provider, wholly or in part."""
    own = [field.name for field in schema.columns if field.codes or field.constraints.states_a_domain]
    return schema.with_privacy(declared=tuple(own))


def describe(mapper: Mapper, cost: ListingCost, journal: Journal, source: NoiseSource | None = None) -> Listing:
    """The public face of a data set. A column whose domain does not stand out from the noise is left out."""
    curator, schema = Curator(mapper, cost.domains, journal, cost.delta, source), as_declared(mapper.schema)
    found = {field.name: _with_domain(curator, field, cost) for field in schema.undeclared}
    dropped = {name: advice(schema[name], cost) for name, field in found.items() if field is None}
    refuse_if_unlistable(schema, dropped)
    if (roles := schema.mobility) and roles.mode in dropped:
        schema = schema.model_copy(update={"mobility": roles.model_copy(update={"mode": None})})
    schema = with_found(schema, found)
    return Listing(schema, {name: f"Left out: {why}" for name, why in dropped.items()}, curator.spends)


def refuse_if_unlistable(schema: Schema, dropped: dict[str, str]) -> None:
    """`dropped` has the cause for each column whose domain cannot be found."""
    roles = schema.mobility
    needed = {roles.time, roles.latitude, roles.longitude} if roles else set()
    if len(dropped) == len(schema.columns) or needed & dropped.keys():
        causes, others = list(dropped.values())[:_MOST_ADVISED], list(dropped)[_MOST_ADVISED:]
        raise InputError(" ".join([*causes, f"The same holds for {listed(others)}."] if others else causes), "schema")


def _with_domain(curator: Curator, field: Field, cost: ListingCost) -> Field | None:
    schema, budget = curator.schema, cost.each_domain[field.name]
    if field.is_category:
        keys = curator.find_keys(field.name, budget, cost.each_delta)
        names = tuple(sorted(sorted(keys.people, key=keys.people.__getitem__, reverse=True)[:MAX_CATEGORIES]))
        groups = tuple(name for name in names if name in keys.groups)
        return field.constrained(enum=names).model_copy(update={"prefix_groups": groups}) if names else None
    found = bounds.find_bounds(curator, field, budget)
    if found is None or (schema.mobility and not field.is_time and found.low >= found.high):
        return None
    east = round(found.high - 360, 6) if schema.is_longitude(field.name) and found.high > 180 else found.high
    low, high, *codes = (schema.spell(field.name, at) for at in (found.low, east, *found.codes))
    return field.constrained(minimum=low, maximum=high).model_copy(update={"codes": field.codes or tuple(codes)})


def advice(field: Field, cost: ListingCost) -> str:
    domain, who = (
        ("categories", "sharing a category") if field.is_category else ("bounds", "with values close together")
    )
    unless = " If it holds ids or free text, remove it from the schema." if field.is_category else ""
    return (
        f"Column {quoted(field.name)} has too few people for its {domain} to be found: that takes about "
        f"{cost.people_needed(field):,} {who}. Declare its {domain} in the schema, or spend more on finding them: "
        f"a higher ε, or a higher privacy.listingShare.{unless}"
    )
