"""The catalogue with 100 and 10,000 listings, on SQLite: python -m benchmarks.catalogue"""

import os
import tempfile
import time
from statistics import median
from typing import Any

from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from marketplace.cli.node import set_up_django

SIZES, REPEATS = (100, 10_000), 15
SEARCHES = ("", "?page=2", "?q=survey", "?q=nothing", "?kind=table&has_budget=true&max_price=200")
PATHS = [f"{path}{search}" for path in ("/catalogue/", "/api/v1/datasets/") for search in SEARCHES]


def measure(client: Client, path: str) -> tuple[int, list[float]]:
    """Queries, and milliseconds of CPU, which other programs on the machine disturb less than the clock."""
    with CaptureQueriesContext(connection) as queries:
        assert client.get(path).status_code == 200
    count, times = len(queries), []
    for _ in range(REPEATS):
        began = time.process_time()
        client.get(path)
        times.append(1000 * (time.process_time() - began))
    return count, times


def compare() -> None:
    from marketplace.accounts.services import issue_token
    from marketplace.federation.peers.models import Peer
    from tests.marketplace.datasets.listings import bulk_listings
    from tests.support import factories

    provider = factories.provider()
    peer = Peer.objects.create(name="Clinic", address="https://clinic.invalid", public_key="key")
    client = Client(headers={"Host": "localhost", "Authorization": f"Bearer {issue_token(provider, 'timing')[1]}"})
    client.force_login(provider)
    found: list[dict[str, Any]] = []
    for before, size in zip((0, *SIZES), SIZES, strict=False):
        bulk_listings(size - before, provider, peer)
        found.append({path: measure(client, path) for path in PATHS})
    print(f"| Call | Queries | ms with {SIZES[0]:,} | ms with {SIZES[1]:,} | Ratio |\n|---|---|---|---|---|")
    for path in PATHS:
        (few, quick), (many, slow) = ((each[path][0], median(each[path][1])) for each in found)
        print(f"| `{path}` | {few}, {many} | {quick:.1f} | {slow:.1f} | {slow / quick:.2f} |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(STOA_HOME=home, STOA_DATABASE_URL="")
        set_up_django()
        compare()
