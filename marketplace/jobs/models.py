from datetime import timedelta

from django.db import models
from django.utils import timezone

from marketplace.ledger.models import Entry
from marketplace.records import Record


class Job(Record):
    """Work that is not yet done. The row is deleted in the transaction that records the outcome."""

    class Task(models.TextChoices):
        PROPOSE = "stoa.propose"
        PROFILE = "stoa.profile"
        LIST = "stoa.list"
        ADD_VERSION = "stoa.add_version"
        RELEASE = "stoa.release"
        COMPARE = "stoa.compare"
        JOIN = "stoa.join"
        ANSWER = "stoa.answer"
        TRAIN = "stoa.train"
        ERASE = "stoa.erase"

    task = models.CharField(max_length=30, choices=Task)
    subject = models.UUIDField(db_index=True, help_text="The row that the task works on.")
    attempt = models.PositiveIntegerField(default=0)
    postponements = models.PositiveIntegerField(default=0, help_text="Attempts that ended only to wait.")
    sent_at = models.DateTimeField(null=True)
    leased_until = models.DateTimeField(null=True)

    class Meta:
        ordering = ["created_at"]

    @property
    def tries(self) -> int:
        return self.attempt - self.postponements

    @property
    def folder(self) -> str:
        """A name for this attempt's files, so that a worker that was taken over cannot overwrite another's."""
        return f"{self.pk}-{self.attempt}"


class MapTask(Record):
    """One partition's part in one round of a job's map step. The row is deleted when the round ends."""

    job = models.UUIDField()
    attempt = models.PositiveIntegerField()
    charge = models.ForeignKey(Entry, models.PROTECT, related_name="+")
    folder = models.CharField(max_length=200, db_index=True, help_text="The round's place in storage.")
    partition = models.PositiveIntegerField()
    tries = models.PositiveSmallIntegerField(default=0)
    leased_until = models.DateTimeField(null=True)
    partial = models.CharField(max_length=300, blank=True, help_text="The storage key of the answer that counts.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["folder", "partition"], name="one_task_a_partition")]


class TentativeFiles(Record):
    """Folders in storage that go unless their writer keeps them, by deleting this row."""

    folders = models.JSONField()
    leased_until = models.DateTimeField(null=True, help_text="Null once they can no longer be kept.")


class Worker(Record):
    class Pool(models.TextChoices):
        JOBS = "jobs"
        MAP = "map"

    SILENT_AFTER = timedelta(minutes=1)

    name = models.CharField(max_length=300, unique=True)
    pool = models.CharField(max_length=10, choices=Pool)
    seen_at = models.DateTimeField()

    class Meta:
        ordering = ["name"]

    @property
    def is_alive(self) -> bool:
        return timezone.now() - self.seen_at < self.SILENT_AFTER
