"""What a worker does for a gateway: training its predictor."""

from dataclasses import asdict
from typing import Any

from marketplace.datasets import raw
from marketplace.gateway.models import Gateway, Predictor
from marketplace.jobs import services as jobs
from marketplace.jobs.models import Job


def train(job: Job) -> None:
    def report(share: float) -> None:
        with jobs.holding(job):
            _update(job, training=Gateway.Training.RUNNING, progress=share)

    report(0)
    version = Gateway.objects.get(pk=job.subject).dataset.versions.filter(on_sale=True).latest("number")
    trained = raw.train_predictor(version.schema, version.partitions, report, seed=job.pk.int % 2**32)
    with jobs.finishing(job):
        Predictor.objects.filter(gateway=job.subject).delete()
        Predictor.objects.create(gateway_id=job.subject, version=version.number, **asdict(trained))
        _update(job, training=Gateway.Training.TRAINED, progress=1)


def fail(job: Job, cause: str) -> None:
    with jobs.finishing(job):
        _update(job, training=Gateway.Training.FAILED, error=cause)


def _update(job: Job, **values: Any) -> None:
    Gateway.objects.filter(pk=job.subject).update(**values)
