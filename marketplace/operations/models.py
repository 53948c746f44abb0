from django.db import models

from marketplace.accounts.models import Organisation, User
from marketplace.core.records import AppendOnly, Record


class Event(AppendOnly):
    """One line of the audit log. It copies its subject's name, which may later change or go."""

    by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+", help_text="None from a peer or a rule.")
    action = models.TextField()
    subject_kind = models.CharField(max_length=100)
    subject_id = models.CharField(max_length=64, db_index=True)
    subject_name = models.TextField(blank=True)
    reason = models.TextField(blank=True)

    class Meta:
        ordering = ["-created_at"]


class Stop(Record):
    """It stands until an admin undoes it. Its history is in the audit log."""

    by = models.ForeignKey(User, models.PROTECT, related_name="+")
    reason = models.TextField()

    class Meta:
        abstract = True


class Freeze(Stop):
    dataset = models.OneToOneField("datasets.Dataset", models.CASCADE, related_name="freeze")


class Suspension(Stop):
    buyer = models.OneToOneField(Organisation, models.CASCADE, related_name="suspension")


class Submission(Record):
    """A form or a call that was sent. Digests stand for what it held, which may be a password or a person's id."""

    key = models.CharField(max_length=64, unique=True)
    request = models.CharField(max_length=64)
    outcome = models.JSONField(null=True, help_text="None until it has been carried out.")
