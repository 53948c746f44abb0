"""Migrates the STOA_HOME that `make_half_done_home.py` filled, and finishes all that was left running."""

import json

from marketplace.cli.node import set_up_django

set_up_django()

import pandas as pd
from django.conf import settings
from django.core.files.storage import default_storage

from marketplace.datasets.models import Dataset
from marketplace.jobs.models import Job
from marketplace.ledger.models import Ledger
from marketplace.operations.verification import verify
from marketplace.orders.models import Order, ReleaseFile
from mechanisms.products.synthetic_mobility import files
from tests.support import factories

files._FLOW_DRAWS = 2_000
assert Job.objects.count() > 40
factories.run_jobs()

assert not list(Order.objects.exclude(status="delivered").values_list("kind", "product", "status", "reason"))
for dataset in Dataset.objects.filter(title="Undeclared"):
    assert (dataset.status, dataset.schema["plan"].constraints.enum) == ("listed", ("basic", "plus"))
    assert abs(dataset.people - 3000) < 300
spent = json.loads((settings.STOA_HOME / "spent.json").read_text())
assert {str(ledger.pk): ledger.spent_units for ledger in Ledger.objects.all()} == spent
for file in ReleaseFile.objects.filter(name="data.csv", release__product="synthetic-table"):
    rows = pd.read_csv(default_storage.path(file.key))
    assert abs(rows.age.mean() - 54) < 12
    assert 0.3 < (rows.plan == "plus").mean() < 0.7
assert verify() == []
