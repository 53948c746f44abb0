import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from decimal import ROUND_CEILING, Decimal
from functools import cached_property, lru_cache
from typing import Any, NamedTuple, TypeVar
from uuid import UUID
from zlib import crc32

from django.core.validators import MaxLengthValidator
from django.db import models

from marketplace.accounts.models import Organisation, Stop, User
from marketplace.billing.money import CENT, from_cents
from marketplace.core.errors import Conflict
from marketplace.core.records import PLAIN_TEXT, Record
from marketplace.ledger.models import Allowance, Entry, Ledger
from marketplace.ledger.spending import Limits
from mechanisms.errors import InputError
from mechanisms.ingest.cells.source import UTF_8, known_encoding
from mechanisms.ingest.proposal import Proposal
from mechanisms.ingest.versions.concerns import Concern, Review
from mechanisms.ingest.versions.widening import Domains, merged, widened
from mechanisms.joint.schemas import join_key
from mechanisms.products.registry import PRODUCTS
from mechanisms.products.suitability import suited_products
from mechanisms.schema.added_periods import Edition, added_periods
from mechanisms.schema.model import Schema
from mechanisms.schema.periods import Period, likely_times

MAX_SHEET_NAME = 100
EVERY_CONCERN = "*"
_INDEX_EDITION = 1  # raise it when the words of a schema, its join key or a product's suitability change
DEFAULT_LICENCE = (
    "Your organisation may use this release, and what it derives from it, for any lawful purpose. "
    "It may not resell or publish the release's files, or try to learn about any one person from them."
)

T = TypeVar("T")


@dataclass(frozen=True)
class Pace:
    versions: int
    """The newest, and those still to come."""
    epsilon: Decimal
    """What all orders of one version can have together."""
    order_epsilon: Decimal
    """The largest order that each version is sure to have room for."""

    @property
    def later_versions(self) -> int:
        return self.versions - 1


class Days(NamedTuple):
    first: date | None
    last: date | None


@dataclass(frozen=True)
class Column:
    name: str
    description: str
    unit: str


