"""Narrowing the catalogue, by public facts alone."""

from dataclasses import dataclass
from decimal import Decimal

from django.db import transaction
from django.db.models import F, Q, QuerySet

from marketplace.billing.money import to_cents
from marketplace.datasets import search_index
from marketplace.datasets.describing import tag_of
from marketplace.datasets.models import Dataset, Version
from marketplace.datasets.search_terms import Term, terms_of
from mechanisms.products.registry import PRODUCTS

MAX_TEXT = 200
LOCAL = "local"
_KINDS = {"table": "table, tabular", "mobility": "mobility, location"}
_LAST_PART = 100  # a budget's last hundredth buys little but noise


@dataclass(frozen=True)
class Search:
    """What is left blank lets everything through."""

    q: str = ""
    tag: str = ""
    kind: str = ""
    product: str = ""
    node: str = ""
    max_price: Decimal | None = None
    """For an order of ε = 1."""
    has_budget: bool = False

    def narrow(self, datasets: QuerySet[Dataset]) -> QuerySet[Dataset]:
        wanted = [_matches(term) for term in terms_of(self.q)]
        if self.tag:
            wanted.append(Q(tag_line__contains=f",{tag_of(self.tag)},"))
        if self.kind:
            wanted.append(Q(latest__kind=self.kind))
        if self.product:
            wanted.append(_offers(self.product))
        if self.node:
            wanted.append(Q(provider__peer=None) if self.node == LOCAL else Q(provider__peer__name=self.node))
        if self.max_price is not None:
            wanted.append(Q(base_price_cents__lte=to_cents(self.max_price) - F("price_per_epsilon_cents")))
        if self.has_budget:
            taken = F("ledger__spent_units") + F("ledger__held_units") + F("ledger__reserved_units")
            will_have = Q(allowance__is_current=True, allowance__later_versions__gt=0)
            wanted.append(Q(ledger__cap_units__gte=taken + F("ledger__cap_units") / _LAST_PART) | will_have)
        return datasets.filter(*wanted)


def _matches(term: Term) -> Q:
    products = [name for name, product in PRODUCTS.items() if term.names(name) or term.names(product.title)]
    return _any(
        Q(latest__kind__in=[kind for kind, names in _KINDS.items() if term.names(names)]),
        *(_offers(name) for name in products),
        search_index.mentions(term),
    )


def _any(*conditions: Q) -> Q:
    return Q(*conditions, _connector=Q.OR)


def _offers(product: str) -> Q:
    return Q(latest__products__contains=f" {product} ")


def refresh_index() -> None:
    """What searches know of a listing follows from its public schema. New rules, or a new product, outdate it."""
    for pk in list(Version.objects.exclude(indexed_by=Version.index_rules()).values_list("pk", flat=True)):
        with transaction.atomic():
            version = Version.objects.select_related("dataset__ledger").get(pk=pk)
            version.dataset.lock()
            version.save(update_fields=["kind", "words", "products", "indexed_by"])
            if version.dataset.latest_id == pk:
                version.dataset.make_latest(version)
    search_index.index_missing()
