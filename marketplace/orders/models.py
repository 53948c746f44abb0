import secrets
from collections.abc import Sequence
from decimal import Decimal
from functools import cached_property, partial
from typing import Any
from uuid import UUID

from django.db import models
from django.db.models.fields.json import KeyTextTransform, KeyTransform
from django.db.models.functions import Coalesce
from django.db.models.lookups import Exact
from django.utils import timezone

from marketplace.accounts.models import Organisation, User
from marketplace.billing.models import Transfer
from marketplace.billing.money import from_cents
from marketplace.core.errors import Conflict
from marketplace.core.prepared import fetch, prepared
from marketplace.core.records import AppendOnly, Record
from marketplace.datasets.models import Dataset, Version
from marketplace.ledger.models import Entry
from marketplace.ledger.room import Charge
from marketplace.ledger.spending import Limits
from mechanisms.products.registry import find_product
from mechanisms.releases.manifest import JointGuarantee, Manifest
from mechanisms.schema.model import Schema
from mechanisms.schema.periods import narrowed

_NEEDED_BY_AN_ORDER = ("buyer", "dataset__provider", "dataset__ledger", "version", "stage", "budget_hold", "money_hold")

new_seed = partial(secrets.randbits, 63)


def ground_in(manifest: models.F) -> Coalesce:
    """The edition of the ground that a release was written with, or an empty text."""
    edition = KeyTextTransform("edition", KeyTransform("ground", manifest))
    return Coalesce(edition, models.Value(""), output_field=models.TextField())


class Goods(models.Model):
    """What an order asks for, and what anyone may know of a release, wherever it is kept."""

    dataset = models.ForeignKey(Dataset, models.PROTECT, related_name="+")
    version = models.ForeignKey(Version, models.PROTECT, related_name="+")
    product = models.CharField(max_length=50)
    options = models.JSONField()
    epsilon = models.DecimalField(max_digits=10, decimal_places=6)

    class Meta:
        abstract = True

    @property
    def price(self) -> Decimal:
        """What a resale costs today."""
        return self.dataset.price(self.epsilon)

    @property
    def has_current_ground(self) -> bool:
        """Whether it has what is public about the land today, as far as this node can tell."""
        return True


class Attachment(Record):
    """The file that an option's digest stands for. See `attachments`."""

    sha256 = models.CharField(max_length=64, unique=True)
    sender = models.UUIDField(help_text="The organisation or the peer that sent it first.")
    wanted_at = models.DateTimeField()
    is_kept = models.BooleanField(default=False, help_text="Whether an order, offer or subscription has named it.")
    content = models.BinaryField()  # last, since SQLite reads a row from its start

    class Meta:
        indexes = [
            models.Index(fields=["wanted_at", "sender"], condition=models.Q(is_kept=False), name="unused_attachments")
        ]


class Stage(Record):
    """Steps that are measured once, for all the orders that rest on them. See `mechanisms.releases.stages`."""

    class Status(models.TextChoices):
        HELD = "held"
        MEASURING = "measuring"
        KEPT = "kept"
        DROPPED = "dropped"

    version = models.ForeignKey(Version, models.PROTECT, related_name="stages")
    product = models.CharField(max_length=50)
    topic = models.CharField(max_length=64)
    wishes: Any = models.JSONField(default=dict)
    parent = models.ForeignKey("self", models.PROTECT, null=True, related_name="+")
    root = models.ForeignKey(
        "self", models.PROTECT, related_name="family", help_text="Its first forerunner, or itself."
    )
    units = models.PositiveBigIntegerField()
    total_units = models.PositiveBigIntegerField(help_text="With all its forerunners.")
    seed = models.PositiveBigIntegerField(help_text="For post-processing; never for noise.")
    hold = models.ForeignKey(Entry, models.PROTECT, related_name="stages", help_text="Its charge has the journal.")
    status = models.CharField(max_length=10, choices=Status, default=Status.HELD)
    replayed_by = models.CharField(max_length=64, blank=True, help_text="The code that last asked its questions.")
    is_outdated = models.BooleanField(default=False, help_text="Whether an upgrade has changed those questions.")

    class Meta:
        indexes = [models.Index(fields=["version", "topic", "units", "created_at"], name="stages_by_topic_and_size")]

    @property
    def can_continue(self) -> bool:
        return not self.is_outdated and find_product(self.product).extend is not None

    @property
    def run(self) -> list["Stage"]:
        """Its forerunners and then itself, read afresh."""
        stages = [fetch(Stage, self.pk)]
        while parent := stages[0].parent_id:
            stages.insert(0, fetch(Stage, parent))
        return stages


