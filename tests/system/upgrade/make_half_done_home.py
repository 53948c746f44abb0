"""Fills STOA_HOME with orders and listings that were cut off, one at each of their steps.

Run it as `make_home.py`, and pack `spent.json` in place of `tokens.json`, into homes/half-done.
"""

import json
from contextlib import suppress
from itertools import count
from unittest.mock import patch

from marketplace.cli.node import set_up_django

set_up_django()

from django.conf import settings
from django.db import connection
from django.utils import timezone
from tests.market import calls, factories

from marketplace import storage
from marketplace.datasets import services
from marketplace.jobs import tentative
from marketplace.jobs.models import Job, TentativeFiles
from marketplace.ledger.journal import DatabaseJournal
from marketplace.ledger.models import Ledger
from marketplace.orders import services as orders
from marketplace.orders.models import Order
from marketplace.orders.quotes import OrderRequest
from workers import tasks


def run_until(stop):
    """Runs the newest job, and ends it before or after an answer, or after a file. False if it has no such step."""
    steps = count()

    def step():
        if next(steps) == stop:
            raise SystemExit

    def writing(journal, number, entry, real=DatabaseJournal.write):
        if number == 0:
            step()
        entry = real(journal, number, entry)
        step()
        return entry

    def putting(path, folder, real=storage.put):
        key = real(path, folder)
        if path.name == "release.json":
            step()
        return key

    job = Job.objects.latest("created_at")
    later = Job.objects.filter(created_at__gt=job.created_at)
    with (
        patch.object(DatabaseJournal, "write", writing),
        patch.object(storage, "put", putting),
        patch.object(tentative, "_delete"),
        patch("marketplace.jobs.services.unclaimed", lambda task: later.filter(task=task)),
        suppress(SystemExit),
    ):
        tasks.app.tasks[job.task].run(str(job.pk))
        return False
    return True


def at_each_step(begin):
    for stop in count():
        begin()
        if not run_until(stop):
            return


provider, buyer = factories.provider(), factories.buyer()
terms = {"epsilon_cap": 10, "buyer_share": 1, "base_price": 0, "price_per_epsilon": 1}
table, other = (factories.dataset(provider, factories.csv_file(rows=rows), **terms) for rows in (3000, 3100))
traces = factories.dataset(provider, calls.records(), towers=calls.towers(), schema=calls.SCHEMA, **terms)
for source, product, options in [
    ({"dataset": table.pk}, "synthetic-table", {"rows": 1000}),
    ({"dataset": table.pk}, "clusters", {"k": 2}),
    ({"dataset": table.pk}, "decision-tree", {"label": "plan"}),
    ({"dataset": table.pk}, "attribute-ranking", {"label": "plan"}),
    ({"dataset": traces.pk}, "synthetic-mobility", {"people": 10, "days": 1}),
    ({"dataset": traces.pk}, "synthetic-mobility", {"people": 10, "days": 1, "method": "dp-where"}),
    ({"dataset": traces.pk}, "lbs-cache", {}),
    ({"datasets": [table.pk, other.pk]}, "synthetic-table", {"rows": 1000}),
]:
    request = OrderRequest(**source, product=product, epsilon=0.5, options=options)
    at_each_step(lambda request=request: orders.place(buyer, request))

undeclared = {"fields": [{"name": "age", "type": "integer"}, {"name": "plan"}]}
listing = {"title": "Undeclared", "schema": undeclared, "epsilon_cap": 4, "fresh_budget": True}
at_each_step(lambda: services.upload(provider, factories.csv_file(rows=3000), **listing))

# As if they had been stopped three times, and long enough ago.
Job.objects.update(attempt=3, leased_until=None)
Order.objects.exclude(expires_at=None).update(expires_at=timezone.now())
TentativeFiles.objects.update(leased_until=timezone.now())
spent = {str(ledger.pk): ledger.spent_units + ledger.held_units for ledger in Ledger.objects.all()}
(settings.STOA_HOME / "spent.json").write_text(json.dumps(spent))
connection.cursor().execute("VACUUM")
connection.close()
