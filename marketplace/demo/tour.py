"""Lists the example data and buys from it over REST, as any client would."""

import json
import time
from collections.abc import Iterator
from typing import Any

import httpx

from marketplace.demo.examples import Example, city, subscribers, subscribers_elsewhere
from mechanisms.errors import InputError

_PATIENCE_SECONDS = 300
_UNDER_WAY = ("ingesting", "queued", "running")


def run(url: str, tokens: dict[str, str]) -> Iterator[str]:
    """Yields a line for each step. A restart finds the same listing and the same order, and spends nothing."""
    with _client(url, tokens["provider"]) as provider, _client(url, tokens["buyer"]) as buyer:
        yield "Starting a market. Its example data is generated, and describes no real person."
        table_path, city_path = (_uploaded(provider, example) for example in (subscribers(), city()))
        dataset = _wait(provider, table_path, "listed")
        yield f'The provider listed "{dataset["title"]}".'
        wish = {"dataset": dataset["id"], "product": "synthetic-table", "epsilon": 1, "version": 1}
        order = _json(buyer.post("orders/", json=wish, headers={"Idempotency-Key": "demo"}))
        order = _wait(buyer, f"orders/{order['id']}/", "delivered")
        rows = buyer.get(f"releases/{order['release']}/files/data.csv").raise_for_status().text.count("\n") - 1
        yield f"The buyer bought a synthetic copy at ε = 1 over REST, and downloaded {rows:,} rows."
        budget = _json(buyer.get(f"datasets/{dataset['id']}/budget/"))
        room = f"room for {budget['orders_left']} more orders of ε = {budget['order_epsilon']:g}"
        yield f"{budget['share_left']:.0%} of the data set's budget is left: {room}."
        mobility = _wait(provider, city_path, "listed")
        yield f'The provider also listed "{mobility["title"]}". Order from it as the buyer, to see its map.'


def run_second(url: str, tokens: dict[str, str]) -> Iterator[str]:
    with _client(url, tokens["provider"]) as provider:
        dataset = _wait(provider, _uploaded(provider, subscribers_elsewhere()), "listed")
        yield f'The provider listed "{dataset["title"]}".'


def peer_with(url: str, tokens: dict[str, str], other_url: str, other_tokens: dict[str, str]) -> str:
    """Returns once the other node's table is in this node's catalogue."""
    with _client(url, tokens["admin"]) as admin, _client(other_url, other_tokens["admin"]) as other_admin:
        _add_peer(other_admin, "First node", url, _json(admin.get("node/"))["public_key"])
        path = _add_peer(admin, "Second node", other_url, _json(other_admin.get("node/"))["public_key"])
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while (peer := _json(admin.get(path)))["health"] != "healthy":
            if time.monotonic() > deadline:
                raise InputError(f"The demo stopped: its second node is {peer['health']}. {peer['error']}")
            time.sleep(0.25)
    return "A second node is peered. Its table is in the catalogue, and can be joined with this node's."


def _add_peer(admin: httpx.Client, name: str, address: str, public_key: str) -> str:
    """After a restart, a node has its old key and a new port."""
    for known in _rows(admin, "peers/"):
        if known["public_key"] == public_key and not known["revoked_at"]:
            _json(admin.patch(path := f"peers/{known['id']}/", json={"address": address}))
            return path
    added = _json(admin.post("peers/", json={"name": name, "address": address, "public_key": public_key}))
    return f"peers/{added['id']}/"


def _rows(client: httpx.Client, path: str) -> Iterator[Any]:
    while path:
        page = _json(client.get(path))
        yield from page["results"]
        path = page["next"]


def _client(url: str, token: str) -> httpx.Client:
    headers = {"Authorization": f"Bearer {token}"}
    return httpx.Client(base_url=f"{url}/api/v1/", headers=headers, timeout=_PATIENCE_SECONDS, trust_env=False)


def _uploaded(provider: httpx.Client, example: Example) -> str:
    for dataset in _rows(provider, "datasets/"):
        if dataset["title"] == example.title and dataset["node"] is None:
            return f"datasets/{dataset['id']}/"
    form = {
        "title": example.title,
        "description": example.description,
        "schema": json.dumps(example.schema.to_dict()),
        "epsilon_cap": "10",
        "approval": "automatic",
        "shared": "true",
    }
    dataset = _json(provider.post("datasets/", data=form, files={"file": (example.file_name, example.content)}))
    return f"datasets/{dataset['id']}/"


def _wait(client: httpx.Client, path: str, wanted: str) -> Any:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while (state := _json(client.get(path)))["status"] in _UNDER_WAY and time.monotonic() < deadline:
        time.sleep(0.25)
    if state["status"] != wanted:
        raise InputError(f"The demo stopped: {path} is {state['status']}. Try again with an empty STOA_HOME.")
    return state


def _json(response: httpx.Response) -> Any:
    if not response.is_success:
        raise InputError(f"The demo stopped: {response.url.path} answered {response.status_code}. {response.text}")
    return response.json()
