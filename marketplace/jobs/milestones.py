"""Files that one attempt of a job has finished, and that later attempts go on from. They last as long as the job."""

from collections.abc import Callable
from contextlib import suppress
from uuid import uuid4

from django.db import IntegrityError, transaction

from marketplace.jobs import services as jobs
from marketplace.jobs import tentative
from marketplace.jobs.models import Job, Milestone


def reached(job: Job) -> dict[str, str]:
    """The folder of each, by its name."""
    return dict(Milestone.objects.filter(job=job.pk).values_list("name", "folder"))


def folder_of(job: Job, name: str) -> str | None:
    return Milestone.objects.filter(job=job.pk, name=name).values_list("folder", flat=True).first()


def reach(job: Job, name: str, under: str, write: Callable[[str], object]) -> None:
    """`write` fills a new folder. Of two workers that do so at once, the first one's is kept."""
    folder = f"{under}/{uuid4()}"
    with suppress(IntegrityError), tentative.writing(folder) as keep:
        write(folder)
        with jobs.holding(job):
            Milestone.objects.create(job=job.pk, name=name, folder=folder)
            keep()


def forget(job: Job) -> None:
    with jobs.holding(job):
        _discard(list(Milestone.objects.filter(job=job.pk)))


def delete_those_of_ended_jobs() -> None:
    if ended := list(Milestone.objects.exclude(job__in=Job.objects.values("pk"))):
        _discard(ended)


@transaction.atomic
def _discard(milestones: list[Milestone]) -> None:
    tentative.discard(*(each.folder for each in milestones))
    Milestone.objects.filter(pk__in=[each.pk for each in milestones]).delete()
