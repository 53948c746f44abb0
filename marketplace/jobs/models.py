from django.db import models

from marketplace.records import Record


class Job(Record):
    """Work that is not yet done. The row is deleted in the transaction that records the outcome."""

    class Task(models.TextChoices):
        PROPOSE = "stoa.propose"
        PROFILE = "stoa.profile"
        LIST = "stoa.list"
        ADD_VERSION = "stoa.add_version"
        RELEASE = "stoa.release"

    task = models.CharField(max_length=30, choices=Task)
    subject = models.UUIDField(db_index=True, help_text="The upload or the order.")
    attempt = models.PositiveSmallIntegerField(default=0)
    sent_at = models.DateTimeField(null=True)
    leased_until = models.DateTimeField(null=True)

    class Meta:
        ordering = ["created_at"]

    @property
    def folder(self) -> str:
        """A name for this attempt's files, so that a worker that was taken over cannot overwrite another's."""
        return f"{self.pk}-{self.attempt}"
