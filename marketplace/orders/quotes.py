"""Checking and pricing a request, from public facts alone."""

import hashlib
import json
from dataclasses import asdict, dataclass, field, replace
from decimal import Decimal
from typing import Any, TypeVar
from uuid import UUID

from django.conf import settings
from django.core.exceptions import ObjectDoesNotExist, ValidationError
from django.db.models import Model, QuerySet

from marketplace.accounts.models import Organisation, User
from marketplace.accounts.roles import require_buyer
from marketplace.billing.money import from_cents
from marketplace.datasets.guards import require_unstopped
from marketplace.datasets.models import Dataset, Version
from marketplace.datasets.queries import listings
from marketplace.federation.peers.models import Peer
from marketplace.federation.remote import asking
from marketplace.federation.remote.messages import Recipe
from marketplace.federation.remote.models import Offer
from marketplace.ledger.room import Room
from marketplace.ledger.spending import largest_order
from marketplace.orders import alike, forecasts
from marketplace.orders.draws import Draw, draw_for
from marketplace.orders.models import Order, Release
from marketplace.orders.queries import (
    bought,
    known_releases,
    offers_on_sale,
    releases_on_sale,
    require_owner,
)
from mechanisms.errors import InputError
from mechanisms.joint.schemas import MAX_DATASETS, check_joinable
from mechanisms.privacy.budget import parse_epsilon
from mechanisms.products.registry import find_product
from mechanisms.products.suitability import require_suited
from mechanisms.releases.contract import ExpectedError

FREE = Decimal("0.00")

_Row = TypeVar("_Row", bound=Model)


@dataclass(frozen=True)
class OrderRequest:
    """A new release of `dataset` or a joint one of `datasets`, a resale of `release`, or one derived `from_release`."""

    dataset: UUID | str | None = None
    product: str | None = None
    epsilon: object = None
    options: dict[str, Any] | None = None
    version: int | None = None
    release: UUID | str | None = None
    from_release: UUID | str | None = None
    datasets: list[UUID] | None = None
    max_price: Decimal | None = None
    licence: str | None = None
    """With `max_price`, the terms that the buyer saw. An order is refused if they no longer hold."""

    @property
    def goods(self) -> dict[str, Any]:
        """A stored order's digest has `datasets` only if the order is joint."""
        apart = ("max_price", "licence", *(["datasets"] if self.datasets is None else []))
        return {name: given for name, given in asdict(self).items() if name not in apart}

    @property
    def digest(self) -> str:
        return hashlib.sha256(json.dumps(self.goods, sort_keys=True, default=str).encode()).hexdigest()


@dataclass(frozen=True)
class Quote:
    kind: Order.Kind
    dataset: Dataset
    version: Version
    product: str
    options: dict[str, Any]
    epsilon: Decimal
    price: Decimal
    licence: str
    needs_approval: bool
    source: Release | None = None
    offer: Offer | None = None
    """In place of `source`, for a peer's release."""
    expected_error: ExpectedError | None = None
    room: Room | None = None
    """For an order that spends budget."""
    existing: list[Release | Offer] = field(default_factory=list)
    """Releases already made that would do, and that cost no budget."""
    earlier: list[Order] = field(default_factory=list)
    """The buyer's open and delivered orders for the same thing, at any ε."""
    draw: Draw | None = None
    """A way to the same thing that costs no budget, if a release differs from it only in size."""
    parts: list["Quote"] = field(default_factory=list)
    """For a joint order, one for each data set."""

    @property
    def largest_order_epsilon(self) -> Decimal | None:
        return self.room.epsilon if self.room else None

    @property
    def fits(self) -> bool:
        return not self.room or self.epsilon <= self.room.epsilon

    @property
    def tightest(self) -> Dataset | None:
        """The data set whose limit sets `room`."""
        return next(each.dataset for each in self.parts or [self] if each.room == self.room) if self.room else None

    @property
    def repeats(self) -> bool:
        """Whether an earlier order gives the same, with no more noise."""
        return any(order.epsilon >= self.epsilon for order in self.earlier)

    @property
    def owner(self) -> Peer | None:
        """The peer that would fill the order. What is derived is made at home."""
        return self.dataset.peer if self.offer or self.kind in (Order.Kind.NEW, Order.Kind.PART) else None


