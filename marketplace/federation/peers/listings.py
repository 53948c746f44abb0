"""The listings that a node shows its peers. They hold only what a buyer at this node can see."""

from decimal import Decimal
from typing import Annotated, Any, Literal
from uuid import UUID

from pydantic import Field

from marketplace.billing.money import MAX_CREDITS, to_cents
from marketplace.datasets.models import Dataset
from marketplace.datasets.queries import offered_to_peers
from marketplace.federation.peers.inbound import peer_view
from marketplace.federation.peers.messages import Message
from marketplace.federation.peers.models import Peer
from marketplace.ledger import allowances
from mechanisms.privacy.budget import MAX_EPSILON, MIN_EPSILON

PAGE_LISTINGS = 50
PAGE_BYTES = 4 * 2**20
MAX_VERSIONS = 50

Epsilon = Annotated[Decimal, Field(ge=MIN_EPSILON, le=MAX_EPSILON, decimal_places=6)]
Cents = Annotated[int, Field(ge=0, le=to_cents(MAX_CREDITS))]
Units = Annotated[int, Field(ge=0, lt=2**61)]
People = Annotated[int, Field(ge=0, le=10**12)]


class Totals(Message):
    """A ledger without its id, which would show a buyer which data sets are about the same people."""

    delta: float
    epsilon_cap: Epsilon
    highest_epsilon_cap: Epsilon
    held_units: Units
    spent_units: Units
    reserved_units: Units = 0


class Offer(Message):
    title: str = Field(min_length=1, max_length=200)
    description: str = Field(max_length=10_000)
    licence: str = Field(min_length=1, max_length=50_000)
    approval: Literal["manual", "automatic"]
    max_order_epsilon: Epsilon
    buyer_share: Decimal = Field(gt=0, le=1, decimal_places=6)
    base_price_cents: Cents
    price_per_epsilon_cents: Cents
    people: People
    people_error: People


class Plan(Message):
    epsilon: Epsilon
    later_versions: int = Field(ge=0, lt=allowances.MAX_VERSIONS)


class PublicVersion(Message):
    number: int = Field(ge=1, lt=2**31)
    public_schema: dict[str, Any]
    period: str | None = Field(None, max_length=300)
    only_widens: Literal[True] | None = None


class Listing(Message):
    id: UUID
    provider_id: UUID
    provider_name: str = Field(min_length=1, max_length=200)
    offer: Offer
    totals: Totals
    versions: list[PublicVersion] = Field(min_length=1, max_length=MAX_VERSIONS)
    pace: Plan | None = None

    @classmethod
    def of(cls, dataset: Dataset) -> "Listing":
        """With its newest versions on sale, as many as fit a page."""
        versions, size = [], 0
        for version in dataset.versions.filter(on_sale=True)[:MAX_VERSIONS]:
            versions.append(
                PublicVersion(
                    number=version.number,
                    public_schema=version.schema.to_dict(),
                    period=version.period,
                    only_widens=version.only_widens or None,
                )
            )
            if (size := size + len(versions[-1].model_dump_json())) > PAGE_BYTES:
                break
        pace = dataset.pace
        # Unchecked, so that a listing which a peer refuses cannot fail the page.
        return cls.model_construct(
            id=dataset.pk,
            provider_id=dataset.provider_id,
            provider_name=dataset.provider.name,
            offer=Offer.model_construct(**{name: getattr(dataset, name) for name in Offer.model_fields}),
            totals=Totals.model_construct(**{name: getattr(dataset.ledger, name) for name in Totals.model_fields}),
            versions=versions,
            pace=Plan.model_construct(epsilon=pace.epsilon, later_versions=pace.later_versions) if pace else None,
        )


class Words(Message):
    """What a provider says about a listing. The reader judges it as it would one of its own providers' words."""

    tags: list[str] = []
    update_frequency: str = ""
    first_day: str = ""
    last_day: str = ""
    columns: dict[str, dict[str, str]] = {}

    @classmethod
    def of(cls, dataset: Dataset) -> "Words":
        return cls(
            tags=dataset.tags,
            update_frequency=dataset.update_frequency,
            first_day=str(dataset.first_day or ""),
            last_day=str(dataset.last_day or ""),
            columns=dataset.column_notes,
        )


class PageWanted(Message):
    oldest_sender = 2  # an earlier node refuses the keys of a listed schema

    after: UUID | None = None


class Page(Message):
    added_in = {"words": 6}

    listings: list[str] = Field(max_length=PAGE_LISTINGS)
    """Each as JSON text, to be read apart from the others."""
    next_after: UUID | None
    words: dict[UUID, str] = Field(default={}, max_length=PAGE_LISTINGS)
    """`Words` as JSON text, by the listing's id."""


@peer_view(PageWanted)
def page(peer: Peer, wanted: PageWanted) -> Page:
    """In the order of their ids, so that a change between two pages skips no other listing."""
    datasets = offered_to_peers().order_by("pk")
    if wanted.after:
        datasets = datasets.filter(pk__gt=wanted.after)
    listings, words, size = [], {}, 0
    for dataset in datasets[:PAGE_LISTINGS]:
        listings.append(Listing.of(dataset).model_dump_json(exclude_none=True))  # an earlier node knows no pace
        words[dataset.pk] = Words.of(dataset).model_dump_json(exclude_defaults=True)
        size += len(listings[-1].encode()) + len(words[dataset.pk].encode())
        if size > PAGE_BYTES or len(listings) == PAGE_LISTINGS:
            return Page(listings=listings, next_after=dataset.pk, words=words)
    return Page(listings=listings, next_after=None, words=words)
