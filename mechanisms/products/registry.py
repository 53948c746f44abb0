"""The registry that the API, the order form, the command line and the audit all read."""

from typing import Any

from mechanisms.errors import InputError
from mechanisms.products.attribute_ranking.product import ATTRIBUTE_RANKING
from mechanisms.products.clusters.product import CLUSTERS
from mechanisms.products.decision_tree.product import DECISION_TREE
from mechanisms.products.lbs_cache.product import LBS_CACHE
from mechanisms.products.synthetic_mobility.product import SYNTHETIC_MOBILITY
from mechanisms.products.synthetic_table.product import SYNTHETIC_TABLE
from mechanisms.releases.contract import Product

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