class Dataset(Record):
    """Once it is listed, all of this is public. What only the provider may see is in `Upload`."""

    class Status(models.TextChoices):
        DRAFT = "draft"
        INGESTING = "ingesting"
        LISTED = "listed"
        FAILED = "failed"
        PAUSED = "paused"
        WITHDRAWN = "withdrawn"

    class Approval(models.TextChoices):
        MANUAL = "manual"
        AUTOMATIC = "automatic"

    class Frequency(models.TextChoices):
        DAILY = "daily"
        WEEKLY = "weekly"
        MONTHLY = "monthly"
        QUARTERLY = "quarterly"
        YEARLY = "yearly"
        IRREGULAR = "irregular", "At irregular times"
        NEVER = "never"

    EDITABLE = (Status.DRAFT, Status.FAILED)

    provider = models.ForeignKey(Organisation, models.PROTECT, related_name="datasets")
    ledger = models.ForeignKey(Ledger, models.PROTECT, related_name="datasets", blank=True)
    status = models.CharField(max_length=10, choices=Status, default=Status.DRAFT)
    title = models.CharField(max_length=200, validators=PLAIN_TEXT)
    description = models.TextField(blank=True, validators=[*PLAIN_TEXT, MaxLengthValidator(10_000)])
    licence = models.TextField(default=DEFAULT_LICENCE, validators=[*PLAIN_TEXT, MaxLengthValidator(50_000)])
    approval = models.CharField(max_length=10, choices=Approval, default=Approval.MANUAL)
    max_order_epsilon = models.DecimalField(max_digits=10, decimal_places=6, default=Decimal(1))
    buyer_share = models.DecimalField(max_digits=7, decimal_places=6, default=Decimal("0.5"))
    base_price_cents = models.PositiveBigIntegerField(default=1_000)
    price_per_epsilon_cents = models.PositiveBigIntegerField(default=10_000)
    shared = models.BooleanField(default=False, help_text="Whether peers may list it and order from it.")
    public = models.BooleanField(default=False, db_default=False, help_text="Whether visitors may see the listing.")
    tag_line = models.TextField(blank=True, default="", db_default="", help_text="Each tag between two commas.")
    update_frequency = models.CharField(max_length=10, choices=Frequency, blank=True, default="", db_default="")
    first_day = models.DateField(null=True, blank=True, help_text="As the provider states it. See `period`.")
    last_day = models.DateField(null=True, blank=True)
    column_notes = models.JSONField(default=dict, db_default={}, blank=True, help_text="Laid over the schema's.")
    column_words = models.TextField(blank=True, default="", db_default="", help_text="Those notes, for searches.")
    remote_id = models.UUIDField(null=True, blank=True, help_text="For a peer's listing, its id at that peer.")
    join_key = models.CharField(
        max_length=64, blank=True, db_index=True, help_text="Equal for data sets whose latest versions can be joined."
    )
    people = models.PositiveBigIntegerField(null=True, blank=True, help_text="A noisy count, made when listed.")
    people_error = models.PositiveBigIntegerField(null=True, blank=True)
    places_key = models.CharField(max_length=400, blank=True)
    outline_key = models.CharField(max_length=400, blank=True, default="", db_default="")
    towers_key = models.CharField(
        max_length=400, blank=True, default="", db_default="", help_text="An upload's, if they are public."
    )
    latest = models.ForeignKey("Version", models.PROTECT, null=True, blank=True, related_name="+")
    allowance = models.OneToOneField(Allowance, models.PROTECT, null=True, blank=True, related_name="dataset")
    listing_charge = models.OneToOneField(Entry, models.PROTECT, null=True, blank=True, related_name="listed_dataset")
    domains_charge = models.OneToOneField(Entry, models.PROTECT, null=True, blank=True, related_name="+")

    class Meta:
        ordering = ["-created_at"]
        indexes = [
            models.Index(fields=["status", "created_at", "provider", "id"], name="catalogue_by_age"),
            models.Index(fields=["status", "join_key"], name="catalogue_by_join_key"),
        ]

    def __str__(self) -> str:
        return self.title

    @property
    def schema(self) -> Schema | None:
        """The public schema of the latest version, which is the newest on sale."""
        return self.latest.schema if self.latest else None

    def require_schema(self) -> Schema:
        if self.latest is None:
            raise Conflict("This data set is not listed, so it has no public schema.")
        return self.latest.schema

    @property
    def tags(self) -> list[str]:
        return self.tag_line.split(",")[1:-1]

    @property
    def columns(self) -> list[Column]:
        """In the provider's latest words, or else in the schema's."""
        fields = schema.fields if (schema := self.schema) else ()
        notes = ((field, self.column_notes.get(field.name, {})) for field in fields)
        return [
            Column(each.name, note.get("description", each.description), note.get("unit", "")) for each, note in notes
        ]

    @property
    def period(self) -> Days:
        """The first and last day that it covers: as the provider states them, or else by the public schema."""
        if not ((schema := self.schema) and (times := likely_times(schema))):
            return Days(self.first_day, self.last_day)
        whole = Period.whole(schema, times[0].name)
        return Days(self.first_day or whole.first, self.last_day or whole.last)

    @property
    def last_file(self) -> "Upload":
        """The upload whose encoding and sheet the next one starts from."""
        files = self.uploads.filter(version__on_sale=True).exclude(mode=Upload.Mode.WIDEN)
        return files.order_by("-version__number").first() or self.uploads.get(mode=Upload.Mode.FIRST)

    @property
    def ground_edition(self) -> str:
        """Of what is public about its land. A stored file never changes, so the keys tell one edition from another."""
        keys = self.places_key, self.outline_key, self.towers_key
        is_used = any(keys) and not (self.latest and self.latest.kind == "table")
        return hashlib.sha256(" ".join(keys).encode()).hexdigest()[:16] if is_used else ""

    @property
    def is_erased(self) -> bool:
        """Whether all its raw data is gone, or is about to be."""
        return self.erasures.filter(everything=True).exclude(status=Erasure.Status.FAILED).exists()

    @property
    def limits(self) -> Limits:
        return self.limits_on(self.latest)

    def limits_on(self, version: "Version | None", is_standing: bool = False) -> Limits:
        """Only a subscription that is catching up may pass its share for an earlier version."""
        allowance = version.allowance_id if version and self.current_allowance else None
        return Limits(
            self.max_order_epsilon, self.buyer_share, allowance, is_standing or allowance == self.allowance_id
        )

    @property
    def current_allowance(self) -> Allowance | None:
        return self.allowance if self.allowance and self.allowance.is_current else None

    @property
    def pace(self) -> Pace | None:
        if not (allowance := self.current_allowance):
            return None
        return Pace(allowance.later_versions + 1, allowance.epsilon, min(allowance.epsilon, self.max_order_epsilon))

    @property
    def base_price(self) -> Decimal:
        return from_cents(self.base_price_cents)

    @property
    def price_per_epsilon(self) -> Decimal:
        return from_cents(self.price_per_epsilon_cents)

    def lock(self) -> None:
        """Read it afresh, and keep others from changing it until the commit."""
        self.refresh_from_db(from_queryset=Dataset.objects.select_for_update(no_key=True))

    def make_latest(self, version: "Version") -> None:
        self.latest, self.join_key = version, join_key(version.schema, self.ledger.terms)
        self.save(update_fields=["latest", "join_key"])

    def periods_up_to(self, last: UUID) -> dict[UUID, str]:
        """Of a version and those that led to it. The days that a widening opens go to the next version with rows."""
        if last not in self._periods:
            line = self.editions_up_to(last)
            periods = zip(line, added_periods([*line.values()]), strict=False)
            self._periods[last] = {pk: period.spelt(line[pk].schema) for pk, period in periods}
        return self._periods[last]

    def editions_up_to(self, last: UUID) -> dict[UUID, Edition]:
        stated = dict(self.uploads.exclude(period_end="").values_list("version", "period_end"))
        line: dict[UUID, Edition] = {}
        for pk, schema, only_widens in self._line_to(last):
            line[pk] = [*line.values()][-1] if only_widens and line else Edition.of(schema, stated.get(pk))
        return line

    def _line_to(self, last: UUID | None) -> list[tuple[UUID, Any, bool]]:
        """Oldest first. A replacement has no base, and follows the version before it."""
        line, wanted = [], last
        for pk, base, schema, only_widens in self.versions.values_list("pk", "base", "schema_json", "only_widens"):
            if wanted in (pk, None):
                line.append((pk, schema, only_widens))
                wanted = base
        return line[::-1]

    @cached_property
    def _periods(self) -> dict[UUID, dict[UUID, str]]:
        """Each version in a list needs the schemas of all."""
        return {}

    def price(self, epsilon: Decimal) -> Decimal:
        return (self.base_price + self.price_per_epsilon * epsilon).quantize(CENT, ROUND_CEILING)


