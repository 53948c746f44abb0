"""Putting one question to every owner of a joint order, and waiting for them all."""

import time
from collections.abc import Callable, Sequence
from typing import TypeVar

from marketplace.federation.joint import answering, messages, owner
from marketplace.federation.peers import client
from marketplace.federation.peers.refusals import PeerRefusesUs, PeerUnreachable
from marketplace.jobs import services as jobs
from marketplace.jobs.models import Job
from marketplace.orders.models import Order
from mechanisms.joint.steps import Step, StepAnswer

PATIENCE_SECONDS = 60
PATIENCE_WITH_SILENCE_SECONDS = 10
_CALL_SECONDS = 30
_POLL_SECONDS = (0.05, 1)

T = TypeVar("T")


def confirm(part: Order, key: str) -> messages.Confirmed:
    if peer := part.dataset.provider.peer:
        return client.call(peer, messages.CONFIRM, messages.Confirm(order=part.pk, join_key=key), messages.Confirmed)
    owner.confirm(Order.objects.get(pk=part.pk), key)
    return messages.Confirmed()


def ask(part: Order, step: Step) -> StepAnswer | None:
    if peer := part.dataset.provider.peer:
        reply = client.call(peer, messages.ASK, messages.Ask(order=part.pk, step=step), messages.Reply, _CALL_SECONDS)
        return reply.answer
    return owner.ask(Order.objects.get(pk=part.pk), step)


def from_each(job: Job, parts: Sequence[Order], question: Callable[[Order], T | None]) -> list[T]:
    """Asks until each part has answered. If that takes long the job is postponed, and will ask the same again."""
    answers: dict[Order, T] = {}
    began = heard = time.monotonic()
    while True:
        if not jobs.renew(job):
            raise jobs.LeaseLost
        all_heard = True
        for part in parts:
            try:
                if part not in answers and (answer := question(part)) is not None:
                    answers[part] = answer
            except PeerRefusesUs:
                raise
            except PeerUnreachable:
                all_heard = False
        if len(answers) == len(parts):
            return [answers[part] for part in parts]
        now = time.monotonic()
        heard = now if all_heard else heard
        if now - began > PATIENCE_SECONDS or now - heard > PATIENCE_WITH_SILENCE_SECONDS:
            raise jobs.Postponed
        _wait(job, min(max((now - began) / 4, _POLL_SECONDS[0]), _POLL_SECONDS[1]))


def _wait(job: Job, seconds: float) -> None:
    """A waiting worker answers its own node's steps, so that nodes whose workers all coordinate cannot deadlock."""
    waiting = jobs.unleased().filter(task=Job.Task.ANSWER).first()
    if waiting and (step := jobs.claim(waiting.pk, job.worker)):
        jobs.attempt(step, answering.answer, answering.fail)
    else:
        time.sleep(seconds)
