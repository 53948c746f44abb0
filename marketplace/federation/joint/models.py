from django.db import models

from marketplace.core.records import Record
from marketplace.orders.models import Order


class PendingStep(Record):
    """A step that an owner has taken on. It is deleted once its answer is in the journal."""

    part = models.ForeignKey(Order, models.PROTECT, related_name="pending_steps")
    number = models.PositiveIntegerField()
    digest = models.CharField(max_length=64)
    json = models.TextField()
