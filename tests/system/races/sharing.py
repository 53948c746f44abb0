"""Races between orders that ask the same."""

import time
from functools import partial

from marketplace.jobs.models import Job
from marketplace.ledger import spending
from marketplace.orders import services as orders
from tests.support import factories
from tests.system.races.driver import RACERS


def _dataset():
    return factories.dataset(None, factories.csv_file(rows=20), approval="manual", epsilon_cap=10)


def one_question():
    dataset = _dataset()
    return [partial(factories.order, factories.buyer(), dataset) for _ in range(RACERS)]


def runs_and_endings():
    """The order that holds the budget is among those that are cancelled."""
    dataset = _dataset()
    provider = dataset.uploads.get().by
    placed = [factories.order(factories.buyer(), dataset, product="statistics") for _ in range(RACERS)]

    def run(order):
        orders.approve(provider, order)
        while job := Job.objects.filter(subject=order.pk).first():
            factories.run_once(job)
            time.sleep(0.2)

    return [
        partial(run, order) if at % 2 else partial(orders.cancel, order.placed_by, order)
        for at, order in enumerate(placed)
    ]


def unguard_plan(all_have_planned):
    hold_units = spending.hold_units

    def once_all_have_planned(*wanted):
        all_have_planned.wait()
        return hold_units(*wanted)

    spending.lock = lambda ledger: None
    spending.hold_units = once_all_have_planned
