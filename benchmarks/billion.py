"""The paper's scale on a real node: daily files of 250,000 phones, imported, and sold by both mobility methods.

python -m benchmarks.billion [--millions 100 1000] [--stack embedded] [--keep FOLDER]

A billion records need about 57 GB in the temporary folder. Memory is the most PSS of all the node's processes.
"""

import argparse
import json
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from itertools import islice, pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import pyarrow.parquet as pq

from marketplace.demo.city import RECORDS_A_DAY, city_records, city_schema
from tests.support.stacks import STACKS, family_of, running_stack
from tests.system.e2e.market import wait_for

PEOPLE = 250_000
BATCHES_A_DAY = 3
METHODS = ("routines", "dp-where")


def days_for(millions):
    return max(round(millions * 1e6 / PEOPLE / RECORDS_A_DAY), 1)


def daily_files(folder, days):
    """A shorter period's files are the first of a longer one's, so those that are there are used again."""
    files = [folder / f"day-{day:04}.parquet" for day in range(days)]
    if not files[-1].exists():
        folder.mkdir(exist_ok=True)
        batches = city_records(PEOPLE, days)
        for file in files:
            day = list(islice(batches, BATCHES_A_DAY))
            with pq.ParquetWriter(file, day[0].schema, use_dictionary=False) as writer:
                for batch in day:
                    writer.write_table(batch)
    return files


@contextmanager
def watched(stack):
    """Gives the bytes of memory, twice a second."""
    seen, done = [], threading.Event()

    def held(process):
        with suppress(psutil.NoSuchProcess):
            return process.memory_full_info().pss
        return 0

    def watch():
        while not done.wait(0.5):
            seen.append(sum(map(held, family_of(stack.node.process))))

    (thread := threading.Thread(target=watch)).start()
    try:
        yield seen
    finally:
        done.set()
        thread.join()


def imported(stack, files, days):
    (calls := stack.folder / "calls").mkdir()
    for file in files:
        (calls / file.name).symlink_to(file)
    (schema := stack.folder / "schema.json").write_text(json.dumps(city_schema(days).to_dict()))
    terms = ["--provider=provider", "--title=Calls", "--epsilon-cap=4", "--buyer-share=1", "--approval=automatic"]
    command = [stack.stoa, "import", calls, f"--schema={schema}", *terms, "--wait"]
    return subprocess.check_output(command, env=stack.environment, text=True).strip()


def buy(market, dataset, method):
    order = {"dataset": dataset, "product": "synthetic-mobility", "epsilon": 1, "options": {"method": method}}
    path = f"orders/{market.call('buyer', 'POST', 'orders/', json=order).json()['id']}/"

    def ended():
        status = market.call("buyer", "GET", path).json()["status"]
        return status not in ("queued", "running") and status

    assert wait_for(ended, method, seconds=7_200) == "delivered"


def run(files, name):
    with TemporaryDirectory() as folder, running_stack(Path(folder), name) as stack, watched(stack) as memory:
        moments = [time.monotonic()]
        dataset = imported(stack, files, len(files))
        moments.append(time.monotonic())
        for method in METHODS:
            buy(stack.market, dataset, method)
            moments.append(time.monotonic())
    return [later - earlier for earlier, later in pairwise(moments)], max(memory) / 1e9


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--millions", type=float, nargs="+", default=[100, 1_000])
    parser.add_argument("--stack", choices=STACKS, default="embedded")
    parser.add_argument("--keep", type=Path, help="a folder that keeps the simulated files for the next run")
    given = parser.parse_args()
    print("| Records | Files (GB) | Import (s) | `routines` (s) | `dp-where` (s) | In all (s) | Memory (GB) |")
    print("|---" * 7 + "|")
    with TemporaryDirectory() as folder:
        files = daily_files((given.keep or Path(folder)).resolve(), days_for(max(given.millions)))
        for millions in given.millions:
            own = files[: days_for(millions)]
            records, size = (
                sum(pq.read_metadata(file).num_rows for file in own),
                sum(file.stat().st_size for file in own),
            )
            seconds, peak = run(own, given.stack)
            times = " | ".join(f"{each:.0f}" for each in (*seconds, sum(seconds)))
            print(f"| {records:,} | {size / 1e9:.1f} | {times} | {peak:.2f} |", flush=True)


if __name__ == "__main__":
    main()
