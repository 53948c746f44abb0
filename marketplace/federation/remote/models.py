from decimal import Decimal
from uuid import UUID, uuid5

from django.db import models

from marketplace.accounts.models import User
from marketplace.billing.money import from_cents
from marketplace.core.records import PLAIN_TEXT, AppendOnly, Record
from marketplace.datasets.models import Dataset
from marketplace.federation.peers.models import Peer
from marketplace.orders.models import Goods, Order


def local_id(peer: Peer, release_id: UUID) -> UUID:
    """The id here of a peer's release. A peer cannot choose it, and so cannot take another release's place."""
    return uuid5(peer.pk, str(release_id))


class Offer(Goods):
    """What anyone may know of a release that a peer sells. Once it is bought, its copy here has the same id."""

    id = models.UUIDField(primary_key=True)
    remote_id = models.UUIDField()
    dataset = models.ForeignKey(Dataset, models.PROTECT, related_name="offers")
    created_at = models.DateTimeField()

    source_id = None
    """What is derived is never on sale."""

    class Meta:
        ordering = ["-created_at", "id"]

    def __str__(self) -> str:
        return f"{self.product} of {self.dataset}"


class Sent(Record):
    """At the buyer's node: an order that a peer fills."""

    peer = models.ForeignKey(Peer, models.PROTECT, related_name="+")
    order = models.OneToOneField(Order, models.PROTECT, related_name="sent")
    offer = models.ForeignKey(Offer, models.PROTECT, null=True, related_name="+", help_text="For a resale.")
    ask_at = models.DateTimeField(null=True, db_index=True, help_text="None once the owner's final word is booked.")
    cancel_by = models.DateTimeField(null=True, help_text="When the buyer's cancellation stops waiting for the owner.")

    @property
    def is_cancelling(self) -> bool:
        return self.cancel_by is not None and self.order.status in Order.NOT_BEGUN


class Received(AppendOnly):
    """At the owner's node: an order's id that a peer has used. With no order, it refuses every later copy."""

    peer = models.ForeignKey(Peer, models.PROTECT, related_name="+")
    remote_id = models.UUIDField()
    order = models.OneToOneField(Order, models.PROTECT, null=True, related_name="received")
    refusal = models.CharField(max_length=1000, blank=True, help_text="Blank if it was cancelled before it came.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["peer", "remote_id"], name="one_order_a_remote_id")]


class Line(AppendOnly):
    """One order's price on the statement with a peer. The peer has the same line, with the other debtor."""

    class Debtor(models.TextChoices):
        THIS_NODE = "this_node"
        PEER = "peer"

    peer = models.ForeignKey(Peer, models.PROTECT, related_name="lines")
    debtor = models.CharField(max_length=10, choices=Debtor)
    reference = models.UUIDField(help_text="The order's id at the buyer's node.")
    order = models.OneToOneField(Order, models.PROTECT, related_name="line")
    cents = models.PositiveBigIntegerField()

    class Meta:
        ordering = ["-created_at"]

    @property
    def amount(self) -> Decimal:
        return from_cents(self.cents)


class Settlement(AppendOnly):
    """A payment between the two operators, as this node's admin recorded it."""

    peer = models.ForeignKey(Peer, models.PROTECT, related_name="settlements")
    payer = models.CharField(max_length=10, choices=Line.Debtor)
    cents = models.PositiveBigIntegerField()
    reference = models.CharField(max_length=100, validators=PLAIN_TEXT, help_text="Names the payment, and only one.")
    by = models.ForeignKey(User, models.PROTECT, related_name="+")

    class Meta:
        ordering = ["-created_at"]

    @property
    def amount(self) -> Decimal:
        return from_cents(self.cents)
