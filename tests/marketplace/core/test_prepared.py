"""A prepared query gives what the ORM gives for the same function."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from decimal import Decimal
from itertools import product
from uuid import UUID, uuid4

import pytest
from django.db.models import F, Sum
from django.forms import model_to_dict
from django.utils import timezone

from marketplace.accounts.models import Organisation
from marketplace.core.prepared import fetch, prepared, prepared_update, total
from marketplace.ledger.models import Ledger

NAMES = ["O'Brien", "100%s", "%", 'x"; --', "Łódź", ""]


@pytest.fixture
def ledgers(db):
    return [
        Ledger.objects.create(
            owner=Organisation.objects.create(name=name),
            delta=0,
            epsilon_cap=cap,
            highest_epsilon_cap=cap,
            cap_units=10**18 + at,
        )
        for at, (name, cap) in enumerate(zip(NAMES, ["0.001", "0.5", "2", "9.999999", "10", "1000"], strict=True))
    ]


@prepared
def matching(names: Sequence[str], least: Decimal, but: UUID | None, before: datetime, backwards: bool):
    rows = Ledger.objects.filter(owner__name__in=names, epsilon_cap__gte=least, created_at__lt=before)
    rows = rows.exclude(owner=but).select_related("owner__suspension").annotate(free=F("cap_units") - F("held_units"))
    return rows.order_by("-cap_units" if backwards else "cap_units")


def facts(rows):
    return [
        (model_to_dict(row), row.created_at, row.owner.name, hasattr(row.owner, "suspension"), row.free) for row in rows
    ]


def test_it_reads_what_the_orm_reads_whatever_the_values(ledgers):
    sizes = set()
    for arguments in product(
        [NAMES, NAMES[:2], NAMES[4:], []],
        map(Decimal, ["0", "2", "10"]),
        [None, ledgers[4].owner_id, str(ledgers[5].owner_id)],
        [timezone.now() + timedelta(days=1), ledgers[3].created_at],
        [False, True],
    ):
        rows = matching(*arguments)
        expected = facts(rows.queryset)
        assert (facts(rows), facts(rows[1:3]), facts(rows[2:2])) == (expected, expected[1:3], [])
        assert (rows.count(), rows.exists()) == (len(expected), bool(expected))
        sizes.add(len(expected))
    assert sizes == set(range(7))


def test_it_is_written_once_and_keeps_no_row(ledgers):
    written = []

    @prepared
    def held(owner: UUID):
        written.append(owner)
        return total(Ledger.objects.filter(owner=owner), Sum("held_units", default=0))

    @prepared_update
    def hold(ledger: UUID, units: int):
        return Ledger.objects.filter(pk=ledger, cap_units__gte=units), {"held_units": F("held_units") + units}

    first, second = ledgers[:2]
    assert held(first.owner_id).get() == [0]
    assert [hold(first.pk, 10**18 + 1), hold(second.pk, 10**18 + 1), hold(first.pk, 7)] == [0, 1, 1]
    assert [held(owner).get() for owner in (first.owner_id, second.owner_id, uuid4())] == [[7], [10**18 + 1], [0]]
    assert len(written) == 1


def test_a_row_that_is_not_there_raises_as_in_the_orm(ledgers):
    assert fetch(Ledger, ledgers[0].pk, "owner").owner.name == NAMES[0]
    with pytest.raises(Ledger.DoesNotExist):
        fetch(Ledger, uuid4())
