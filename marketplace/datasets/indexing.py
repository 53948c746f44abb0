"""What searches know of a listing is worked out from its public schema. New rules, or a new product, outdate it."""

from django.db import transaction

from marketplace.datasets.models import Version


def refresh() -> None:
    for pk in list(Version.objects.exclude(indexed_by=Version.index_rules()).values_list("pk", flat=True)):
        with transaction.atomic():
            version = Version.objects.select_related("dataset__ledger").get(pk=pk)
            version.dataset.lock()
            version.save(update_fields=["kind", "words", "products", "indexed_by"])
            if version.dataset.latest_id == pk:
                version.dataset.make_latest(version)
