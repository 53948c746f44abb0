"""New versions and erasures change a data set's partitions one at a time, in the order in which they came."""

from marketplace.datasets.models import Dataset, Erasure, Upload
from marketplace.jobs import services as jobs
from marketplace.jobs.models import Job


def start_next(dataset: Dataset) -> None:
    """Call it in the transaction that adds a change, or that ends one."""
    dataset.lock()
    waiting: list[Upload | Erasure] = [
        *dataset.uploads.filter(status=Upload.Status.PENDING),
        *dataset.erasures.filter(status=Erasure.Status.PENDING),
    ]
    if waiting and not Job.objects.filter(subject__in=[change.pk for change in waiting]).exists():
        first = min(waiting, key=lambda change: change.created_at)
        jobs.enqueue(Job.Task.ERASE if isinstance(first, Erasure) else Job.Task.ADD_VERSION, first.pk, dataset.provider)
