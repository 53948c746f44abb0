from decimal import Decimal
from typing import Any
from uuid import UUID

from django.db import models
from django.db.models.functions import Cast

from marketplace.accounts.models import Organisation, User
from marketplace.core.prepared import prepared, total
from marketplace.core.records import PLAIN_TEXT, AppendOnly, Record
from mechanisms.privacy.budget import Budget, Terms

SHARE_USED = Cast("spent_units", models.FloatField()) / models.F("cap_units")


class Ceilings(AppendOnly):
    """The most that a new ledger may open with. The newest row stands."""

    epsilon = models.DecimalField(max_digits=10, decimal_places=6, default=Decimal(10))
    delta = models.FloatField(default=1e-6)
    by = models.ForeignKey(User, models.PROTECT, related_name="+")

    def __str__(self) -> str:
        return f"ε {self.epsilon.normalize():f} and δ {self.delta:g}"


class Ledger(Record):
    """The lifetime budget of one group of people. Its totals follow its entries, so that updates can guard them."""

    owner = models.ForeignKey(Organisation, models.PROTECT, related_name="ledgers")
    delta = models.FloatField()
    epsilon_cap = models.DecimalField(max_digits=10, decimal_places=6)
    highest_epsilon_cap = models.DecimalField(max_digits=10, decimal_places=6, help_text="The guarantee.")
    cap_units = models.PositiveBigIntegerField()
    held_units = models.PositiveBigIntegerField(default=0)
    spent_units = models.PositiveBigIntegerField(default=0)
    reserved_units = models.PositiveBigIntegerField(default=0, help_text="Held back for later versions.")
    paced_units = models.PositiveBigIntegerField(default=0, help_text="The part of those that pacing holds back.")
    is_paced = models.BooleanField(default=False, help_text="Whether it has a current allowance.")
    searches = models.PositiveSmallIntegerField(default=0, help_text="Searches for categories, held or spent.")

    class Meta:
        ordering = ["-created_at"]
        indexes = [models.Index(SHARE_USED.desc(), "id", name="fullest_ledgers_first")]

    @property
    def terms(self) -> Terms:
        return Terms(self.delta)

    @property
    def cap(self) -> Budget:
        return Budget(self.terms.currency, self.cap_units)

    @property
    def free_units(self) -> int:
        return max(0, self.cap_units - self.spent_units - self.held_units - self.reserved_units)

    @property
    def share_left(self) -> float:
        return self.free_units / self.cap_units

    @property
    def listed_datasets(self) -> "models.QuerySet[Any]":
        """Those that were ever listed. The others are their provider's alone."""
        return self.datasets.exclude(latest=None)

    @property
    def units_held_by_hand(self) -> int:
        return self.reserved_units - self.paced_units

    def units_taken(self, buyer: UUID | None = None, peer: UUID | None = None, allowance: UUID | None = None) -> int:
        """By the holds that stand or were charged, of a buyer or a peer's buyers, and on one allowance."""
        return int(_units_taken(self.pk, buyer, peer, allowance).get()[0])

    def lock(self) -> None:
        """Read it afresh, and keep others from changing it until the commit."""
        self.refresh_from_db(from_queryset=Ledger.objects.select_for_update(no_key=True))

    def set_paced_units(self, units: int) -> None:
        """Without saving."""
        self.reserved_units, self.paced_units = self.units_held_by_hand + units, units

    def set_cap(self, epsilon: Decimal) -> None:
        """Without saving. What is held back by hand keeps its share."""
        self.epsilon_cap = epsilon
        self.highest_epsilon_cap = max(self.highest_epsilon_cap, epsilon)
        before, self.cap_units = self.cap_units, self.terms.cost(epsilon).units
        if self.units_held_by_hand:
            self.reserved_units = self.paced_units + self.units_held_by_hand * self.cap_units // before


class Allowance(Record):
    """One version's part of a paced ledger. The current one also says how many more are planned."""

    ledger = models.ForeignKey(Ledger, models.PROTECT, related_name="allowances")
    epsilon = models.DecimalField(max_digits=10, decimal_places=6)
    later_versions = models.PositiveIntegerField()
    is_current = models.BooleanField(default=True)

    @property
    def units(self) -> int:
        return self.ledger.terms.cost(self.epsilon).units

    @property
    def later_units(self) -> int:
        return self.later_versions * self.units


class Entry(AppendOnly):
    class Kind(models.TextChoices):
        CAP = "cap"
        HOLD = "hold"
        FREE = "free"
        CHARGE = "charge"

    ledger = models.ForeignKey(Ledger, models.PROTECT, related_name="entries")
    kind = models.CharField(max_length=10, choices=Kind)
    units = models.PositiveBigIntegerField()
    epsilon = models.DecimalField(max_digits=10, decimal_places=6, help_text="What the units come to on their own.")
    searches = models.PositiveSmallIntegerField(default=0)
    purpose = models.CharField(max_length=300)
    buyer = models.ForeignKey(Organisation, models.PROTECT, null=True, related_name="+")
    by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    consented_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    allowance = models.ForeignKey(
        Allowance, models.PROTECT, null=True, related_name="+", help_text="For a hold: that of the version ordered."
    )
    settles = models.OneToOneField("self", models.PROTECT, null=True, related_name="settlement")

    class Meta:
        ordering = ["-created_at"]
        indexes = [models.Index(fields=["ledger", "kind", "buyer"], name="entries_by_kind")]

    @property
    def budget(self) -> Budget:
        return Budget(self.ledger.terms.currency, self.units)


@prepared
def _units_taken(
    ledger: UUID, buyer: UUID | None, peer: UUID | None, allowance: UUID | None
) -> "models.QuerySet[Entry, Any]":
    whose = {"buyer": buyer, "buyer__peer": peer, "allowance": allowance}
    holds = Entry.objects.filter(ledger=ledger, kind=Entry.Kind.HOLD).exclude(settlement__kind=Entry.Kind.FREE)
    taken = holds.filter(**{name: key for name, key in whose.items() if key is not None})
    return total(taken, models.Sum("units", default=0))


class CapRequest(Record):
    """A provider's request to raise a cap."""

    class Status(models.TextChoices):
        PENDING = "pending"
        CONSENTED = "consented"
        DECLINED = "declined"
        WITHDRAWN = "withdrawn"

    ledger = models.ForeignKey(Ledger, models.PROTECT, related_name="cap_requests")
    epsilon_cap = models.DecimalField(max_digits=10, decimal_places=6)
    reason = models.CharField(max_length=1000, blank=True, validators=PLAIN_TEXT)
    status = models.CharField(max_length=10, choices=Status, default=Status.PENDING)
    requested_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    decided_by = models.ForeignKey(User, models.PROTECT, null=True, blank=True, related_name="+")

    class Meta:
        ordering = ["-created_at"]


class Answer(AppendOnly):
    """One noisy answer that a charge paid for."""

    charge = models.ForeignKey(Entry, models.PROTECT, related_name="answers")
    branch = models.PositiveIntegerField(default=0)
    step = models.PositiveIntegerField()
    request = models.CharField(max_length=64)
    json = models.TextField()  # text, since PostgreSQL's JSON type reorders keys and respells numbers

    class Meta:
        constraints = [models.UniqueConstraint(fields=["charge", "branch", "step"], name="one_answer_a_step")]


class Fork(AppendOnly):
    """From `step` on, a charge's answers are those of this branch. No one has seen the earlier branches' there."""

    charge = models.ForeignKey(Entry, models.PROTECT, related_name="forks")
    branch = models.PositiveIntegerField()
    step = models.PositiveIntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["charge", "branch"], name="one_fork_a_branch")]
