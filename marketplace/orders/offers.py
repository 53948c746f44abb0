"""Releases that are already made and on sale, here or wherever another app knows of some."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.db.models.lookups import Exact

from marketplace.datasets.models import Dataset
from marketplace.orders.models import Goods, Order, Release, ground_in


@dataclass(frozen=True, eq=False)
class Source:
    rows: QuerySet[Any]
    """Each is `Goods`."""
    covers: Callable[[Dataset], bool]
    ordered_as: str
    """The lookup from a resale to its row."""

    repeats: Q = field(default_factory=Q)
    """Those that can be bought, but that lists leave out."""
    on_ground: Callable[[str], Q] = lambda edition: Q()
    """Those that have this edition of their data set's ground, as far as this node can tell."""

    def listed(self) -> QuerySet[Any]:
        return self.on_sale().exclude(self.repeats)

    def on_sale(self) -> QuerySet[Any]:
        rows = self.rows.filter(dataset__status=Dataset.Status.LISTED, version__on_sale=True)
        return rows.select_related("dataset__provider", "dataset__ledger", "version")


_SAME_BEFORE = Release.objects.filter(
    Exact(ground_in(F("manifest")), ground_in(OuterRef("manifest"))),
    created_at__lt=OuterRef("created_at"),
    **{name: OuterRef(name) for name in ("stage", "epsilon", "options")},
)
OWN = Source(
    Release.objects.filter(~Release.IS_RETIRED, source=None, origin=Release.Origin.LOCAL),
    lambda each: not each.provider.peer,
    "source",
    Q(Exists(_SAME_BEFORE)),
    Release.on_ground,
)
SOURCES = [OWN]


def everything() -> list[QuerySet[Any]]:
    return [source.on_sale() for source in SOURCES]


def source_of(dataset: Dataset) -> Source:
    return next(source for source in SOURCES if source.covers(dataset))


def of(dataset: Dataset) -> QuerySet[Any]:
    return source_of(dataset).listed().filter(dataset=dataset)


def is_resale_of(release: Goods) -> Q:
    return Q(kind=Order.Kind.RESALE) & Q(*((source.ordered_as, release.pk) for source in SOURCES), _connector=Q.OR)
