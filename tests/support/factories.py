"""Accounts, data sets and orders for tests, made through the services. `run_jobs` stands in for a worker."""

import random
from itertools import count
from unittest.mock import patch

from django.core.files.uploadedfile import SimpleUploadedFile
from django.db.models import F

from marketplace.accounts import services as accounts
from marketplace.accounts.models import User
from marketplace.billing import services as billing
from marketplace.datasets import services as datasets
from marketplace.jobs import services as jobs
from marketplace.jobs.models import Job
from marketplace.orders import services as orders
from marketplace.orders.quotes import OrderRequest
from mechanisms.errors import InputError
from workers import tasks

PASSWORD = "a long test passphrase"
SCHEMA = {
    "fields": [
        {"name": "age", "type": "integer", "constraints": {"minimum": 18, "maximum": 90}},
        {"name": "plan", "type": "string", "constraints": {"enum": ["basic", "plus"]}},
    ]
}
_numbers = count(1)


def admin():
    return User.objects.filter(username="admin").first() or accounts.create_admin("admin", PASSWORD)


def member(organisation=None, **roles):
    number = next(_numbers)
    organisation = organisation or accounts.create_organisation(admin(), f"Organisation {number}")
    return accounts.create_member(None, organisation, f"user{number}", PASSWORD, **roles)


def provider():
    return member(provider=True)


def buyer(credits=10_000):
    user = member(buyer=True)
    if credits:
        billing.top_up(admin(), user.organisation, credits)
    return user


def csv_file(text=None, rows=300, name="people.csv", seed=0):
    """A file that fits SCHEMA, unless `text` is given."""
    if text is None:
        draw = random.Random(seed)
        text = "age,plan\n" + "".join(f"{draw.randint(18, 90)},{draw.choice(['basic', 'plus'])}\n" for _ in range(rows))
    return SimpleUploadedFile(name, text.encode())


def run_once(job):
    tasks.do(jobs.claim(job.pk))


def run_jobs():
    """Run every waiting job in this process, retries included."""
    while (
        job := Job.objects.filter(leased_until=None).order_by(F("due_at").asc(nulls_first=True), "created_at").first()
    ):
        run_once(job)


def dataset(by=None, file=None, **given):
    """A listed data set with a cap of 4 and automatic approval. `schema=None` makes a draft."""
    defaults = {"title": "Customers", "schema": SCHEMA, "approval": "automatic", "fresh_budget": True}
    if "ledger" not in given:
        defaults["epsilon_cap"] = 4
    made = datasets.upload(by or provider(), file or csv_file(), **defaults | given)
    run_jobs()
    made.refresh_from_db()
    return made


def unlucky_dataset(by, file, **given):
    """One that failed after its charge, as when the noise hides every category that the free review had seen."""
    with patch("marketplace.datasets.listings.describe", side_effect=InputError("No column is left.")):
        return dataset(by, file, schema={"fields": [{"name": "plan"}]}, **given)


def order(by, dataset, epsilon=1, key="", **given):
    """An order that is placed and not yet run."""
    request = OrderRequest(**{"dataset": dataset.pk, "product": "synthetic-table", "epsilon": epsilon} | given)
    return orders.place(by, request, key)


def finished(placed):
    run_jobs()
    placed.refresh_from_db()
    return placed


def release(by, dataset, epsilon=1, **given):
    return finished(order(by, dataset, epsilon, **given)).release
