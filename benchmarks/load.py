"""32 buyers browse, quote and order for a minute on each stack: python -m benchmarks.load"""

import argparse
import json
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

import numpy as np
import psutil

from tests.support.stacks import STACKS, family_of, running_stack
from tests.system.e2e.market import wait_for

ROWS, ROOMY_DATASETS, EPSILON = 2_000, 7, 0.01
SCARCE_CAP = 0.1
"""Room for nine orders, after the listing. Every buyer keeps asking for a tenth."""
SCHEMA = {"fields": [{"name": name, "type": "number", "constraints": {"minimum": 0, "maximum": 1}} for name in "xy"]}
_BUYERS = """
import django, json, sys
django.setup()
from marketplace.accounts.services import issue_token
from tests.support import factories
print(json.dumps([issue_token(factories.buyer(100_000), "load")[1] for _ in range(int(sys.argv[1]))]))
"""


def shop(market, role, datasets, until, calls):
    """One buyer, with no pause between calls and no wait for delivery."""

    def call(kind, method, path, **request):
        start = time.perf_counter()
        status = client.request(method, path, **request).status_code
        calls.append((kind, status, 1000 * (time.perf_counter() - start)))

    with market.client(role) as client:
        while time.monotonic() < until:
            wanted = {"dataset": random.choice(datasets), "product": "clusters", "epsilon": EPSILON}
            call("browse", "GET", "datasets/")
            call("browse", "GET", f"datasets/{wanted['dataset']}/")
            call("quote", "POST", "quotes/", json=wanted)
            call("order", "POST", "orders/", json=wanted | {"fresh": True}, headers={"Idempotency-Key": str(uuid4())})


def cpu_seconds(processes):
    """With that of their children that have ended."""
    seconds = 0
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            seconds += sum(process.cpu_times()[:4])
    return seconds


def spent(stack):
    """By the web server, by the rest of the node, and by the database and the broker if they are servers."""
    web, node = cpu_seconds(stack.program("stoa-web")), cpu_seconds(family_of(stack.node.process))
    servers = [each for server in (stack.database, stack.broker) if server for each in family_of(server.process)]
    return np.array([web, node - web, cpu_seconds(servers)])


def run(stack, clients, seconds):
    market, file = stack.market, stack.folder / "points.csv"
    file.write_text("x,y\n" + "".join(f"{random.random():.4f},{random.random():.4f}\n" for _ in range(ROWS)))
    caps = [SCARCE_CAP] + [10] * ROOMY_DATASETS
    datasets = [market.list(file, SCHEMA, epsilon_cap=cap, delta=0, buyer_share=1) for cap in caps]
    made = subprocess.check_output([sys.executable, "-c", _BUYERS, str(clients)], env=stack.environment)
    market.tokens |= dict(enumerate(json.loads(made)))
    for _ in range(4):  # each worker loads its compiled loops
        market.buy(dataset=datasets[-1], product="clusters", epsilon=EPSILON)

    def orders():
        return Counter(dict(stack.rows("SELECT status, count(*) FROM orders_order GROUP BY status")))

    before, calls, idle, start = orders(), [], spent(stack), time.monotonic()
    with ThreadPoolExecutor(clients) as buyers:
        list(buyers.map(lambda role: shop(market, role, datasets, start + seconds, calls), range(clients)))
    took = time.monotonic() - start
    wait_for(lambda: not {"queued", "running"} & orders().keys(), "the last delivery", seconds=900)
    drained, ended = time.monotonic() - start, orders() - before
    web, workers, servers = 1000 * (spent(stack) - idle)

    times, statuses = defaultdict(list), Counter(status for _, status, _ in calls)
    for kind, _, milliseconds in calls:
        times[kind].append(milliseconds)
    slowest = " | ".join(f"{np.percentile(times[kind], 95):,.0f}" for kind in ("browse", "quote", "order"))
    rates = f"{len(calls) / took:.0f} | {statuses[201] / took:.1f} | {ended['delivered'] / drained:.1f}"
    cpu = f"{web / len(calls):.1f} | {workers / ended['delivered']:.0f} | {(web + workers + servers) / len(calls):.1f}"
    print(f"| {stack.name} | {rates} | {slowest} | {cpu} | {statuses[201]} | {statuses[409]} |", flush=True)

    assert statuses.keys() <= {200, 201, 409}, statuses
    assert ended == {"delivered": statuses[201]}, ended
    scarce = market.call("admin", "GET", f"datasets/{datasets[0]}/budget/").json()
    assert scarce["largest_order_epsilon"] < EPSILON, "the scarce budget was never fought over"
    assert not stack.rows("SELECT id FROM ledger_ledger WHERE spent_units > cap_units OR held_units > 0")
    assert not (problems := stack.problems()), problems


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stacks", nargs="+", choices=STACKS, default=STACKS)
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--seconds", type=int, default=60)
    given = parser.parse_args()
    rates, slowest = "Calls/s | Orders/s | Deliveries/s", "95th percentile, ms: browse | quote | order"
    cpu = "CPU ms: web a call | workers a delivery | all a call"
    print(f"| Stack | {rates} | {slowest} | {cpu} | Placed | Refused |\n" + "|---" * 12 + "|")
    for name in given.stacks:
        with tempfile.TemporaryDirectory() as folder, running_stack(Path(folder), name) as stack:
            run(stack, given.clients, given.seconds)
    print("No server error and no overspend. Every order was delivered, and `stoa verify` is clean.")


if __name__ == "__main__":
    main()
