"""The charts on a listing. Its provider chooses them from what is already measured, so they cost no budget."""

from collections.abc import Collection
from dataclasses import asdict
from typing import Any
from uuid import UUID

from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import Q, QuerySet

from marketplace.accounts import action_log
from marketplace.accounts.models import User
from marketplace.accounts.roles import require_provider_of
from marketplace.datasets import listings
from marketplace.datasets.models import Dataset, Erasure
from marketplace.orders.models import Exhibit, Release
from marketplace.orders.offers import OWN
from mechanisms.errors import InputError
from mechanisms.listing.charts import Chart
from mechanisms.products.registry import PRODUCTS

MAX_RELEASES = 4


def shown(dataset: Dataset) -> QuerySet[Exhibit]:
    """Charts go when what they were made from is retired, or its version is taken off sale."""
    of_listing = Q(release=None) if _has_its_first_answers(dataset) else Q(pk=None)
    return dataset.exhibits.filter(of_listing | Q(release__in=_releases(dataset))).select_related("release__version")


def releases_to_show(dataset: Dataset) -> QuerySet[Release]:
    return _releases(dataset).exclude(OWN.repeats).select_related("version")


def charts_of_listing(dataset: Dataset) -> list[Chart]:
    return listings.charts(dataset) if _has_its_first_answers(dataset) else []


def choose(by: User, dataset: Dataset, listing: bool = False, releases: Collection[UUID] = ()) -> None:
    """It takes the place of the earlier choice. The figures are kept, so that a visit opens no file."""
    require_provider_of(by, dataset.provider_id)
    dataset.require_schema()
    if len(set(releases)) > MAX_RELEASES:
        raise InputError(f"A listing shows the charts of at most {MAX_RELEASES} releases. Choose fewer.", "releases")
    chosen = [_of_listing(dataset)] if listing else []
    chosen += [_of_release(dataset, pk) for pk in dict.fromkeys(releases)]
    with transaction.atomic():
        dataset.lock()
        dataset.exhibits.all().delete()
        for exhibit in chosen:
            exhibit.save()
        sources = ", ".join(f"release {each.release_id}" if each.release_id else "the listing" for each in chosen)
        action_log.record(by, "chose a listing's charts", dataset, f"From {sources}." if chosen else "None.")


def _of_listing(dataset: Dataset) -> Exhibit:
    if not (charts := charts_of_listing(dataset)):
        cause = "Listing this data set left no answers to chart: its domains were declared, or the answers are retired."
        raise InputError(f"{cause} Choose a release.", "listing")
    return Exhibit(dataset=dataset, charts=_figures(charts))


def _of_release(dataset: Dataset, pk: UUID) -> Exhibit:
    release = _releases(dataset).filter(pk=pk).first()
    if not release or not (draw := PRODUCTS[release.product].charts):
        cause = f"Release {pk} cannot be shown."
        raise InputError(f"{cause} Choose one of this data set's on sale, of {' or '.join(_charted())}.", "releases")
    charts = draw(lambda name: default_storage.open(release.files.get(name=name).key), release.schema, release.options)
    return Exhibit(dataset=dataset, release=release, charts=_figures(charts))


def _releases(dataset: Dataset) -> QuerySet[Release]:
    return OWN.rows.filter(dataset=dataset, version__on_sale=True, product__in=_charted())


def _charted() -> list[str]:
    return [name for name, product in PRODUCTS.items() if product.charts]


def _has_its_first_answers(dataset: Dataset) -> bool:
    retiring = dataset.erasures.filter(Q(retire=True) | Q(everything=True)).exclude(status=Erasure.Status.FAILED)
    return dataset.versions.filter(number=1, on_sale=True).exists() and not retiring.exists()


def _figures(charts: list[Chart]) -> list[dict[str, Any]]:
    return [asdict(chart) for chart in charts]
