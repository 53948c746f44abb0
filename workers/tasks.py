"""One task for each kind of job, and one for the map step. A message carries only a row's id."""

from marketplace.datasets import erasure
from marketplace.datasets import work as datasets
from marketplace.gateway import work as gateways
from marketplace.jobs import broker
from marketplace.jobs import services as jobs
from marketplace.jobs.models import Job
from marketplace.joint import answering, coordinating
from marketplace.orders import fidelity
from marketplace.orders import work as orders
from workers.app import app


@app.task(name=Job.Task.PROPOSE.value)
def propose(job_id: str) -> None:
    jobs.run(job_id, datasets.propose, datasets.fail_listing)


@app.task(name=Job.Task.PROFILE.value)
def profile(job_id: str) -> None:
    jobs.run(job_id, datasets.profile, datasets.fail_profile)


@app.task(name=Job.Task.LIST.value)
def list_dataset(job_id: str) -> None:
    jobs.run(job_id, datasets.list_dataset, datasets.fail_listing)


@app.task(name=Job.Task.ADD_VERSION.value)
def add_version(job_id: str) -> None:
    jobs.run(job_id, datasets.add_version, datasets.fail_version)


@app.task(name=Job.Task.ERASE.value)
def erase(job_id: str) -> None:
    jobs.run(job_id, erasure.erase, erasure.fail)


@app.task(name=Job.Task.RELEASE.value)
def release(job_id: str) -> None:
    jobs.run(job_id, orders.fill, orders.fail)


@app.task(name=Job.Task.JOIN.value)
def join(job_id: str) -> None:
    jobs.run(job_id, coordinating.coordinate, coordinating.fail)


@app.task(name=Job.Task.ANSWER.value)
def answer(job_id: str) -> None:
    jobs.run(job_id, answering.answer, answering.fail)


@app.task(name=Job.Task.COMPARE.value)
def compare(job_id: str) -> None:
    jobs.run(job_id, fidelity.compare, fidelity.fail)


@app.task(name=Job.Task.TRAIN.value)
def train(job_id: str) -> None:
    jobs.run(job_id, gateways.train, gateways.fail)


@app.task(name=broker.MAP_TASK)
def map_partition(task_id: str) -> None:
    datasets.map_partition(task_id)
