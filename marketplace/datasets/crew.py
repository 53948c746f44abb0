"""Who takes the steps of a large ingest. Each step's files are raw data, kept in storage as a milestone of the job.

So an attempt does only what no earlier one has finished, and with Redis the map workers share that.
"""

import hashlib
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

import pydantic
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import connection

from marketplace.core import storage
from marketplace.core.scratch import scratch
from marketplace.datasets import sources
from marketplace.datasets.models import Upload
from marketplace.jobs import broker, mapreduce, milestones, presence
from marketplace.jobs.models import Job, Worker
from mechanisms.errors import InputError
from mechanisms.ingest.partitioning import take_step
from mechanisms.ingest.steps import Done, Step, Work, side_by_side

_DONE, _REFUSAL = "done.json", "refusal"


class _Refusal(pydantic.BaseModel):
    cause: str
    field: str | None


class _Request(pydantic.BaseModel):
    sheet: str
    context: str
    steps: list[Step]


class Workers:
    def __init__(self, job: Job, folder: str, sheet: str, context: str) -> None:
        """`context` stands for all that the steps' results depend on, beside the job's file and themselves."""
        self._job, self._folder, self._sheet, self._context = job, folder, sheet, context

    def do(self, steps: Sequence[Step], work: Work, on_done: Callable[[int], None]) -> list[Done]:
        reached = milestones.reached(self._job)
        left = [step for step in steps if self._name(step) not in reached]

        def tell(done: int) -> None:
            on_done(len(steps) - len(left) + done)

        if steps:
            tell(0)
        # Only this worker has the earlier version's partitions as the new schema spells them.
        if len(left) > 1 and left[0].work != "add stored" and _has_map_workers():
            self._share(left, tell)
        else:
            self._take_here(left, work, tell)
        reached = milestones.reached(self._job)
        with self._starting_afresh_if_lost():
            keys = (f"{reached.get(self._name(step))}/{_DONE}" for step in steps)
            return [Done.model_validate_json(storage.read(key)) for key in keys]

    def opened(self, key: str) -> AbstractContextManager[Path]:
        return storage.readable(key)

    def bring(self, key: str, path: Path) -> None:
        with self._starting_afresh_if_lost():
            storage.bring(key, path)

    def take(self, step: Step, work: Work, threads: int) -> None:
        def write(folder: str) -> None:
            with scratch() as into:
                account = work(step, into, threads).model_dump(mode="json")
                files = {path.name: f"{folder}/{path.name}" for path in into.iterdir()}
                storage.adopt({key: into / name for name, key in files.items()})
            storage.save(
                f"{folder}/{_DONE}", ContentFile(Done(files=files, account=account).model_dump_json().encode())
            )

        name = self._name(step)
        with self._starting_afresh_if_lost():
            try:
                if not milestones.folder_of(self._job, name):
                    milestones.reach(self._job, name, self._folder, write)
            except FileNotFoundError:
                if not milestones.folder_of(self._job, name):  # or else another worker was faster, and has cleared up
                    raise
        for key in step.inputs:
            default_storage.delete(key)

    def take_for_another(self, step: Step, upload: Upload) -> None:
        """A refusal is kept for the job's own worker to raise, and spares the other steps."""
        name = self._name(_REFUSAL)
        try:
            if not milestones.folder_of(self._job, name):
                with sources.opened(upload) as (source, towers):
                    self.take(step, lambda _, into, threads: take_step(step, source, towers, self.opened, into), 1)
        except InputError as error:
            content = ContentFile(_Refusal(cause=str(error), field=error.field).model_dump_json().encode())
            milestones.reach(self._job, name, self._folder, lambda folder: storage.save(f"{folder}/{_DONE}", content))

    def _share(self, steps: list[Step], on_done: Callable[[int], None]) -> None:
        request = _Request(sheet=self._sheet, context=self._context, steps=steps).model_dump_json().encode()
        mapreduce.share(self._job, request, len(steps), self._answer, on_done)
        if folder := milestones.folder_of(self._job, self._name(_REFUSAL)):
            refusal = _Refusal.model_validate_json(storage.read(f"{folder}/{_DONE}"))
            raise InputError(refusal.cause, refusal.field)

    def _answer(self, job: Job, request: bytes, number: int) -> bytes:
        return answer(job, self._folder, request, number)

    def _take_here(self, steps: list[Step], work: Work, on_done: Callable[[int], None]) -> None:
        def take(step: Step, threads: int) -> None:
            try:
                self.take(step, work, threads)
            finally:
                if threading.get_ident() != own_thread:
                    connection.close()

        own_thread = threading.get_ident()
        side_by_side(take, steps, on_done)

    def _name(self, step: Step | str) -> str:
        what = step if isinstance(step, str) else step.model_dump_json()
        return hashlib.sha256(repr((self._sheet, self._context, what)).encode()).hexdigest()

    @contextmanager
    def _starting_afresh_if_lost(self) -> Iterator[None]:
        """A restored database may know of steps whose files are gone."""
        try:
            yield
        except FileNotFoundError:
            milestones.forget(self._job)
            raise


def answer(job: Job, folder: str, request: bytes, number: int) -> bytes:
    asked = _Request.model_validate_json(request)
    upload = Upload.objects.get(pk=job.subject)
    upload.sheet = asked.sheet
    Workers(job, folder, asked.sheet, asked.context).take_for_another(asked.steps[number], upload)
    return b"done"


def _has_map_workers() -> bool:
    return broker.is_redis() and presence.alive_by_pool()[Worker.Pool.MAP] > 0