class Release(AppendOnly, Goods):  # noqa: DJ008
    class Origin(models.TextChoices):
        LOCAL = "local"
        PEER = "peer"
        JOINT = "joint"

    IS_RETIRED = models.Q(retirement__isnull=False) | models.Q(stage__root__retirement__isnull=False)

    origin = models.CharField(max_length=10, choices=Origin, default=Origin.LOCAL)
    dataset = models.ForeignKey(Dataset, models.PROTECT, related_name="releases")
    version = models.ForeignKey(Version, models.PROTECT, related_name="releases")
    charge = models.OneToOneField(Entry, models.PROTECT, null=True, related_name="release")
    stage = models.ForeignKey(Stage, models.PROTECT, null=True, related_name="releases", help_text="Its last one.")
    source = models.ForeignKey("self", models.PROTECT, null=True, related_name="derived")
    manifest = models.JSONField(help_text="release.json, which is for those who bought the release.")

    class Meta:
        ordering = ["-created_at"]
        constraints = [
            models.CheckConstraint(
                condition=models.Q(charge__isnull=False)
                | models.Q(stage__isnull=False)
                | models.Q(source__isnull=False)
                | ~models.Q(origin="local"),
                name="charged_or_derived",
            )
        ]
        indexes = [models.Index(fields=["version", "product", "epsilon", "created_at"], name="releases_by_price")]

    @property
    def is_retired(self) -> bool:
        return Release.objects.filter(self.IS_RETIRED, pk=self.pk).exists()

    @staticmethod
    def on_ground(edition: str) -> models.Q:
        return models.Q(Exact(ground_in(models.F("manifest")), edition))

    @staticmethod
    def on_ground_of(dataset: UUID) -> models.Q:
        """Those that were written with what is public about its land today."""
        return Release.on_ground(_current_ground(dataset))

    @property
    def has_current_ground(self) -> bool:
        return self.origin != self.Origin.LOCAL or _if_on_ground(self.pk, _current_ground(self.dataset_id)).exists()

    @cached_property
    def stated(self) -> Manifest:
        return Manifest.model_validate(self.manifest)

    @property
    def period(self) -> str | None:
        """A derived release has its source's."""
        return self.source.period if self.source else self.options.get("period")

    @property
    def schema(self) -> Schema:
        """The public one that it was made with."""
        return narrowed(self.version.schema, self.period)

    @property
    def datasets(self) -> list[Dataset]:
        """All that it was made from."""
        if self.source:
            return self.source.datasets
        if self.origin == self.Origin.JOINT:
            return list(Dataset.objects.filter(orders__joint__release=self).select_related("provider"))
        return [self.dataset]

    @property
    def joint(self) -> JointGuarantee | None:
        """Each data set's guarantee and the composed ones, if it is joint or derived from a joint release."""
        is_joint = self.origin == self.Origin.JOINT or (self.source and self.source.joint)
        return self.stated.joint if is_joint else None


def _current_ground(dataset: UUID) -> str:
    return fetch(Dataset, dataset).ground_edition


@prepared
def _if_on_ground(release: UUID, edition: str) -> "models.QuerySet[Release]":
    return Release.objects.filter(Release.on_ground(edition), pk=release)


class Retirement(AppendOnly):
    """Nothing more is sold of one release that has no stages, or of one family of stages and all its releases."""

    dataset = models.ForeignKey(Dataset, models.PROTECT, related_name="retirements")
    release = models.OneToOneField(Release, models.PROTECT, null=True, related_name="retirement")
    root = models.OneToOneField(Stage, models.PROTECT, null=True, related_name="retirement")


class ReleaseFile(AppendOnly):
    release = models.ForeignKey(Release, models.PROTECT, related_name="files")
    name = models.CharField(max_length=100)
    key = models.CharField(max_length=400)
    size = models.PositiveBigIntegerField()
    sha256 = models.CharField(max_length=64)

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["release", "name"], name="one_file_a_name")]


class Exhibit(Record):
    """Charts that a provider shows on a listing. See `exhibits`."""

    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="exhibits")
    release = models.ForeignKey(
        Release, models.PROTECT, null=True, related_name="+", help_text="None for the listing's own answers."
    )
    charts = models.JSONField()

    class Meta:
        ordering = ["created_at"]


class Fidelity(Record):
    """A release's exact distance from the raw data, for its provider alone."""

    class Status(models.TextChoices):
        WORKING = "working"
        READY = "ready"
        FAILED = "failed"

    release = models.OneToOneField(Release, models.PROTECT, related_name="+")
    status = models.CharField(max_length=10, choices=Status, default=Status.WORKING)
    report = models.JSONField(null=True)


