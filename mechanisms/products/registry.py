"""The products, one line each, in the order in which buyers see them. All the rest of Stoa learns of them here."""

# ruff: noqa: F401, I001

from typing import Any

from mechanisms.errors import InputError
from mechanisms.releases.contract import Product

from mechanisms.products.synthetic_table.product import SYNTHETIC_TABLE
from mechanisms.products.synthetic_mobility.product import SYNTHETIC_MOBILITY
from mechanisms.products.zone_counts.product import ZONE_COUNTS
from mechanisms.products.statistics.product import STATISTICS
from mechanisms.products.regression.product import REGRESSION
from mechanisms.products.clusters.product import CLUSTERS
from mechanisms.products.decision_tree.product import DECISION_TREE
from mechanisms.products.attribute_ranking.product import ATTRIBUTE_RANKING
from mechanisms.products.lbs_cache.product import LBS_CACHE

PRODUCTS: dict[str, Product[Any, Any]] = {each.name: each for each in globals().values() if isinstance(each, Product)}


def find_product(name: str) -> Product[Any, Any]:
    if name not in PRODUCTS:
        raise InputError(f'There is no product "{name}". Choose one of {", ".join(PRODUCTS)}.', "product")
    return PRODUCTS[name]
