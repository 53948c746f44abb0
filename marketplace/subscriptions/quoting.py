"""What a buyer asks of a subscription, checked and priced as its order for the current version would be."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any
from uuid import UUID

from django.core.exceptions import ValidationError

from marketplace.accounts.models import User
from marketplace.accounts.roles import require_buyer
from marketplace.datasets.models import Dataset
from marketplace.datasets.queries import listings
from marketplace.ledger.room import Room
from marketplace.ledger.spending import too_large
from marketplace.orders import quoting
from marketplace.orders.quotes import OrderRequest, Quote, find
from mechanisms.errors import InputError


@dataclass(frozen=True)
class SubscriptionRequest:
    dataset: UUID | str
    product: str
    epsilon: object
    options: dict[str, Any] | None = None
    own_period: bool = False
    """Whether each order is for its version's period alone."""
    include_current: bool = True
    max_price: Decimal | None = None
    """For one order. Today's price by default."""
    licence: str | None = None
    purpose: str | None = None

    @property
    def order(self) -> OrderRequest:
        terms: dict[str, Any] = {"max_price": self.max_price, "licence": self.licence, "purpose": self.purpose}
        return OrderRequest(self.dataset, self.product, self.epsilon, self.options, **terms)

    @property
    def digest(self) -> str:
        return hashlib.sha256(f"{self.order.digest} {self.own_period} {self.include_current}".encode()).hexdigest()


def quote(by: User, request: SubscriptionRequest) -> Quote:
    """A lack of credits or budget is no refusal, since it may pass. An ε that no order may have is one."""
    require_buyer(by)
    refuse_withdrawn(request.dataset)
    dataset = find("dataset", listings(), pk=request.dataset)
    offered = quoting.quote(by, _for_current_period(request.order, dataset) if request.own_period else request.order)
    if offered.epsilon > dataset.max_order_epsilon:
        raise too_large(offered.epsilon, Room(dataset.max_order_epsilon, "max_order_epsilon"))
    return offered


def refuse_withdrawn(pk: UUID | str) -> None:
    with suppress(Dataset.DoesNotExist, ValidationError):
        dataset = Dataset.objects.get(pk=pk, status=Dataset.Status.WITHDRAWN)
        raise InputError(
            f'"{dataset.title}" was withdrawn by {dataset.provider.peer or "its provider"}, so it has no new versions '
            "to subscribe to. Choose another data set from the catalogue.",
            "dataset",
        )


def _for_current_period(order: OrderRequest, dataset: Dataset) -> OrderRequest:
    options = {} if order.options is None else order.options
    if not isinstance(options, dict):
        return order  # which the quote refuses
    if options.get("period"):
        raise InputError("own_period sets each order's period. Leave it out, or the option period.", "own_period")
    if not (period := dataset.latest and dataset.latest.period):
        raise InputError("own_period needs data with a time, and this data set has none. Leave it out.", "own_period")
    return replace(order, options=options | {"period": period})
