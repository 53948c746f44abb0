"""What a buyer asks for, and what they are told that it would cost."""

import hashlib
import json
from contextlib import suppress
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any, TypeVar, cast
from uuid import UUID

from django.core.exceptions import ObjectDoesNotExist, ValidationError
from django.db.models import Model, QuerySet

from marketplace.accounts.models import Organisation
from marketplace.datasets.models import Dataset, Version
from marketplace.datasets.queries import listing
from marketplace.ledger.room import Charge, Room
from marketplace.orders.draws import Draw
from marketplace.orders.models import Goods, Order, Release
from mechanisms.errors import InputError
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
    from_release: UUID | str | None = None
    release: UUID | str | None = None
    datasets: list[UUID] | None = None
    fresh: bool | None = None
    max_price: Decimal | None = None
    licence: str | None = None
    """With `max_price`, the terms that the buyer saw. An order is refused if they no longer hold."""
    purpose: str | None = None

    @property
    def goods(self) -> dict[str, Any]:
        """Only what is given, so that a new field changes no earlier request's digest."""
        terms = ("max_price", "licence", "purpose")
        given = vars(self) | {"fresh": self.fresh or None}
        return {name: value for name, value in given.items() if value is not None and name not in terms}

    @property
    def digest(self) -> str:
        asked = self.goods | ({"purpose": self.purpose} if self.purpose else {})
        return hashlib.sha256(json.dumps(asked, sort_keys=True, default=str).encode()).hexdigest()


@dataclass(frozen=True)
class Quote:
    kind: Order.Kind
    buyer: Organisation
    dataset: Dataset
    version: Version
    product: str
    options: dict[str, Any]
    epsilon: Decimal
    price: Decimal
    licence: str
    needs_approval: bool
    source: Release | None = None
    resold: Goods | None = None
    """The same as `source`, if that release is kept here."""
    expected_error: ExpectedError | None = None
    room: Room | None = None
    """For an order that spends budget."""
    charge: Charge | None = None
    """The same. A joint order's parts have theirs."""
    worth_units: int = 0
    """The budget of a fresh order with about as much noise."""
    fits: bool = True
    fresh: bool = False
    existing: list[Goods] = field(default_factory=list)
    """Releases already made that would do, and that cost no budget."""
    earlier: list[Order] = field(default_factory=list)
    """The buyer's open and delivered orders for the same thing, at any ε."""
    draw: Draw | None = None
    """A way to the same thing that costs no budget, if a release differs from it only in size."""
    parts: list["Quote"] = field(default_factory=list)
    """For a joint order, one for each data set."""
    purpose: str = ""
    needs_purpose: bool = False

    @property
    def datasets(self) -> list[Dataset]:
        """All whose providers have a say in it."""
        return self.source.datasets if self.source else [each.dataset for each in self.parts or [self]]

    @property
    def largest_order_epsilon(self) -> Decimal | None:
        return self.room.epsilon if self.room else None

    @property
    def tightest(self) -> Dataset | None:
        """The data set whose limit sets `room`."""
        return next(each.dataset for each in self.parts or [self] if each.room == self.room) if self.room else None

    @property
    def repeats(self) -> bool:
        """Whether an earlier order gives the same, with no more noise."""
        return any(order.epsilon >= self.epsilon for order in self.earlier)

    @property
    def versions(self) -> list[Version]:
        return [each.version for each in self.parts or [self]]


def find(field: str, *places: QuerySet[_Row], **lookup: object) -> _Row:
    """The row that a field of a request names, from the first place that has it."""
    for rows in places:
        with suppress(ObjectDoesNotExist, ValidationError, ValueError):
            return rows.get(**lookup)
    raise _not_on_offer(field)


def find_listing(field: str, pk: UUID | str) -> Dataset:
    with suppress(ObjectDoesNotExist, ValidationError):
        return listing(cast(UUID, pk)).get()
    raise _not_on_offer(field)


def _not_on_offer(field: str) -> InputError:
    return InputError(f"{field} names nothing that is on offer. Check it against the catalogue.", field)
