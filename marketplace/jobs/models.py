from datetime import timedelta

from django.db import models
from django.utils import timezone

from marketplace.core.records import Record
from marketplace.ledger.models import Entry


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
    party = models.UUIDField(db_index=True, help_text="The organisation or peer whose share of the workers it uses.")
    attempt = models.PositiveIntegerField(default=0)
    postponements = models.PositiveIntegerField(default=0, help_text="Attempts that ended by no fault of the job.")
    due_at = models.DateTimeField(null=True, help_text="It does not start before then.")
    is_slow = models.BooleanField(default=False, help_text="It has outstayed the room for short work.")
    leased_until = models.DateTimeField(null=True, db_index=True)
    worker = models.CharField(max_length=300, blank=True)
    started_at = models.DateTimeField(null=True, help_text="Null if it runs inside another job's process.")

    class Meta:
        ordering = ["created_at"]

    @property
    def tries(self) -> int:
        return self.attempt - self.postponements

    @property
    def folder(self) -> str:
        """A name for this attempt's files, so that a worker that was taken over cannot overwrite another's."""
        return f"{self.pk}-{self.attempt}"


class Turn(models.Model):
    """When a party last had a job started."""

    party = models.UUIDField(primary_key=True)
    taken_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"The last turn of {self.party}"


class MapTask(Record):
    """One partition of a query, or one step of an ingest, in one round of a job. The row goes when the round ends."""

    job = models.UUIDField()
    attempt = models.PositiveIntegerField()
    charge = models.ForeignKey(
        Entry, models.PROTECT, null=True, related_name="+", help_text="Null for a step of ingest."
    )
    folder = models.CharField(max_length=200, db_index=True, help_text="The round's place in storage.")
    partition = models.PositiveIntegerField()
    tries = models.PositiveSmallIntegerField(default=0)
    leased_until = models.DateTimeField(null=True)
    partial = models.CharField(max_length=300, blank=True, help_text="The storage key of the answer that counts.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["folder", "partition"], name="one_task_a_partition")]


class Milestone(Record):
    """A folder in storage that an attempt of a job has finished."""

    job = models.UUIDField()
    name = models.CharField(max_length=64)
    folder = models.CharField(max_length=200)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["job", "name"], name="one_folder_a_milestone")]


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
    slots = models.PositiveIntegerField(default=0, help_text="How many jobs of any length it runs at once.")
    can_train = models.BooleanField(default=False, help_text="Whether it has PyTorch.")
    seen_at = models.DateTimeField()

    class Meta:
        ordering = ["name"]

    @property
    def is_alive(self) -> bool:
        return timezone.now() - self.seen_at < self.SILENT_AFTER
