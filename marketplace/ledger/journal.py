"""The curator's journal, kept in the database."""

import json

from django.core.files.storage import default_storage
from django.db import transaction

from marketplace import storage
from marketplace.ledger.models import Answer, Entry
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

    def __init__(self, charge: Entry, is_complete: bool = False) -> None:
        if charge.kind != Entry.Kind.CHARGE:
            raise ValueError("Only a charge has a journal.")
        self._charge = charge
        self._is_complete = is_complete

    def read(self, step: int) -> journal.Entry | None:
        was_drawn = self._is_complete or default_storage.exists(self._mark(step))  # first, since it is written last
        if answer := Answer.objects.filter(charge=self._charge, step=step).first():
            return self._marked(answer)
        if was_drawn:
            raise InputError(_LOST)
        return None

    def write(self, step: int, entry: journal.Entry) -> journal.Entry:
        values = {"request": entry.request, "json": json.dumps(entry.answer)}
        with transaction.atomic(durable=True):
            answer, _ = Answer.objects.get_or_create(charge=self._charge, step=step, defaults=values)
        return self._marked(answer)

    def _marked(self, answer: Answer) -> journal.Entry:
        storage.write_once(self._mark(answer.step), b"")
        return journal.Entry(answer.request, json.loads(answer.json))

    def _mark(self, step: int) -> str:
        return f"receipts/steps/{self._charge.pk}/{step}"
