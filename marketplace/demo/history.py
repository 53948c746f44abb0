"""The demo's past: a release of every product, trips, and a monthly feed. It is made while the market is in use."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import httpx

from marketplace.demo import feed, window
from marketplace.demo.calls import all_rows, body_of, client_for, until, uploaded, wait
from marketplace.demo.examples import subscribers
from marketplace.demo.trips import taxi_rides
from mechanisms.errors import InputError

# The tour has bought the synthetic table.
_OF_THE_TABLE: dict[str, dict[str, Any]] = {
    "statistics": {"by": ["plan"], "measures": ["people", "mean:monthly_spend"]},
    "attribute-ranking": {"label": "left"},
    "regression": {"label": "monthly_spend", "features": ["age", "plan", "region"]},
    "decision-tree": {"label": "left"},
    "clusters": {"k": 3, "columns": ["age", "monthly_spend"]},
}
_OF_THE_TRIPS: dict[str, dict[str, Any]] = {"zone-counts": {}, "synthetic-mobility": {"people": 1_000}, "lbs-cache": {}}
_EACH_MONTH = {"product": "statistics", "epsilon": 1, "options": {"by": ["department"], "measures": ["sum:amount"]}}
_PLANNED_MONTHS = 12


def make_once(url: str, tokens: dict[str, str], done: Path) -> Iterator[str]:
    """Yields a line for each step. A restart goes on from where it was cut short, and buys nothing twice."""
    if done.exists():
        return
    yield "\nYou can sign in now. Meanwhile, the demo makes a history of purchases."
    try:
        with client_for(url, tokens["provider"]) as provider, client_for(url, tokens["buyer"]) as buyer:
            yield from _make(url, provider, buyer)
    except (InputError, httpx.HTTPError) as error:  # someone may have paused or withdrawn a listing meanwhile
        yield f"The history is not complete, but the market runs on. {error}"
    else:
        done.touch()
        yield "The history is complete. The buyer has a release of every product under Orders."


def _make(url: str, provider: httpx.Client, buyer: httpx.Client) -> Iterator[str]:
    trips = uploaded(provider, taxi_rides())
    shop = uploaded(provider, feed.sales(1), versions=str(_PLANNED_MONTHS))
    table = uploaded(provider, subscribers())
    orders = _order(buyer, _described(provider, table, window.SUBSCRIBERS), _OF_THE_TABLE)
    orders += _order(buyer, _described(provider, trips, window.TAXI_RIDES), _OF_THE_TRIPS)
    subscription = _subscribe(buyer, _described(provider, shop, window.SALES))
    _add_months(provider, shop)
    for path in orders:
        order = wait(buyer, path, "delivered")
        if order["product"] == "statistics":
            body_of(provider.put(f"{table}charts/", json={"releases": [order["release"]]}))
        yield f"  {order['product']:<18} {url}/releases/{order['release']}/"
    releases = [wait(buyer, path, "delivered")["release"] for path in _orders_of(buyer, subscription)]
    yield f"  {'a monthly series':<18} {url}/releases/{releases[0]}/series/"


def _described(provider: httpx.Client, path: str, words: dict[str, Any]) -> Any:
    """Once it is listed. After a restart, what someone has changed in the meantime stays."""
    dataset = wait(provider, path, "listed")
    return dataset if dataset["tags"] else body_of(provider.patch(path, json=words))


def _order(buyer: httpx.Client, dataset: Any, products: dict[str, dict[str, Any]]) -> list[str]:
    paths = []
    for product, options in products.items():
        wish = {"dataset": dataset["id"], "product": product, "epsilon": 1, "options": options, "version": 1}
        order = body_of(buyer.post("orders/", json=wish, headers={"Idempotency-Key": f"demo-{product}"}))
        paths.append(f"orders/{order['id']}/")
    return paths


def _subscribe(buyer: httpx.Client, dataset: Any) -> str:
    wish = _EACH_MONTH | {"dataset": dataset["id"], "own_period": True}
    earlier = next(all_rows(buyer, f"subscriptions/?dataset={dataset['id']}"), None)
    return f"subscriptions/{(earlier or body_of(buyer.post('subscriptions/', json=wish)))['id']}/"


def _add_months(provider: httpx.Client, shop: str) -> None:
    for month in range(len(list(all_rows(provider, f"{shop}versions/"))) + 1, feed.MONTHS + 1):
        sales, form = feed.sales(month), {"mode": "append", "period_end": str(feed.last_day(month))}
        files, key = {"file": (sales.file_name, sales.content)}, {"Idempotency-Key": f"demo-month-{month}"}
        upload = body_of(provider.post(f"{shop}versions/", data=form, files=files, headers=key))
        wait(provider, f"uploads/{upload['id']}/", "listed")


def _orders_of(buyer: httpx.Client, subscription: str) -> list[str]:
    """The last month's is placed just after its version is published."""
    rows = until(lambda: list(all_rows(buyer, f"{subscription}orders/")), lambda rows: len(rows) >= feed.MONTHS)
    return [f"orders/{row['order']['id']}/" for row in rows if row["order"]]
