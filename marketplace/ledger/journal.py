"""The curator's journal, kept in the database."""

import json
from uuid import UUID

from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import QuerySet

from marketplace.core import storage
from marketplace.core.prepared import prepared
from marketplace.ledger import receipts
from marketplace.ledger.models import Answer, Entry, Fork
from mechanisms.errors import InputError
from mechanisms.privacy import journal

_LOST = (
    "This node was restored from a backup that lacks answers which this charge has already bought, "
    "and they cannot be drawn again. Start afresh on the same ledger."
)


class DatabaseJournal:
    """Only a charge has a journal, so nothing can be measured before it is paid for.

    Each answer leaves an empty file before anyone sees it, so that a step which a restore lost is not drawn again.
    """

    def __init__(self, charge: Entry, is_complete: bool = False, first_step: int = 0) -> None:
        """`is_complete` says that what was made from it may have been published."""
        if charge.kind != Entry.Kind.CHARGE:
            raise ValueError("Only a charge has a journal.")
        self._charge = charge
        self._is_complete = is_complete
        self._first_step = first_step
        self._forks = list(_forks_of(charge.pk))

    def read(self, step: int) -> journal.Entry | None:
        place = self._place(step)
        was_drawn = self._is_complete or default_storage.exists(self._mark(**place))  # first, since it is written last
        if answer := _answer(self._charge.pk, place["branch"], place["step"]).first():
            return self._marked(answer)
        if was_drawn:
            raise InputError(_LOST)
        return None

    def write(self, step: int, entry: journal.Entry) -> journal.Entry:
        for fork in self._forks:
            receipts.keep_fork(fork)
        place = self._place(step)
        drawn = Answer(charge=self._charge, request=entry.request, json=json.dumps(entry.answer), **place)
        with transaction.atomic(durable=True):
            Answer.objects.bulk_create([drawn], ignore_conflicts=True)  # of two workers' answers, the first stands
        answer = _answer(self._charge.pk, place["branch"], place["step"]).get()
        return self._marked(answer)

    def set_aside_from(self, step: int) -> None:
        """Put the answers from `step` on out of use for good. The caller must know that none has left this node.

        A restored database cannot know that, so a seal, or the mark of an answer that it lacks, refuses this.
        """
        marks = set(storage.files_in(self._folder))
        known = {self._mark(*place) for place in self._charge.answers.values_list("branch", "step")}
        if self._is_complete or any("/draft-" not in mark for mark in marks - known):
            raise InputError(_LOST)
        fork = Fork.objects.create(charge=self._charge, branch=len(self._forks) + 1, step=self._first_step + step)
        self._forks.append(fork)

    def seal(self) -> None:
        """None of its answers can be set aside from now on."""
        storage.write_once(f"{self._folder}/sealed", b"")

    def _place(self, step: int) -> dict[str, int]:
        step += self._first_step
        return {"branch": max((fork.branch for fork in self._forks if fork.step <= step), default=0), "step": step}

    def _marked(self, answer: Answer) -> journal.Entry:
        storage.write_once(self._mark(answer.branch, answer.step), b"")
        return journal.Entry(answer.request, json.loads(answer.json))

    def _mark(self, branch: int, step: int) -> str:
        return f"{self._folder}/{step}.{branch}" if branch else f"{self._folder}/{step}"

    @property
    def _folder(self) -> str:
        return f"receipts/steps/{self._charge.pk}"


@prepared
def _forks_of(charge: UUID) -> QuerySet[Fork]:
    return Fork.objects.filter(charge=charge)


@prepared
def _answer(charge: UUID, branch: int, step: int) -> QuerySet[Answer]:
    return Answer.objects.filter(charge=charge, branch=branch, step=step)