def quote(by: User, request: OrderRequest) -> Quote:
    """Holds nothing. An ε that does not fit is still priced, beside the largest that does."""
    buyer = require_buyer(by)
    if request.datasets is not None:
        return _joint(buyer, request, request.datasets)
    offered = quote_here(buyer, request)
    if offered.owner and not offered.offer:
        _require_room_for_its_files(offered)
    offered = _on_owners_terms(buyer, offered, offered.owner) if offered.owner else offered
    return replace(offered, earlier=_earlier(buyer, offered), draw=_draw(buyer, offered))


def quote_here(buyer: Organisation, request: OrderRequest) -> Quote:
    """From this node's records, which for a peer's listing are as old as the last harvest."""
    offered = _by_kind(buyer, request)
    require_unstopped(buyer, offered.dataset)
    return offered


def _by_kind(buyer: Organisation, request: OrderRequest) -> Quote:
    if request.options is not None and not isinstance(request.options, dict):
        raise InputError('options must be an object, such as {"rows": 1000}.', "options")
    if request.release is not None:
        _refuse_others(request, "release")
        return _resale(buyer, request.release)
    if request.from_release is not None:
        _refuse_others(request, "from_release", "product", "options")
        return _derived(buyer, request)
    return _new(buyer, request)


def _require_room_for_its_files(offered: Quote) -> None:
    """This node would refuse them, and only after their owner's charge."""
    product, schema = find_product(offered.product), offered.version.schema
    size = product.most_bytes(schema, offered.dataset.people or 0, product.parse_options(offered.options, schema))
    if size > (most := settings.STOA_MAX_UPLOAD_BYTES):
        raise InputError(
            f"rows: The files could take {size:,} bytes, and this node takes at most {most:,} from a peer. "
            "Ask for fewer rows, and draw more from that release for free.",
            "options",
        )


def _on_owners_terms(buyer: Organisation, offered: Quote, owner: Peer) -> Quote:
    recipe = Recipe.of(offered.version, offered.product, offered.epsilon, offered.options)
    terms = asking.terms(owner, buyer.pk, offered.offer.remote_id if offered.offer else recipe)
    price, room = from_cents(terms.price_cents), Room(*terms.room) if terms.room else offered.room
    return replace(offered, price=price, licence=terms.licence, needs_approval=terms.needs_approval, room=room)


def _new(buyer: Organisation, request: OrderRequest) -> Quote:
    if request.dataset is None:
        raise InputError("Give a dataset to order from, a release to buy, or a from_release to derive from.", "dataset")
    dataset = _find(listings(), "dataset", pk=request.dataset)
    which = {"pk": dataset.latest_id} if request.version is None else {"number": request.version}
    version = _find(dataset.versions.filter(on_sale=True), "version", **which)
    product = find_product(request.product or "")
    epsilon = parse_epsilon(request.epsilon)
    schema, budget, people = forecasts.public_facts([version], epsilon)
    require_suited(product, schema)
    options = product.parse_options(request.options or {}, schema)
    product.check_order(schema, budget, people, options)
    chosen = options.model_dump(mode="json")
    return Quote(
        kind=Order.Kind.NEW,
        dataset=dataset,
        version=version,
        product=product.name,
        options=chosen,
        epsilon=epsilon,
        price=dataset.price(epsilon),
        licence=dataset.licence,
        needs_approval=dataset.approval == Dataset.Approval.MANUAL,
        expected_error=product.expected_error(schema, budget, people, options),
        room=largest_order(dataset.ledger, dataset.limits, buyer),
        existing=alike.releases_that_would_do(version, product.name, chosen, epsilon),
    )


def _joint(buyer: Organisation, request: OrderRequest, ids: list[UUID]) -> Quote:
    _refuse_others(request, "datasets", "product", "epsilon", "options")
    if not 2 <= len(ids) <= MAX_DATASETS:
        raise InputError(f"datasets must name 2 to {MAX_DATASETS} data sets. For one, give dataset.", "datasets")
    if len(set(ids)) < len(ids):
        raise InputError("datasets names a data set twice. Name each once.", "datasets")
    datasets, product = [_find(listings(), "datasets", pk=pk) for pk in ids], find_product(request.product or "")
    check_joinable(product, [(each.title, each.require_schema(), each.ledger.terms) for each in datasets])
    epsilon, schema = parse_epsilon(request.epsilon), datasets[0].require_schema()
    options = product.parse_options(request.options or {}, schema)
    parts = [_part(buyer, replace(request, datasets=None, dataset=each.pk), each) for each in datasets]
    first, versions = parts[0], [part.version for part in parts]
    facts = forecasts.public_facts(versions, epsilon)
    product.check_order(*facts, options)
    licences = "\n\n".join(f"{part.dataset.title}: {part.licence}" for part in parts)
    return replace(
        first,
        kind=Order.Kind.JOINT,
        price=sum((part.price for part in parts), FREE),
        licence=first.licence if all(part.licence == first.licence for part in parts) else licences,
        needs_approval=any(part.needs_approval for part in parts),
        expected_error=product.expected_error(*facts, options),
        room=min(part.room for part in parts if part.room),
        existing=[],
        earlier=alike.orders_for(buyer, versions, product.name, first.options),
        draw=draw_for(buyer, versions, product.name, first.options, epsilon),
        parts=parts,
    )


