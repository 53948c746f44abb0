from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models

from marketplace.accounts.models import User
from marketplace.core.records import PLAIN_TEXT, Record
from marketplace.datasets.models import Dataset
from marketplace.orders.models import Release
from mechanisms.lbs.anonymizer.messages import MAX_K

DEFAULT_K, LEAST_K = 5, 2


class LocationService(Record):
    """An OGC API Features collection that an admin has allowed. Gateways call no other address."""

    name = models.CharField(max_length=100, unique=True, validators=PLAIN_TEXT)
    url = models.CharField(max_length=500, validators=PLAIN_TEXT)
    name_property = models.CharField(max_length=100, default="name", validators=PLAIN_TEXT)
    category_property = models.CharField(max_length=100, default="category", validators=PLAIN_TEXT)
    allowed_by = models.ForeignKey(User, models.PROTECT, related_name="+")

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name


class Gateway(Record):
    """A data set's anonymizer. All of this is its provider's alone."""

    class Training(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        TRAINED = "trained"
        FAILED = "failed"

    dataset = models.OneToOneField(Dataset, models.PROTECT, related_name="gateway")
    k = models.PositiveIntegerField(
        default=DEFAULT_K, validators=[MinValueValidator(LEAST_K), MaxValueValidator(MAX_K)]
    )
    service = models.ForeignKey(
        LocationService, models.SET_NULL, null=True, blank=True, related_name="gateways", help_text="Unless a table."
    )
    uses_table = models.BooleanField(default=True, help_text="Apart, so that a withdrawn service is not replaced.")
    cache = models.ForeignKey(Release, models.PROTECT, null=True, blank=True, related_name="+")
    training = models.CharField(max_length=10, choices=Training, default=Training.QUEUED)
    progress = models.FloatField(default=0)
    error = models.TextField(blank=True)

    def __str__(self) -> str:
        return f"The gateway of {self.dataset}"

    @property
    def is_training(self) -> bool:
        return self.training in (self.Training.QUEUED, self.Training.RUNNING)

    @property
    def has_server(self) -> bool:
        return self.uses_table or self.service_id is not None

    @property
    def validation(self) -> "Predictor | None":
        return Predictor.objects.defer("weights").filter(gateway=self).first()

    @property
    def lstm(self) -> "Predictor | None":
        """The trained predictor, if it is the one in use."""
        trained = self.validation
        return trained if trained and trained.error_metres < trained.baseline_metres else None


class Predictor(Record):
    """It has seen raw data, so only the gateway's process reads its weights."""

    gateway = models.OneToOneField(Gateway, models.CASCADE, related_name="+")
    version = models.PositiveIntegerField(help_text="Of the data set.")
    weights = models.BinaryField()
    error_metres = models.FloatField()
    baseline_metres = models.FloatField(help_text="The mean error of constant velocity.")
    people_trained = models.PositiveIntegerField()
    people_validated = models.PositiveIntegerField()


class Hour(models.Model):
    """How a gateway's queries ended in one hour. Nothing else is stored about them."""

    gateway = models.ForeignKey(Gateway, models.CASCADE, related_name="hours")
    start = models.DateTimeField()
    hits = models.PositiveBigIntegerField(default=0)
    waits = models.PositiveBigIntegerField(default=0)
    fallbacks = models.PositiveBigIntegerField(default=0)
    failures = models.PositiveBigIntegerField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["gateway", "start"], name="one_row_an_hour")]

    def __str__(self) -> str:
        return f"{self.gateway} from {self.start}"
