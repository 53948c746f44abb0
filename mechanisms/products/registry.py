"""The products, one line each, in the order in which buyers see them. All the rest of Stoa learns of them here."""

from collections import UserDict
from collections.abc import MutableMapping
from pkgutil import resolve_name
from typing import Any

from mechanisms.errors import InputError
from mechanisms.privacy.queries import DEFINERS
from mechanisms.releases.contract import Product

_NAMES = [
    "synthetic-table",
    "synthetic-mobility",
    "zone-counts",
    "statistics",
    "regression",
    "clusters",
    "decision-tree",
    "attribute-ranking",
    "lbs-cache",
]


class _Products(UserDict[str, Any]):
    """A product is imported, with the libraries that it needs, only when it is looked up."""

    def __getitem__(self, name: str) -> Product[Any, Any]:
        if self.data[name] is None:
            folder = name.replace("-", "_")
            self.data[name] = resolve_name(f"mechanisms.products.{folder}.product:{folder.upper()}")
        return self.data[name]


PRODUCTS: MutableMapping[str, Product[Any, Any]] = _Products(dict.fromkeys(_NAMES))


def load_products() -> None:
    list(PRODUCTS.values())


DEFINERS.append(load_products)


def find_product(name: str) -> Product[Any, Any]:
    if name not in PRODUCTS:
        raise InputError(f'There is no product "{name}". Choose one of {", ".join(PRODUCTS)}.', "product")
    return PRODUCTS[name]