class _Published:
    def __init__(self, stored: str) -> None:
        self.schema = Schema.parse(json.loads(stored)).public()

    @cached_property
    def document(self) -> dict[str, Any]:
        return self.schema.to_dict()


_published = lru_cache(maxsize=128)(_Published)  # a page has 50 listings; a large schema takes megabytes


class Version(Record):
    """What orders are filled from. Only an erasure changes its partitions, which versions may share."""

    dataset = models.ForeignKey(Dataset, models.PROTECT, related_name="versions")
    number = models.PositiveIntegerField()
    schema_json = models.JSONField()
    partitions = models.JSONField(help_text="Storage keys, which only `raw` opens.")
    on_sale = models.BooleanField(default=True)
    base = models.ForeignKey("self", models.PROTECT, null=True, related_name="+", help_text="Whose rows it has too.")
    allowance = models.ForeignKey(Allowance, models.PROTECT, null=True, related_name="+", help_text="If it was paced.")
    only_widens = models.BooleanField(default=False, help_text="Whether it has wider domains, and no new rows.")
    period_at_owner = models.TextField(default="", help_text="Of a peer's version, as its own node states it.")
    kind = models.CharField(max_length=10, default="", help_text="The schema's, for searches.")
    words = models.TextField(default="", help_text="The public schema's, for searches.")
    products = models.TextField(default="", help_text="The names of those that can be made of it, for searches.")
    indexed_by = models.CharField(max_length=8, default="", help_text="The rules that filled the three above.")

    _last_read: tuple[object, _Published] | None = None

    class Meta:
        ordering = ["-number"]
        constraints = [models.UniqueConstraint(fields=["dataset", "number"], name="one_version_a_number")]

    def save(self, *args: Any, **kwargs: Any) -> None:
        schema = self.schema
        self.kind, self.words, self.products = schema.kind, schema.words(), f" {' '.join(suited_products(schema))} "
        self.indexed_by = self.index_rules()
        super().save(*args, **kwargs)

    @staticmethod
    def index_rules() -> str:
        """It changes with the list of products, and with `_INDEX_EDITION`."""
        return f"{crc32(repr((_INDEX_EDITION, *PRODUCTS)).encode()):x}"

    def lineage(self) -> list[UUID]:
        """Itself, and every version whose rows it has, on sale or not."""
        bases, line = dict(self.dataset.versions.values_list("pk", "base")), [self.pk]
        while base := bases[line[-1]]:
            line.append(base)
        return line

    @property
    def reading_schema(self) -> Schema:
        """How the next file is read. It is the provider's alone."""
        return Schema.parse(self.schema_json)

    @property
    def schema(self) -> Schema:
        return self._public().schema

    @property
    def schema_document(self) -> dict[str, Any]:
        """The public schema as it is written. Others share it, so it must not be changed."""
        return self._public().document

    def _public(self) -> _Published:
        if self._last_read is None or self._last_read[0] is not self.schema_json:
            self._last_read = self.schema_json, _published(json.dumps(self.schema_json))
        return self._last_read[1]

    @property
    def period(self) -> str | None:
        """The days that it added, as the option `period` takes them. None if the data has no time."""
        if self.period_at_owner:
            return self.period_at_owner
        periods = self.dataset.periods_up_to(self.dataset.latest_id or self.pk)
        return (periods if self.pk in periods else self.dataset.periods_up_to(self.pk)).get(self.pk)


