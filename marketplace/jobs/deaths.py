"""Knowing at once that an attempt's process on this machine has died, so that its job need not outwait the lease.

This only saves time. A worker that was wrongly taken for dead could still write nothing, as after any takeover.
"""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from django.conf import settings

from marketplace.core import locks
from marketplace.jobs.models import Job


@contextmanager
def showing_life(job: Job) -> Iterator[None]:
    folder = _root() / f"{job.pk}_{job.attempt}"
    with ExitStack() as stack:
        with suppress(OSError):  # on a full disk, the lease alone serves
            stack.callback(os.close, locks.make_locked(folder))
            stack.callback(_remove, folder)
        yield


def free_jobs_of_the_dead() -> None:
    """Each attempt still counts, since the job may be what killed its process."""
    for folder in locks.abandoned(_root(), "[!.]*-*_*"):
        job, attempt = folder.name.split("_")
        Job.objects.filter(pk=job, attempt=int(attempt)).update(leased_until=None)
        _remove(folder)


def _remove(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


def _root() -> Path:
    return Path(settings.STOA_HOME, "attempts")
