"""What a buyer's node and an owner say about orders. Ids are the owner's, but for an order's and a buyer's."""

import hashlib
from datetime import UTC, datetime
from decimal import Decimal
from typing import Annotated, Self
from uuid import UUID

from pydantic import AwareDatetime, Field, JsonValue

from marketplace.billing.money import from_cents
from marketplace.core.errors import Limit
from marketplace.datasets.models import Version
from marketplace.federation.peers.messages import Message
from marketplace.orders import attachments
from marketplace.orders.models import Order
from marketplace.orders.purposes import MAX_PURPOSE
from mechanisms.releases.attached import MAX_BYTES

OFFERS_A_PAGE = 200
LACKS_FILE = "option file"

Epsilon = Annotated[Decimal, Field(ge=0, le=1000, decimal_places=6)]
Count = Annotated[int, Field(ge=0, lt=2**53)]
Units = Annotated[int, Field(ge=0, lt=2**63)]
Digest = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
Moment = Annotated[AwareDatetime, Field(gt=datetime(2000, 1, 1, tzinfo=UTC), lt=datetime(9000, 1, 1, tzinfo=UTC))]
"""Far from the ends of the calendar, past which an offset could push a time that is stored."""
FileName = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,99}$")]


def digest_of(licence: str) -> str:
    return hashlib.sha256(licence.encode()).hexdigest()


def to_the_minute(time: datetime) -> datetime:
    """The length of a run depends on the data."""
    return time.replace(second=0, microsecond=0)


class Recipe(Message):
    dataset: UUID
    version: int = Field(ge=1, lt=2**31)
    product: str = Field(max_length=50)
    epsilon: Epsilon
    options: dict[str, JsonValue]

    @classmethod
    def of(cls, version: Version, product: str, epsilon: Decimal, options: dict[str, JsonValue]) -> Self:
        dataset = version.dataset.remote_id or version.dataset_id
        return cls(dataset=dataset, version=version.number, product=product, epsilon=epsilon, options=options)


class Wanted(Message):
    buyer: UUID
    goods: Recipe | UUID
    """A new release, or the id of one already made."""
    fresh: bool = Field(False, exclude_if=lambda fresh: not fresh)
    purpose: str = Field("", max_length=MAX_PURPOSE, exclude_if=lambda purpose: not purpose)
    oldest_sender = 4  # an earlier node refuses the keys of `Terms`

    def oldest_receiver(self) -> int:
        return 6 if self.purpose else 5 if self.files else 4 if self.fresh else 1

    @property
    def files(self) -> list[str]:
        """The digests in its options."""
        goods = self.goods
        return [*attachments.digests(goods.product, goods.options).values()] if isinstance(goods, Recipe) else []


class OptionFile(Message):
    """Sent only to an owner that blames `LACKS_FILE`. Every other message has its digest alone."""

    json_text: str
    most_bytes = MAX_BYTES


class Stored(Message):
    pass


class Reuse(Message):
    """In units of the owner's ledger."""

    charged: Units
    reused: Units
    worth: int = Field(ge=1, lt=2**63)
    fits: bool


class Terms(Message):
    price_cents: Count
    licence: str = Field(max_length=50_000)
    needs_approval: bool
    room: tuple[Epsilon, Limit] | None
    """For a new release: the largest ε that fits, and the limit that sets it."""
    reuse: Reuse | None = None
    needs_purpose: bool = Field(False, exclude_if=lambda needs: not needs)


class OrderId(Message):
    order: UUID


class Placement(OrderId):
    """Sent until the owner's final word. Only the first copy does anything."""

    wanted: Wanted
    is_part: bool
    buyer_name: str = Field(min_length=1, max_length=200)
    price_cents: Count
    licence_sha256: Digest


class Closing(OrderId):
    """How the order ended at the buyer's node. Only this makes a debt."""

    is_paid: bool


class FileFacts(Message):
    name: FileName
    size: Count
    sha256: Digest


class Delivery(Message):
    release: UUID
    files: list[FileFacts] = Field(max_length=50)


class Standing(Message):
    """All that a peer learns of its order."""

    status: Order.Status
    reason: str = Field("", max_length=1000)
    expires_at: Moment | None = None
    is_owed: bool = False
    delivery: Delivery | None = None


class FileWanted(OrderId):
    name: FileName


class OffersWanted(Message):
    after: UUID | None


class OfferFacts(Message):
    release: UUID
    recipe: Recipe
    created_at: Moment


class Offers(Message):
    offers: list[OfferFacts] = Field(max_length=OFFERS_A_PAGE)


class Total(Message):
    """One debtor's lines. The digest is the same on both nodes exactly when the lines are."""

    lines: Count
    cents: Count
    digest: Digest

    @property
    def amount(self) -> Decimal:
        return from_cents(self.cents)


class StatementWanted(Message):
    pass


class Totals(Message):
    """A statement, as the node that keeps it sees it."""

    owes: Total
    is_owed: Total
