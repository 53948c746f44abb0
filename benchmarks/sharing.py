"""How soon other work starts while one buyer's slow orders fill the workers: python -m benchmarks.sharing"""

import argparse
import random
import statistics
import tempfile
import time
from pathlib import Path
from uuid import UUID

from tests.support.stacks import STACKS, running_stack
from tests.system.crashes.journey import another_buyer
from tests.system.e2e.market import wait_for

COLUMNS = [f"x{number}" for number in range(30)]
BOUNDS = {"type": "number", "constraints": {"minimum": 0, "maximum": 1}}
SCHEMA = {"fields": [{"name": "who"}, *({"name": name} | BOUNDS for name in COLUMNS)], "privacy": {"person": "who"}}
SLOW = {"product": "synthetic-table", "epsilon": 0.1, "options": {"rows": 3_000_000}, "fresh": True}
SLOW_ORDERS = 12


def listed(stack, name):
    rows = ([f"{name}-{row}", *(f"{random.random():.4f}" for _ in COLUMNS)] for row in range(2_000))
    file = stack.folder / f"{name}.csv"
    file.write_text("\n".join(map(",".join, [["who", *COLUMNS], *rows])))
    return stack.market.list(file, SCHEMA, epsilon_cap=10, buyer_share=1)


def seconds_to_start(stack, subjects, since):
    starts = {}
    while len(starts) < len(subjects):
        waiting = {UUID(str(row)) for (row,) in stack.rows("SELECT subject FROM jobs_job WHERE attempt = 0")}
        starts = {subject: time.monotonic() - since for subject in subjects if UUID(subject) not in waiting} | starts
        time.sleep(0.05)
    return [starts[subject] for subject in subjects]


def run(stack, rounds):
    market, busy, other = stack.market, listed(stack, "busy"), listed(stack, "other")
    market.tokens["second"] = another_buyer(stack)
    for _ in range(SLOW_ORDERS):
        market.call("buyer", "POST", "orders/", json={"dataset": busy} | SLOW)
    small, waits = {"dataset": busy, "product": "clusters", "epsilon": 0.1, "fresh": True}, []
    for number in range(rounds):
        time.sleep(random.uniform(2, 6))
        assert stack.rows("SELECT count(*) FROM jobs_job")[0][0] > 2, "the slow orders have ended"
        since = time.monotonic()
        order = market.call("second", "POST", "orders/", json=small).json()["id"]
        erasure = market.call("provider", "POST", f"datasets/{other}/erasures/", json={"people": [f"other-{number}"]})
        waits.append(seconds_to_start(stack, [order, erasure.json()["id"]], since))
        assert market.settled("second", f"orders/{order}/")["status"] == "delivered"
        wait_for(lambda: not stack.rows("SELECT 1 FROM jobs_job WHERE task = 'stoa.erase'"), "the erasure")
    cells = [f"{statistics.median(each):.1f}, {max(each):.1f}" for each in zip(*waits, strict=True)]
    print(f"| {stack.name} | {' | '.join(cells)} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stacks", nargs="+", choices=STACKS, default=STACKS)
    parser.add_argument("--rounds", type=int, default=8)
    given = parser.parse_args()
    print("| Stack | A small order starts: median, most | An erasure starts |\n" + "|---" * 3 + "|")
    for name in given.stacks:
        with tempfile.TemporaryDirectory() as folder, running_stack(Path(folder), name) as stack:
            run(stack, given.rounds)


if __name__ == "__main__":
    main()
