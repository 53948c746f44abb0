"""Buys each product with the client alone. As a program, it takes a market, a token, a table and a city."""

import sys

import stoa

OPTIONS = {
    "synthetic-table": {"rows": 300},
    "statistics": {"by": ["code"], "measures": ["rows", "mean:age"]},
    "regression": {"label": "age", "features": ["left"]},
    "clusters": {"k": 2},
    "decision-tree": {"label": "left", "depth": 2},
    "attribute-ranking": {"label": "left"},
    "synthetic-mobility": {"people": 20, "days": 2},
    "zone-counts": {"zones": 6},
    "lbs-cache": {},
}


def buy_each(market, table, city):
    for name, product in market.products().items():
        yield name, (table if "table" in product["takes"] else city).buy(name, epsilon=1, **OPTIONS[name])


if __name__ == "__main__":
    url, token, *listings = sys.argv[1:]
    market = stoa.Market(url, token)
    for name, release in buy_each(market, *map(market.dataset, listings)):
        release.download(name)
