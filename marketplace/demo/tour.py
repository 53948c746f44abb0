"""Lists the example data and buys from it over REST, as any client would."""

import time
from collections.abc import Iterator

import httpx

from marketplace.demo.calls import PATIENCE_SECONDS, all_rows, body_of, client_for, uploaded, wait
from marketplace.demo.examples import city, subscribers, subscribers_elsewhere
from mechanisms.errors import InputError


def run(url: str, tokens: dict[str, str]) -> Iterator[str]:
    """Yields a line for each step. A restart finds the same listing and the same order, and spends nothing."""
    with client_for(url, tokens["provider"]) as provider, client_for(url, tokens["buyer"]) as buyer:
        yield "Starting a market. Its example data is generated, and describes no real person."
        table_path, city_path = (uploaded(provider, example) for example in (subscribers(), city()))
        dataset = wait(provider, table_path, "listed")
        yield f'The provider listed "{dataset["title"]}".'
        wish = {"dataset": dataset["id"], "product": "synthetic-table", "epsilon": 1, "version": 1}
        order = body_of(buyer.post("orders/", json=wish, headers={"Idempotency-Key": "demo"}))
        order = wait(buyer, f"orders/{order['id']}/", "delivered")
        rows = buyer.get(f"releases/{order['release']}/files/data.csv").raise_for_status().text.count("\n") - 1
        yield f"The buyer bought a synthetic copy at ε = 1 over REST, and downloaded {rows:,} rows."
        budget = body_of(buyer.get(f"datasets/{dataset['id']}/budget/"))
        room = f"room for {budget['orders_left']} more orders of ε = {budget['order_epsilon']:g}"
        yield f"{budget['share_left']:.0%} of the data set's budget is left: {room}."
        mobility = wait(provider, city_path, "listed")
        yield f'The provider also listed "{mobility["title"]}". Order from it as the buyer, to see its map.'


def run_second(url: str, tokens: dict[str, str]) -> Iterator[str]:
    with client_for(url, tokens["provider"]) as provider:
        dataset = wait(provider, uploaded(provider, subscribers_elsewhere()), "listed")
        yield f'The provider listed "{dataset["title"]}".'


def peer_with(url: str, tokens: dict[str, str], other_url: str, other_tokens: dict[str, str]) -> str:
    """Returns once the other node's table is in this node's catalogue."""
    with client_for(url, tokens["admin"]) as admin, client_for(other_url, other_tokens["admin"]) as other_admin:
        _add_peer(other_admin, "First node", url, body_of(admin.get("node/"))["public_key"])
        path = _add_peer(admin, "Second node", other_url, body_of(other_admin.get("node/"))["public_key"])
        deadline = time.monotonic() + PATIENCE_SECONDS
        while (peer := body_of(admin.get(path)))["health"] != "healthy":
            if time.monotonic() > deadline:
                raise InputError(f"The demo stopped: its second node is {peer['health']}. {peer['error']}")
            time.sleep(0.25)
    return "A second node is peered. Its table is in the catalogue, and can be joined with this node's."


def _add_peer(admin: httpx.Client, name: str, address: str, public_key: str) -> str:
    """After a restart, a node has its old key and a new port."""
    for known in all_rows(admin, "peers/"):
        if known["public_key"] == public_key and not known["revoked_at"]:
            body_of(admin.patch(path := f"peers/{known['id']}/", json={"address": address}))
            return path
    added = body_of(admin.post("peers/", json={"name": name, "address": address, "public_key": public_key}))
    return f"peers/{added['id']}/"