class Passage(models.Model):
    """A data set's texts, or a stretch of them if they are very long, for `search_index`."""

    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="passages")
    text = models.TextField()
    endings = models.TextField(help_text="The keys by which the full-text index finds it.")

    def __str__(self) -> str:
        return f"A passage of {self.dataset_id}"


class Upload(Record):
    """A file on its way to becoming a version, and all that was learnt from it. It is its provider's alone."""

    class Mode(models.TextChoices):
        FIRST = "first"
        APPEND = "append"
        REPLACE = "replace"
        WIDEN = "widen"

    class Status(models.TextChoices):
        PENDING = "pending"
        WAITING = "waiting"
        LISTED = "listed"
        FAILED = "failed"

    class Origin(models.TextChoices):
        UPLOAD = "upload"
        FILE = "file", "A file on the node"
        FOLDER = "folder", "A folder on the node"

    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="uploads")
    by = models.ForeignKey(User, models.PROTECT, related_name="+")
    mode = models.CharField(max_length=10, choices=Mode)
    status = models.CharField(max_length=10, choices=Status, default=Status.PENDING)
    origin = models.CharField(max_length=10, choices=Origin, default=Origin.UPLOAD, db_default=Origin.UPLOAD)
    file_name = models.CharField(max_length=255)
    file_key = models.CharField(max_length=400, blank=True, help_text="Blank once the file is deleted.")
    towers_key = models.CharField(max_length=400, blank=True, help_text="Blank if no towers came with the file.")
    public_towers = models.BooleanField(default=False, db_default=False, help_text="Once a later version is listed.")
    encoding = models.CharField(max_length=20, default=UTF_8)
    sheet = models.CharField(max_length=MAX_SHEET_NAME, blank=True, default="")
    period_end = models.CharField(max_length=10, blank=True)
    domains = models.JSONField(default=dict, help_text="What a later version declares beyond the last one's domains.")
    only_new = models.BooleanField(default=False, help_text="Whether an append leaves out the rows already held.")
    fresh_budget = models.BooleanField(default=False, help_text="Whether its people may be on another ledger too.")
    same_people = models.ForeignKey(
        Ledger, models.PROTECT, null=True, related_name="+", help_text="Where a first file's people were found."
    )
    review_first = models.BooleanField(default=False, help_text="Whether a version waits even if nothing is wrong.")
    review = models.JSONField(null=True, help_text="Of a later version, while it is held.")
    accepted = models.JSONField(default=list, help_text="The keys of the concerns that do not hold it.")
    dropped = models.JSONField(default=dict, help_text="The shares of its rows that were dropped, by cause.")
    schema_json = models.JSONField(null=True, help_text="The schema that the provider last reviewed or confirmed.")
    cap_units = models.PositiveBigIntegerField(default=0, help_text="The cap by which the listing was priced.")
    versions_planned = models.PositiveIntegerField(null=True, help_text="For a first file: how to pace its budget.")
    progress = models.FloatField(null=True, help_text="While a worker reads the file, the share that it has read.")
    proposal = models.JSONField(null=True)
    profile = models.JSONField(null=True)
    notes = models.JSONField(default=list)
    error = models.TextField(blank=True)
    version = models.OneToOneField(Version, models.PROTECT, null=True, related_name="+")

    class Meta:
        ordering = ["-created_at"]

    @property
    def schema(self) -> Schema:
        return Schema.parse(self.schema_json or {})

    @property
    def is_held(self) -> bool:
        """Whether it is a later version that stopped at its review, and still has its file."""
        return self.review is not None

    @property
    def concerns(self) -> list[Concern]:
        return Review.model_validate(self.review).concerns if self.review else []

    def widen(self, base: Version, domains: Domains | None, period_end: str | None) -> Schema:
        """Add to what it declares, without saving. Gives the schema that it would then have."""
        widened(base.reading_schema, {} if domains is None else domains, period_end or "")
        self.domains, self.period_end = merged(self.domains, domains or {}), period_end or self.period_end
        return self.schema_after(base)

    def schema_after(self, base: Version) -> Schema:
        return widened(base.reading_schema, self.domains, self.period_end)

    def pick(self, encoding: str | None, sheet: str | None) -> None:
        """How to open the file. None leaves a pick as it is."""
        if encoding:
            self.encoding = known_encoding(encoding)
        if sheet is not None:
            if len(sheet) > MAX_SHEET_NAME or "\0" in sheet:
                raise InputError("No sheet can have this name. Copy it from the sheet's tab.", "sheet")
            self.sheet = sheet

    def with_any_sheet(self, read: Callable[[], T]) -> T:
        """A workbook that lacks the last file's sheet, as when each month has its own, is read with none named."""
        try:
            return read()
        except InputError as error:
            if error.field != "sheet" or not self.sheet or self.sheet != self.dataset.last_file.sheet:
                raise
        self.sheet = ""
        return read()

    @property
    def towers_in_force(self) -> str:
        """The key of its own table of towers, or else of the last one that was listed."""
        earlier = Upload.objects.filter(dataset=self.dataset_id, status=self.Status.LISTED).exclude(towers_key="")
        return self.towers_key or earlier.values_list("towers_key", flat=True).first() or ""

    @property
    def advice(self) -> dict[str, Any] | None:
        """The proposal, with a schema that is safe to confirm as it stands."""
        if not self.proposal:
            return None
        proposal = Proposal.model_validate(self.proposal)
        return proposal.model_dump(mode="json", exclude={"coordinates"}) | {"schema": proposal.advised().to_dict()}


