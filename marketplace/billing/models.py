from decimal import Decimal

from django.db import models

from marketplace.accounts.models import Organisation, User
from marketplace.billing.money import from_cents
from marketplace.core.records import PLAIN_TEXT, AppendOnly, Record

MAX_MEMO = 300


class Wallet(Record):
    """Running balances of an organisation's transfers, kept so that one conditional update can guard them."""

    organisation = models.OneToOneField(Organisation, models.PROTECT, related_name="+")
    available_cents = models.PositiveBigIntegerField(default=0)
    held_cents = models.PositiveBigIntegerField(default=0)
    paid_out_cents = models.PositiveBigIntegerField(default=0)

    @property
    def available(self) -> Decimal:
        return from_cents(self.available_cents)

    @property
    def held(self) -> Decimal:
        return from_cents(self.held_cents)

    @property
    def paid_out(self) -> Decimal:
        return from_cents(self.paid_out_cents)


class Account(models.TextChoices):
    ISSUED = "issued"
    AVAILABLE = "available"
    HELD = "held"
    EARNED = "earned"
    PAID_OUT = "paid_out"
    ON_CREDIT = "on_credit"  # a peer's buyer pays at their own node, and that node owes this one


class Transfer(AppendOnly):
    """Both sides of a double entry in one row, so that the books cannot fail to balance."""

    class Kind(models.TextChoices):
        TOP_UP = "top_up"
        HOLD = "hold"
        FREE = "free"
        REFUND = "refund"
        PAYMENT = "payment"
        PAYOUT = "payout"
        REVERSAL = "reversal"

    kind = models.CharField(max_length=10, choices=Kind)
    source = models.ForeignKey(Organisation, models.PROTECT, related_name="+")
    source_account = models.CharField(max_length=10, choices=Account)
    target = models.ForeignKey(Organisation, models.PROTECT, related_name="+")
    target_account = models.CharField(max_length=10, choices=Account)
    cents = models.PositiveBigIntegerField()
    memo = models.CharField(max_length=MAX_MEMO, blank=True, validators=PLAIN_TEXT)
    by = models.ForeignKey(User, models.PROTECT, null=True, blank=True, related_name="+")
    settles = models.OneToOneField("self", models.PROTECT, null=True, blank=True, related_name="settlement")

    class Meta:
        ordering = ["-created_at"]

    @classmethod
    def within(cls, owner: Organisation, source: Account, target: Account, **facts: object) -> "Transfer":
        """Between two of one organisation's accounts. It is not saved yet."""
        return cls(source=owner, source_account=source, target=owner, target_account=target, **facts)

    @property
    def amount(self) -> Decimal:
        return from_cents(self.cents)
