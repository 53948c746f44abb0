"""The curator's journal, kept in the database."""

import json

from django.db import transaction

from marketplace.ledger.models import Answer, Entry
from mechanisms.privacy import journal


class DatabaseJournal:
    """Only a charge has a journal, so nothing can be measured before it is paid for."""

    def __init__(self, charge: Entry) -> None:
        if charge.kind != Entry.Kind.CHARGE:
            raise ValueError("Only a charge has a journal.")
        self._charge = charge

    def read(self, step: int) -> journal.Entry | None:
        answer = Answer.objects.filter(charge=self._charge, step=step).first()
        return _entry(answer) if answer else None

    def write(self, step: int, entry: journal.Entry) -> journal.Entry:
        values = {"request": entry.request, "json": json.dumps(entry.answer)}
        with transaction.atomic(durable=True):
            answer, _ = Answer.objects.get_or_create(charge=self._charge, step=step, defaults=values)
        return _entry(answer)


def _entry(answer: Answer) -> journal.Entry:
    return journal.Entry(answer.request, json.loads(answer.json))