class Fingerprint(Record):
    """Which ledger a file and its people went to. It outlives the file, and is its provider's alone."""

    digest = models.CharField(max_length=64, db_index=True, help_text="Keyed by the organisation.")
    ledger = models.ForeignKey(Ledger, models.PROTECT, related_name="fingerprints")
    upload = models.OneToOneField(Upload, models.SET_NULL, null=True, related_name="+")
    charged_as = models.CharField(max_length=200, blank=True, help_text="The title, once listing it was charged.")
    sketch = models.JSONField(null=True, help_text="Of its people together. No one can be looked up in it.")
    sample = models.JSONField(null=True, help_text="Where some of its rows lie while a worker is at it.")


class Erasure(Record):
    """A request to erase listed people, or all the raw data. It is its provider's alone, and holds no id."""

    class Status(models.TextChoices):
        PENDING = "pending"
        DONE = "done"
        FAILED = "failed"

    dataset = models.ForeignKey(Dataset, models.PROTECT, related_name="erasures")
    by = models.ForeignKey(User, models.PROTECT, related_name="+")
    status = models.CharField(max_length=10, choices=Status, default=Status.PENDING)
    everything = models.BooleanField(default=False)
    retire = models.BooleanField(default=False, db_default=False, help_text="Whether earlier measurements go too.")
    people_listed = models.PositiveIntegerField(default=0)
    people_found = models.PositiveIntegerField(null=True, help_text="Null until the versions have new partitions.")
    readers = models.JSONField(null=True, help_text="The attempts of jobs that may still read the old partitions.")

    class Meta:
        ordering = ["-created_at"]


class ErasureDate(Record):
    """When all the raw data is erased by itself. See `care.erasure_dates`."""

    dataset = models.OneToOneField(Dataset, models.CASCADE, related_name="+")
    day = models.DateField(db_index=True, help_text="From its start, in UTC.")
    by = models.ForeignKey(User, models.PROTECT, related_name="+")
    notice_ends_at = models.DateTimeField(null=True, help_text="None until the providers are warned.")
    watched_at = models.DateTimeField(null=True, help_text="When the node last looked at it, since the warning.")
    erasure = models.OneToOneField(Erasure, models.PROTECT, null=True, related_name="date")

    @property
    def due_at(self) -> datetime:
        start = datetime.combine(self.day, time.min, UTC)
        return max(start, self.notice_ends_at or start)

    @property
    def is_put_off(self) -> bool:
        return self.due_at.date() > self.day


class Admission(Record):
    """Who may buy from a data set, and whether they must say why. With no row, anyone may, and need not."""

    dataset = models.OneToOneField(Dataset, models.CASCADE, related_name="+")
    requires_purpose = models.BooleanField(default=False)
    is_restricted = models.BooleanField(default=False, help_text="Whether only `buyers` may buy.")
    buyers = models.ManyToManyField(Organisation, related_name="+", help_text="Buyers never see this list.")


class Freeze(Stop):
    dataset = models.OneToOneField(Dataset, models.CASCADE, related_name="freeze")

    class Meta:
        db_table = "oversight_freeze"
