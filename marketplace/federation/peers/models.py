from datetime import timedelta
from decimal import Decimal

from django.conf import settings
from django.db import models
from django.utils import timezone

from marketplace.billing.money import from_cents
from marketplace.core.records import PLAIN_TEXT, Record


class Peer(Record):
    """A node whose address and key an admin entered. Its organisations appear here with `Organisation.peer` set."""

    class Health(models.TextChoices):
        WAITING = "waiting"
        HEALTHY = "healthy"
        STALE = "stale"
        FAILING = "failing"
        REVOKED = "revoked"

    name = models.CharField(max_length=100, unique=True, validators=PLAIN_TEXT)
    address = models.CharField(max_length=300, validators=PLAIN_TEXT)
    public_key = models.CharField(max_length=100, unique=True, validators=PLAIN_TEXT)
    share = models.DecimalField(
        max_digits=7,
        decimal_places=6,
        default=Decimal("0.5"),
        help_text="The share of any ledger's budget that all its buyers together may use.",
    )
    credit_limit_cents = models.PositiveBigIntegerField(
        default=500_000,  # some 45 orders at ε = 1 and the default prices
        help_text="The most that it may owe, with its open orders.",
    )
    revoked_at = models.DateTimeField(null=True, blank=True)
    harvested_at = models.DateTimeField(null=True, blank=True, help_text="When its listings were last read whole.")
    harvest_began_at = models.DateTimeField(null=True, blank=True, help_text="When a worker last set out to.")
    error = models.CharField(max_length=500, blank=True, help_text="Why the last harvest failed.")

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    @property
    def credit_limit(self) -> Decimal:
        return from_cents(self.credit_limit_cents)

    @property
    def health(self) -> Health:
        if self.revoked_at:
            return self.Health.REVOKED
        if self.error:
            return self.Health.FAILING
        if self.harvested_at is None:
            return self.Health.WAITING
        return self.Health.STALE if self.is_overdue else self.Health.HEALTHY

    @property
    def is_overdue(self) -> bool:
        allowed = timedelta(seconds=3 * settings.STOA_HARVEST_SECONDS + 30)
        return self.harvested_at is not None and timezone.now() - self.harvested_at > allowed


class Nonce(models.Model):
    """Of a message that was accepted, until the message has expired."""

    peer = models.ForeignKey(Peer, models.CASCADE, related_name="+")
    value = models.CharField(max_length=64)
    used_at = models.DateTimeField(auto_now_add=True, db_index=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["peer", "value"], name="one_message_a_nonce")]

    def __str__(self) -> str:
        return self.value
