"""The registry that the API, the order form, the command line and the audit all read."""

from typing import Any

from mechanisms.clusters.product import CLUSTERS
from mechanisms.errors import InputError
from mechanisms.lbs.product import LBS_CACHE
from mechanisms.mobility.product import SYNTHETIC_MOBILITY
from mechanisms.product import Product
from mechanisms.ranking.product import ATTRIBUTE_RANKING
from mechanisms.tables.product import SYNTHETIC_TABLE
from mechanisms.trees.product import DECISION_TREE

_ALL: list[Product[Any, Any]] = [
    SYNTHETIC_TABLE,
    SYNTHETIC_MOBILITY,
    CLUSTERS,
    DECISION_TREE,
    ATTRIBUTE_RANKING,
    LBS_CACHE,
]
PRODUCTS = {product.name: product for product in _ALL}


def find_product(name: str) -> Product[Any, Any]:
    if name not in PRODUCTS:
        raise InputError(f'There is no product "{name}". Choose one of {", ".join(PRODUCTS)}.', "product")
    return PRODUCTS[name]
