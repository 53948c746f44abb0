"""Many listings at once, with no data behind them."""

from django.db import transaction

from marketplace.accounts.models import Organisation
from marketplace.datasets.models import Dataset, Upload, Version
from marketplace.datasets.search_index import index_missing
from marketplace.ledger.models import Ledger
from mechanisms.products.suitability import suited_products
from mechanisms.schema.model import Schema
from tests.support.factories import SCHEMA


@transaction.atomic
def bulk_listings(count, provider, peer):
    """In turn the provider's own, another's, and a peer's. All can be joined, which is the most to count."""
    number = Organisation.objects.count()
    owners = [
        provider.organisation,
        Organisation.objects.create(name=f"Other {number}"),
        Organisation.objects.create(name=f"Remote {number}", peer=peer),
    ]
    terms = {"delta": 1e-9, "epsilon_cap": 4, "highest_epsilon_cap": 4, "cap_units": 10**9}
    facts = {"status": Dataset.Status.LISTED, "people": 300, "people_error": 30, "join_key": "0" * 64}
    schema = {"schema_json": SCHEMA, "kind": "table", "words": Schema.parse(SCHEMA).words()}
    schema["products"] = f" {' '.join(suited_products(Schema.parse(SCHEMA)))} "
    ledgers = Ledger.objects.bulk_create(Ledger(owner=owners[at % 3], **terms) for at in range(count))
    datasets = [
        Dataset(provider=ledger.owner, ledger=ledger, title=f"Survey {at}", description="Made in bulk. " * 10, **facts)
        for at, ledger in enumerate(ledgers)
    ]
    for dataset in datasets:
        dataset.latest = Version(dataset_id=dataset.pk, number=1, partitions=[], **schema)
    Version.objects.bulk_create(dataset.latest for dataset in datasets)
    Dataset.objects.bulk_create(datasets)
    index_missing()
    Upload.objects.bulk_create(
        Upload(dataset=dataset, by=provider, mode=Upload.Mode.FIRST, status=Upload.Status.LISTED, notes=["A note"])
        for dataset in datasets
        if not dataset.provider.peer
    )
