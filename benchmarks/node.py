"""What a node takes to start, to idle, to stop and to resume a job: python -m benchmarks.node

Memory is the sum of PSS over all of the node's processes, from Linux's smaps, so a shared page counts once. Other
programs that map the same libraries take a share of them, so run it alone.
"""

import argparse
import os
import random
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from tests.support.machine import CHECKOUT
from tests.support.stacks import STACKS, family_of, is_alive, running_stack

COLUMNS = [f"x{number}" for number in range(30)]
BOUNDS = {"type": "number", "constraints": {"minimum": 0, "maximum": 1}}
FIELDS = [{"name": "kind", "constraints": {"enum": ["a", "b"]}}, *({"name": name} | BOUNDS for name in COLUMNS)]
ORDERS = {
    "clusters": {},
    "decision-tree": {"label": "kind"},
    "attribute-ranking": {"label": "kind"},
    "synthetic-table": {"rows": 1_000},
}
SLOW = {"product": "synthetic-table", "epsilon": 0.1, "options": {"rows": 3_000_000}}
STARTED_SECONDS, IDLE_SECONDS = 10, 35


def over_the_node(stack, figure):
    total = 0
    for process in family_of(stack.node.process):
        with suppress(psutil.NoSuchProcess):
            total += figure(process)
    return total


def cpu_seconds(stack):
    return over_the_node(stack, lambda process: sum(process.cpu_times()[:4]))


def idle_megabytes(stack, seconds):
    time.sleep(seconds)
    return over_the_node(stack, lambda process: process.memory_full_info().pss) / 1e6


def seconds_until(check, since=None):
    since = since or time.monotonic()
    while not check():
        assert time.monotonic() < since + 300, "gave up waiting"
        time.sleep(0.02)
    return time.monotonic() - since


def attempts(stack):
    return sum(attempt for (attempt,) in stack.rows("SELECT attempt FROM jobs_job"))


def stop(stack):
    family, since = family_of(stack.node.process), time.monotonic()
    stack.node.process.terminate()
    seconds = seconds_until(lambda: not any(map(is_alive, family)), since)
    stack.node.process.wait()
    return seconds


def resume(stack):
    before, since = attempts(stack), time.monotonic()
    stack.node.start()
    return seconds_until(lambda: attempts(stack) > before, since)


def order_each(stack, dataset):
    def place_and_wait(**order):
        since = time.monotonic()
        placed = stack.market.call("buyer", "POST", "orders/", json=order).json()
        seconds = seconds_until(lambda: not stack.rows("SELECT 1 FROM jobs_job"), since)
        assert stack.market.settled("buyer", f"orders/{placed['id']}/")["status"] == "delivered"
        return seconds

    terms = {"dataset": dataset, "epsilon": 0.5}
    return sum(place_and_wait(product=name, options=options, **terms) for name, options in ORDERS.items())


def listed(stack):
    rows = ([random.choice("ab"), *(f"{random.random():.4f}" for _ in COLUMNS)] for _ in range(2_000))
    file = stack.folder / "table.csv"
    file.write_text("\n".join(map(",".join, [["kind", *COLUMNS], *rows])))
    return stack.market.list(file, {"fields": FIELDS}, epsilon_cap=10, buyer_share=1)


def figures(stack, since):
    seconds_until(lambda: stack.rows("SELECT 1 FROM jobs_worker"))
    yield "Seconds from an empty home to a node with a worker and three accounts", time.monotonic() - since
    yield "MB when idle", idle_megabytes(stack, STARTED_SECONDS)
    yield "The node's CPU seconds until then", cpu_seconds(stack)
    *datasets, last = [listed(stack) for _ in range(4)]  # so that no order reuses another's answers
    for when, dataset in zip(("at first", "again at once", "after idling"), datasets, strict=True):
        if when == "after idling":
            yield "MB when idle after those orders", idle_megabytes(stack, IDLE_SECONDS)
        before = cpu_seconds(stack)
        yield f"Seconds for an order of each of {len(ORDERS)} products, {when}", order_each(stack, dataset)
        yield "The node's CPU seconds for them", cpu_seconds(stack) - before
    yield "Seconds to stop when idle", stop(stack)
    stack.node.start()
    stack.market.call("buyer", "POST", "orders/", json={"dataset": last} | SLOW)
    seconds_until(lambda: attempts(stack))
    time.sleep(1)
    yield "Seconds to stop when busy", stop(stack)
    yield "Seconds from a restart until the job resumes", resume(stack)
    time.sleep(1)
    stack.node.kill()
    yield "Seconds until it resumes after kill -9", resume(stack)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stack", choices=STACKS, default="embedded")
    parser.add_argument("--checkout", type=Path, default=CHECKOUT, help="the source that the node runs")
    given, since = parser.parse_args(), time.monotonic()
    source = str(given.checkout.resolve())
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        Path("home").mkdir()
        Path("home/stoa.sqlite3").touch()  # or the stack would begin with one that is already migrated
        with running_stack(Path(folder), given.stack, PYTHONPATH=source) as stack:
            print("| Figure | |\n|---|---|")
            for name, figure in figures(stack, since):
                print(f"| {name} | {figure:.{0 if figure > 100 else 1}f} |", flush=True)


if __name__ == "__main__":
    main()
