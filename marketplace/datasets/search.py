"""Narrowing the catalogue, by public facts alone."""

import re
from dataclasses import dataclass
from decimal import Decimal

from django.db.models import F, Q, QuerySet

from marketplace.billing.money import to_cents
from marketplace.datasets.models import Dataset
from mechanisms.products import find_product

MAX_TEXT = 200
LOCAL = "local"
_TEXTS = ("title", "description", "provider__name", "latest__words")
_LAST_PART = 100  # a budget's last hundredth buys little but noise


@dataclass(frozen=True)
class Search:
    """What is left blank lets everything through."""

    q: str = ""
    kind: str = ""
    product: str = ""
    node: str = ""
    max_price: Decimal | None = None
    """For an order of ε = 1."""
    has_budget: bool = False

    def narrow(self, datasets: QuerySet[Dataset]) -> QuerySet[Dataset]:
        wanted = [_mentions(word) for word in dict.fromkeys(self.q.split())]
        if self.kind:
            wanted.append(Q(latest__kind=self.kind))
        if self.product:
            wanted.append(Q(latest__kind__in=find_product(self.product).takes))
        if self.node:
            wanted.append(Q(provider__peer=None) if self.node == LOCAL else Q(provider__peer__name=self.node))
        if self.max_price is not None:
            wanted.append(Q(base_price_cents__lte=to_cents(self.max_price) - F("price_per_epsilon_cents")))
        if self.has_budget:
            taken = F("ledger__spent_units") + F("ledger__held_units") + F("ledger__reserved_units")
            wanted.append(Q(ledger__cap_units__gte=taken + F("ledger__cap_units") / _LAST_PART))
        return datasets.filter(*wanted)


def _mentions(word: str) -> Q:
    """SQLite's LIKE is quick, but ignores case only in ASCII."""
    lookup, pattern = ("icontains", word) if word.isascii() else ("iregex", re.escape(word))
    return Q(*((f"{text}__{lookup}", pattern) for text in _TEXTS), _connector=Q.OR)