def _part(buyer: Organisation, request: OrderRequest, dataset: Dataset) -> Quote:
    """Each owner judges its part as an order by itself."""
    try:
        alone = quote_here(buyer, request)
        offered = _on_owners_terms(buyer, alone, alone.owner) if alone.owner else alone
    except InputError as error:
        raise InputError(f'{error} This refusal comes from "{dataset.title}".', error.field) from None
    return replace(offered, kind=Order.Kind.PART)


def _resale(buyer: Organisation, release_id: UUID | str) -> Quote:
    """No one pays twice for one release."""
    copies = bought(buyer).filter(origin=Release.Origin.PEER)
    release: Release | Offer
    try:
        release = _find(releases_on_sale() | copies, "release", pk=release_id)
    except InputError:
        release = _find(offers_on_sale(), "release", pk=release_id)
    owned = bought(buyer).filter(pk=release.pk).exists()
    return Quote(
        kind=Order.Kind.RESALE,
        dataset=release.dataset,
        version=release.version,
        product=release.product,
        options=release.options,
        epsilon=release.epsilon,
        price=FREE if owned else release.price,
        licence=release.dataset.licence,
        needs_approval=not owned and release.dataset.approval == Dataset.Approval.MANUAL,
        source=release if isinstance(release, Release) else None,
        offer=release if isinstance(release, Offer) else None,
        expected_error=forecasts.of_resale(release),
    )


def _derived(buyer: Organisation, request: OrderRequest) -> Quote:
    source = _find(known_releases(buyer), "from_release", pk=request.from_release)
    require_owner(buyer, source)
    product = find_product(request.product or source.product)
    derivation, schema = product.derivation_from(source.product), source.version.schema
    require_suited(product, schema)
    options = derivation.parse_options(request.options or {}, schema)
    derivation.check_order(schema, options)
    chosen = options.model_dump(mode="json")
    return Quote(
        kind=Order.Kind.DERIVED,
        dataset=source.dataset,
        version=source.version,
        product=product.name,
        options=chosen,
        epsilon=source.epsilon,
        price=FREE,
        licence=source.orders.earliest("created_at").licence if source.joint else source.dataset.licence,
        needs_approval=False,
        source=source,
        expected_error=forecasts.of_derivation(source, product.name, chosen),
    )


def _earlier(buyer: Organisation, offered: Quote) -> list[Order]:
    if offered.kind == Order.Kind.DERIVED and offered.source:
        return alike.derivations_of(buyer, offered.source, offered.product, offered.options)
    if resold := offered.source or offered.offer:
        return alike.purchases_of(buyer, resold)
    return alike.orders_for(buyer, [offered.version], offered.product, offered.options)


def _draw(buyer: Organisation, offered: Quote) -> Draw | None:
    """Whoever has chosen a release to buy is pointed only to their own."""
    if offered.kind == Order.Kind.DERIVED:
        return None
    draw = draw_for(buyer, [offered.version], offered.product, offered.options, offered.epsilon)
    return draw if draw and (draw.is_owned or offered.kind == Order.Kind.NEW) else None


def _refuse_others(request: OrderRequest, *allowed: str) -> None:
    for name, given in request.goods.items():
        if name not in allowed and given not in (None, {}):
            raise InputError(f"An order with {allowed[0]} takes no {name}. Leave it out.", name)


def _find(rows: QuerySet[_Row], name: str, **lookup: object) -> _Row:
    try:
        return rows.get(**lookup)
    except (ObjectDoesNotExist, ValidationError, ValueError):
        raise InputError(f"{name} names nothing that is on offer. Check it against the catalogue.", name) from None
