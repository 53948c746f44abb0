"""A cache hit over HTTP, beside the web server's cheapest authenticated call: python -m benchmarks.gateway"""

import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import httpx
import numpy as np

from tests.marketplace.gateway import town
from tests.system.e2e.market import Market
from tests.system.gateway.node import served

PEOPLE, STEPS, STEP_SECONDS = 1_000, 3, 10
CANDIDATES = ("me/", "wallet/", "tokens/")


def move(market: Market, url: str) -> tuple[dict[str, list[float]], int]:
    """Milliseconds by kind of call, and the number of misses. Calls alternate, so that they meet the same load."""
    rng = np.random.default_rng(0)
    corner = np.array([town.SOUTH, town.WEST])
    starts = corner + town.SIDE * rng.uniform(0.1, 0.9, (PEOPLE, 2))
    steps = rng.normal(0, 0.0008, (PEOPLE, 2))
    timings: dict[str, list[float]] = {name: [] for name in ("cache hit", *CANDIDATES)}
    misses, began = 0, datetime.now(UTC)
    with market.client("provider") as client:
        for step, person in np.ndindex(STEPS, PEOPLE):
            latitude, longitude = (starts[person] + step * steps[person]).tolist()
            question = town.ask(
                id=str(person),
                position={"latitude": latitude, "longitude": longitude},
                time=(began + timedelta(seconds=step * STEP_SECONDS)).isoformat(),
                query={"category": "cafe", "radius": 500},
                speed=10,
                mode="car",
            )
            answer, took = _timed(client, "POST", url, question)
            if step == 0:  # everyone arrives
                continue
            if answer.json()["from_cache"]:
                timings["cache hit"].append(took)
            else:
                misses += 1
            other = CANDIDATES[person % len(CANDIDATES)]
            timings[other].append(_timed(client, "GET", other)[1])
    return timings, misses


def _timed(client: httpx.Client, method: str, url: str, body: object = None) -> tuple[httpx.Response, float]:
    start = time.perf_counter()
    response = client.request(method, url, json=body).raise_for_status()
    return response, 1000 * (time.perf_counter() - start)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, served(Path(folder)) as node:
        timings, misses = move(node.market, node.set_up_gateway())
    slowest = {name: np.percentile(times, 95) for name, times in timings.items()}
    for name, times in timings.items():
        print(f"{name:<10} {len(times):>5} calls   median {np.median(times):5.2f} ms   95th {slowest[name]:5.2f} ms")
    ratio = slowest["cache hit"] / min(slowest[name] for name in CANDIDATES)
    print(f"{misses} misses. A hit takes {ratio:.2f} times the cheapest call at the 95th percentile (target: 3).")


if __name__ == "__main__":
    main()
