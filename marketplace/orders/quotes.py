"""Checking and pricing a request, from public facts alone."""

import hashlib
import json
from dataclasses import asdict, dataclass, field
from decimal import Decimal
from typing import Any, TypeVar
from uuid import UUID

from django.core.exceptions import ObjectDoesNotExist, ValidationError
from django.db.models import Model, QuerySet

from marketplace.accounts.models import User
from marketplace.accounts.roles import require_buyer
from marketplace.datasets.models import Dataset, Version
from marketplace.datasets.queries import budget_summary, catalogue
from marketplace.federation.models import Peer
from marketplace.orders.models import Order, Release
from marketplace.orders.queries import owned_releases, owns, releases_on_sale, require_owner
from marketplace.remote.models import Offer
from mechanisms.errors import InputError
from mechanisms.privacy.budget import parse_epsilon
from mechanisms.product import ExpectedError
from mechanisms.products import find_product

MAX_SUGGESTIONS = 10
FREE = Decimal("0.00")

_Row = TypeVar("_Row", bound=Model)


@dataclass(frozen=True)
class OrderRequest:
    """A new release of `dataset`, a resale of `release`, or one derived `from_release`."""

    dataset: UUID | str | None = None
    product: str | None = None
    epsilon: object = None
    options: dict[str, Any] | None = None
    version: int | None = None
    release: UUID | str | None = None
    from_release: UUID | str | None = None

    @property
    def digest(self) -> str:
        return hashlib.sha256(json.dumps(asdict(self), sort_keys=True, default=str).encode()).hexdigest()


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
    largest_order_epsilon: Decimal | None = None
    existing: list[Release] = field(default_factory=list)
    """Releases already made that would do, and that cost no budget."""

    @property
    def owner(self) -> Peer | None:
        """The peer that would fill the order. What is derived is made at home."""
        return self.dataset.peer if self.kind in (Order.Kind.NEW, Order.Kind.RESALE, Order.Kind.PART) else None


def quote(by: User, request: OrderRequest) -> Quote:
    """Holds nothing. An ε that does not fit is still priced, beside the largest that does."""
    require_buyer(by)
    if request.options is not None and not isinstance(request.options, dict):
        raise InputError('options must be an object, such as {"rows": 1000}.', "options")
    if request.release is not None:
        _refuse_others(request, "release")
        return _resale(by, _find(releases_on_sale(), "release", pk=request.release))
    if request.from_release is not None:
        _refuse_others(request, "from_release", "product", "options")
        return _derived(by, request)
    return _new(by, request)


def _new(by: User, request: OrderRequest) -> Quote:
    if request.dataset is None:
        raise InputError("Give a dataset to order from, a release to buy, or a from_release to derive from.", "dataset")
    dataset = _find(catalogue(), "dataset", pk=request.dataset)
    which = {"pk": dataset.latest_id} if request.version is None else {"number": request.version}
    version = _find(dataset.versions.all(), "version", **which)
    product = find_product(request.product or "")
    epsilon = parse_epsilon(request.epsilon)
    options = product.parse_options(request.options or {}, version.schema)
    asked = options.model_dump(mode="json", exclude_defaults=True)
    as_good = releases_on_sale().filter(version=version, product=product.name, epsilon__gte=epsilon).order_by("epsilon")
    budget = dataset.ledger.terms.cost(epsilon)
    return Quote(
        kind=Order.Kind.NEW,
        dataset=dataset,
        version=version,
        product=product.name,
        options=options.model_dump(mode="json"),
        epsilon=epsilon,
        price=dataset.price(epsilon),
        licence=dataset.licence,
        needs_approval=dataset.approval == Dataset.Approval.MANUAL,
        expected_error=product.expected_error(version.schema, budget, dataset.people or 0, options),
        largest_order_epsilon=budget_summary(by, dataset).largest_order_epsilon,
        existing=[release for release in as_good if asked.items() <= release.options.items()][:MAX_SUGGESTIONS],
    )


def _resale(by: User, release: Release) -> Quote:
    """No one pays twice for one release."""
    owned = owns(by, release)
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
        source=release,
    )


def _derived(by: User, request: OrderRequest) -> Quote:
    source = _find(releases_on_sale() | owned_releases(by), "from_release", pk=request.from_release)
    require_owner(by, source)
    product = find_product(request.product or source.product)
    options = product.derivation_from(source.product).parse_options(request.options or {}, source.version.schema)
    return Quote(
        kind=Order.Kind.DERIVED,
        dataset=source.dataset,
        version=source.version,
        product=product.name,
        options=options.model_dump(mode="json"),
        epsilon=source.epsilon,
        price=FREE,
        licence=source.dataset.licence,
        needs_approval=False,
        source=source,
    )


def _refuse_others(request: OrderRequest, *allowed: str) -> None:
    for name, given in asdict(request).items():
        if name not in allowed and given not in (None, {}):
            raise InputError(f"An order with {allowed[0]} takes no {name}. Leave it out.", name)


def _find(rows: QuerySet[_Row], name: str, **lookup: object) -> _Row:
    try:
        return rows.get(**lookup)
    except (ObjectDoesNotExist, ValidationError, ValueError):
        raise InputError(f"{name} names nothing that is on offer. Check it against the catalogue.", name) from None
