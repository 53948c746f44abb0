from decimal import Decimal

from django.db import models

from marketplace.accounts.models import Organisation, User
from marketplace.billing.money import from_cents
from marketplace.core.records import Record
from marketplace.datasets.models import Dataset, Version
from marketplace.orders.models import Order


class Subscription(Record):
    class Status(models.TextChoices):
        AWAITING_APPROVAL = "awaiting_approval"
        ACTIVE = "active"
        PAUSED = "paused"
        REJECTED = "rejected"
        ENDED = "ended"

    class Cause(models.TextChoices):
        """Of a pause."""

        CREDITS = "credits"
        BUDGET = "budget"
        PRICE = "price"
        LICENCE = "licence"
        MEMBER = "member"
        OFF_SALE = "off_sale"
        REFUSED = "refused"
        LOST_ORDER = "lost_order"

    IN_FORCE = (Status.ACTIVE, Status.PAUSED)
    OPEN = (Status.AWAITING_APPROVAL, *IN_FORCE)

    status = models.CharField(max_length=20, choices=Status, db_index=True)
    cause = models.CharField(max_length=20, choices=Cause, blank=True)
    message = models.TextField(blank=True, help_text="Why it is paused, rejected or ended. Both sides read it.")
    paused_at = models.DateTimeField(null=True)
    retry_at = models.DateTimeField(null=True, help_text="While it is paused. None if only its buyer can resume it.")
    buyer = models.ForeignKey(Organisation, models.PROTECT, related_name="subscriptions")
    placed_by = models.ForeignKey(User, models.PROTECT, related_name="+", help_text="In whose name it orders.")
    approved_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    dataset = models.ForeignKey(Dataset, models.PROTECT, related_name="subscriptions")
    product = models.CharField(max_length=50)
    options = models.JSONField()
    epsilon = models.DecimalField(max_digits=10, decimal_places=6)
    own_period = models.BooleanField(help_text="Whether each order is for its version's period alone.")
    first = models.ForeignKey(Version, models.PROTECT, null=True, related_name="+", help_text="Ordered at the start.")
    after = models.PositiveIntegerField(help_text="Versions with a higher number are new to it.")
    max_price_cents = models.PositiveBigIntegerField(help_text="For one order. The provider never sees it.")
    licence = models.TextField(help_text="The text that `placed_by` accepted.")
    purpose = models.TextField(blank=True, default="", db_default="", help_text="As its buyer stated it.")
    idempotency_key = models.CharField(max_length=255, blank=True)
    request_digest = models.CharField(max_length=64)

    class Meta:
        ordering = ["-created_at"]
        constraints = [
            models.UniqueConstraint(
                fields=["buyer", "idempotency_key"],
                condition=~models.Q(idempotency_key=""),
                name="one_subscription_a_key",
            )
        ]

    @property
    def max_price(self) -> Decimal:
        return from_cents(self.max_price_cents)

    @property
    def price(self) -> Decimal:
        """Of one order, today."""
        return self.dataset.price(self.epsilon)

    @property
    def is_open(self) -> bool:
        return self.status in self.OPEN

    @property
    def is_in_force(self) -> bool:
        return self.status in self.IN_FORCE

    def lock(self) -> None:
        """Read it afresh under its buyer's lock, which an order takes first too, so the two cannot deadlock."""
        Organisation.objects.select_for_update(no_key=True).get(pk=self.buyer_id)
        self.refresh_from_db()


class Placement(Record):
    """What a subscription did about one version. It is written in the transaction that places the order."""

    subscription = models.ForeignKey(Subscription, models.PROTECT, related_name="placements")
    version = models.ForeignKey(Version, models.PROTECT, related_name="+")
    order = models.ForeignKey(Order, models.PROTECT, null=True, related_name="placements")
    note = models.CharField(max_length=300, blank=True, help_text="Why it placed no order of its own.")
    stands = models.BooleanField(default=True, help_text="False once its order was lost, and gave way to another.")

    class Meta:
        ordering = ["-version__number", "-created_at"]
        constraints = [
            models.UniqueConstraint(
                fields=["subscription", "version"], condition=models.Q(stands=True), name="one_placement_a_version"
            )
        ]