class Order(Record, Goods):  # noqa: DJ008
    class Kind(models.TextChoices):
        NEW = "new"
        RESALE = "resale"
        DERIVED = "derived"
        JOINT = "joint"
        PART = "part"

    class Status(models.TextChoices):
        AWAITING_APPROVAL = "awaiting_approval"
        QUEUED = "queued"
        RUNNING = "running"
        DELIVERED = "delivered"
        REJECTED = "rejected"
        CANCELLED = "cancelled"
        EXPIRED = "expired"
        FAILED = "failed"

    NOT_BEGUN = (Status.AWAITING_APPROVAL, Status.QUEUED)
    OPEN = (*NOT_BEGUN, Status.RUNNING)
    MAY_READ_ROWS = models.Q(budget_hold__isnull=False) | models.Q(stage__isnull=False)

    kind = models.CharField(max_length=10, choices=Kind)
    status = models.CharField(max_length=20, choices=Status, default=Status.AWAITING_APPROVAL, db_index=True)
    buyer = models.ForeignKey(Organisation, models.PROTECT, related_name="orders")
    placed_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+", help_text="None from a peer.")
    joint = models.ForeignKey(
        "self", models.PROTECT, null=True, related_name="parts", help_text="For a part, at the buyer's own node."
    )
    dataset = models.ForeignKey(Dataset, models.PROTECT, related_name="orders")
    price_cents = models.PositiveBigIntegerField()
    licence = models.TextField(help_text="The text that `placed_by` accepted by ordering.")
    purpose = models.TextField(blank=True, default="", db_default="", help_text="As its buyer stated it.")
    source = models.ForeignKey(
        Release, models.PROTECT, null=True, related_name="+", help_text="Resold or derived from."
    )
    release = models.ForeignKey(Release, models.PROTECT, null=True, related_name="orders", help_text="Once delivered.")
    budget_hold = models.OneToOneField(Entry, models.PROTECT, null=True, related_name="order")
    stage = models.ForeignKey(Stage, models.PROTECT, null=True, related_name="orders", help_text="Its last one.")
    fresh = models.BooleanField(default=False, db_default=False, help_text="Whether it shares no earlier noise.")
    money_hold = models.OneToOneField(Transfer, models.PROTECT, null=True, related_name="order")
    seed = models.PositiveBigIntegerField(default=new_seed, help_text="For post-processing; never for noise.")
    is_standing = models.BooleanField(default=False, db_default=False, help_text="Whether a subscription placed it.")
    idempotency_key = models.CharField(max_length=255, blank=True)
    request_digest = models.CharField(max_length=64)
    decided_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    reason = models.CharField(max_length=1000, blank=True, help_text="Why it was rejected.")
    expires_at = models.DateTimeField(null=True)
    asked_at = models.DateTimeField(null=True, help_text="For a peer's order: when its node last asked for it.")
    is_handed_over = models.BooleanField(
        default=False, db_default=False, help_text="For a peer's order: whether a file or an answer has left."
    )

    class Meta:
        ordering = ["-created_at"]
        constraints = [
            models.UniqueConstraint(
                fields=["buyer", "idempotency_key"], condition=~models.Q(idempotency_key=""), name="one_order_a_key"
            )
        ]
        indexes = [models.Index(fields=["buyer", "version", "product", "created_at"], name="orders_of_a_buyer")]

    @property
    def price(self) -> Decimal:
        return from_cents(self.price_cents)

    @property
    def limits(self) -> Limits:
        return self.dataset.limits_on(self.version, self.is_standing)

    @property
    def memo(self) -> str:
        return f"{self.product} of {self.dataset.title}"

    @property
    def recipe(self) -> dict[str, Any]:
        """What its release has in common with it."""
        return {name: getattr(self, name) for name in ("dataset_id", "version_id", "product", "options", "epsilon")}

    @property
    def run(self) -> list[Stage]:
        return self.stage.run if self.stage else []

    @property
    def charge(self) -> Charge | None:
        """If it rests on budget from a ledger at this node."""
        if not (self.budget_hold or self.stage):
            return None
        units = self.budget_hold.units if self.budget_hold else 0
        return Charge(self.dataset.ledger, units, self.stage.total_units - units if self.stage else 0)

    @property
    def budget_share(self) -> float | None:
        return charge.share if (charge := self.charge) else None

    @property
    def is_open(self) -> bool:
        return self.status in self.OPEN

    @property
    def is_overdue(self) -> bool:
        return self.expires_at is not None and self.expires_at <= timezone.now()

    @property
    def receipt(self) -> Transfer | None:
        return Transfer.objects.filter(settles__order=self, kind=Transfer.Kind.PAYMENT).first()

    def lock(self) -> None:
        """Read it afresh, and keep others from changing it until the commit."""
        self.refresh_from_db(from_queryset=Order.objects.select_for_update(no_key=True))

    @classmethod
    def whole(cls, pk: UUID) -> "Order":
        """With the rows that each step of its life needs."""
        order = fetch(cls, pk, *_NEEDED_BY_AN_ORDER)
        order.version.dataset = order.dataset
        return order

    def reread(self) -> None:
        """As `refresh_from_db`, but it becomes `whole`."""
        fresh = vars(self.whole(self.pk))
        vars(self).update(fresh, _prefetched_objects_cache={})

    def advance(self, before: Sequence[Status], after: Status, **values: Any) -> None:
        """The guard of an order: one conditional update, so that of two who race for it one is refused."""
        moved = Order.objects.filter(pk=self.pk, status__in=before).update(status=after, expires_at=None, **values)
        self.reread()
        if not moved:
            raise Conflict(f"This order's status is {self.status}, so it cannot become {after.value}.")
