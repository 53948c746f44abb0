"""How the demo calls its own node, as any client would."""

import json
import time
from collections.abc import Callable, Iterator
from typing import Any

import httpx

from marketplace.demo.examples import Example
from mechanisms.errors import InputError

PATIENCE_SECONDS = 300
_UNDER_WAY = ("ingesting", "pending", "queued", "running")


def all_rows(client: httpx.Client, path: str) -> Iterator[Any]:
    while path:
        page = body_of(client.get(path))
        yield from page["results"]
        path = page["next"]


def client_for(url: str, token: str) -> httpx.Client:
    headers = {"Authorization": f"Bearer {token}"}
    return httpx.Client(base_url=f"{url}/api/v1/", headers=headers, timeout=PATIENCE_SECONDS, trust_env=False)


def uploaded(provider: httpx.Client, example: Example, **terms: str) -> str:
    for dataset in all_rows(provider, "datasets/"):
        if dataset["title"] == example.title and dataset["node"] is None:
            return f"datasets/{dataset['id']}/"
    form = {
        "title": example.title,
        "description": example.description,
        "schema": json.dumps(example.schema.to_dict()),
        "epsilon_cap": "10",
        "approval": "automatic",
        "shared": "true",
    } | terms
    dataset = body_of(provider.post("datasets/", data=form, files={"file": (example.file_name, example.content)}))
    return f"datasets/{dataset['id']}/"


def until(ask: Callable[[], Any], is_settled: Callable[[Any], bool]) -> Any:
    """The last answer, which is unsettled if patience ran out."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not is_settled(answer := ask()) and time.monotonic() < deadline:
        time.sleep(0.25)
    return answer


def wait(client: httpx.Client, path: str, wanted: str) -> Any:
    state = until(lambda: body_of(client.get(path)), lambda state: state["status"] not in _UNDER_WAY)
    if state["status"] != wanted:
        raise InputError(f"The demo stopped: {path} is {state['status']}. Try again with an empty STOA_HOME.")
    return state


def body_of(response: httpx.Response) -> Any:
    if not response.is_success:
        raise InputError(f"The demo stopped: {response.url.path} answered {response.status_code}. {response.text}")
    return response.json()
