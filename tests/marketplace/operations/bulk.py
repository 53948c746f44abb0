"""A large market, made in bulk: its totals match its entries, and it has no raw data."""

import random
from decimal import Decimal

from marketplace.accounts.models import Organisation
from marketplace.datasets.models import Dataset
from marketplace.ledger.models import Entry, Ledger
from mechanisms.privacy.budget import Terms

CAP, ENTRIES_A_LEDGER = Decimal(4), 10


def add_listings(count):
    """Each has a ledger of its own with ten charges, and a provider for every ten."""
    draw, terms, first = random.Random(count), Terms(), Organisation.objects.count()
    names = (f"Bulk {first + number}" for number in range(count // 10 + 5))
    organisations = Organisation.objects.bulk_create(Organisation(name=name) for name in names)
    ledgers, entries = [], []
    for number in range(count):
        epsilon = Decimal(draw.randint(50, 1200)) / 1000
        units = terms.cost(epsilon).units
        totals = {"cap_units": terms.cost(CAP).units, "spent_units": units * ENTRIES_A_LEDGER}
        owner = organisations[number // 10]
        ledgers.append(Ledger(owner=owner, delta=terms.delta, epsilon_cap=CAP, highest_epsilon_cap=CAP, **totals))
        entries += [
            Entry(ledger=ledgers[-1], kind=Entry.Kind.CHARGE, units=units, epsilon=epsilon, buyer=buyer)
            for buyer in draw.choices(organisations, k=ENTRIES_A_LEDGER)
        ]
    Ledger.objects.bulk_create(ledgers)
    Entry.objects.bulk_create(entries)
    Dataset.objects.bulk_create(
        Dataset(provider=ledger.owner, ledger=ledger, status=Dataset.Status.LISTED, title=f"Table {number}")
        for number, ledger in enumerate(ledgers)
    )
