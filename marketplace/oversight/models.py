from django.db import models

from marketplace.accounts.models import User
from marketplace.records import AppendOnly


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
